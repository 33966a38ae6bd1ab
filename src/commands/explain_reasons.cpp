// A file's causes as people read them: those that differ only in a symbol are told of in one sentence.
#include <set>

#include "autordc/commands/explanation.hpp"

namespace autordc::explanation {
namespace {

struct Alike {
  const Cause* first;
  std::set<std::string_view> symbols{};
  std::set<size_t> other_files{};
};

// A header's inline variables are shared with every file that includes it, so those are told of once for all files.
std::vector<Alike> sort_alike(const std::vector<Cause>& causes) {
  std::vector<Alike> sorted;
  std::map<std::pair<CauseKind, std::optional<size_t>>, size_t> places;
  for (const Cause& cause : causes) {
    const bool is_between_two_files =
        cause.kind == CauseKind::Imports || cause.kind == CauseKind::Lends || cause.kind == CauseKind::SharedVariable;
    size_t place = sorted.size();
    if (cause.is_of_header) {
      place = places.try_emplace({CauseKind::InlineVariable, std::nullopt}, place).first->second;
    } else if (is_between_two_files) {
      place = places.try_emplace({cause.kind, cause.other_file}, place).first->second;
    }

    if (place == sorted.size()) sorted.push_back({&cause});
    if (cause.symbol) sorted[place].symbols.insert(cause.symbol->mangled);
    if (cause.other_file) sorted[place].other_files.insert(*cause.other_file);
  }
  return sorted;
}

// The first cause's sentence is such as "it needs SYMBOL from FILE" or "it shares the variable SYMBOL with FILE".
std::string sentence_for(const Alike& alike, const Explanation& explanation, const Strings& short_names) {
  const Cause& first = *alike.first;
  std::string text = first.text;
  if (first.other_file) {
    const std::string& full_name = explanation.files[*first.other_file].short_name();
    if (text.ends_with(full_name))
      text.replace(text.size() - full_name.size(), full_name.size(), short_names[*first.other_file]);
  }

  if (alike.symbols.size() > 1) {
    const std::string_view lead =
        first.kind == CauseKind::Imports || first.kind == CauseKind::Lends ? "s " : "variable ";
    const size_t end_of_name = text.find(lead) + lead.size() + first.symbol->name.size();
    text.insert(end_of_name, fmt::format(" and {} more", alike.symbols.size() - 1));
  }

  return first.other_file && alike.other_files.size() > 1 ? text + " and other files" : text;
}

}  // namespace

std::vector<Reason> reasons_of(const File& file, const Explanation& explanation, const Strings& short_names) {
  std::vector<Reason> reasons;
  for (const Alike& alike : sort_alike(file.causes))
    reasons.push_back({sentence_for(alike, explanation, short_names), alike.first->remedy});
  return reasons;
}

}  // namespace autordc::explanation
