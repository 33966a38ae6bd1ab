// Merges the symbols of a file's images, one for each architecture, into one Summary.
#pragma once

#include <map>
#include <unordered_map>

#include "autordc/ptx/addresses.hpp"
#include "autordc/record/summary.hpp"

namespace autordc {

class SummaryBuilder {
 public:
  explicit SummaryBuilder(ptx::Callers callers = ptx::Callers::AnyFile) : callers_(callers) {}

  // Adds `symbol` unless its name is known; a definition replaces an import. Returns what then has that name.
  DeviceSymbol& add(DeviceSymbol symbol);

  void add_ptx(const std::vector<ptx::Symbol>& symbols);
  void add_cubin(std::string_view cubin);

  DeviceSymbol* find(std::string_view name);
  Summary& summary() { return summary_; }
  [[nodiscard]] const Summary& summary() const { return summary_; }
  [[nodiscard]] ptx::Callers callers() const { return callers_; }

  // What the PTX of any architecture does with the symbol.
  [[nodiscard]] ptx::Access access(std::string_view name) const;

  Summary finish();

 private:
  void add_uses(const std::vector<ptx::Symbol>& symbols, const std::vector<uint32_t>& indices, size_t user);

  ptx::Callers callers_;
  Summary summary_;
  std::map<std::string, ptx::Access, std::less<>> accesses_;
  std::unordered_map<std::string, uint32_t> indices_;
};

}  // namespace autordc
