#include "autordc/plan/copies.hpp"

namespace autordc::plan {

bool must_be_one(const std::vector<Copy>& copies) {
  std::set<size_t> readers;
  std::set<size_t> setters;
  bool has_evidence = false;
  for (const Copy& copy : copies) {
    const CopyUse use = copy.symbol->copy_use;
    if (use != CopyUse::Sets) readers.insert(copy.unit);
    if (use != CopyUse::Reads) setters.insert(copy.unit);
    has_evidence |= use != CopyUse::StandsAlone || (copy.needs_rdc && copy.symbol->linkage == Linkage::Weak);
  }
  const bool is_one_files_matter = readers.size() == 1 && readers == setters;
  return has_evidence && !readers.empty() && !setters.empty() && !is_one_files_matter;
}

}  // namespace autordc::plan
