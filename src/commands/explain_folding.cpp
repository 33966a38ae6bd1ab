// A file's causes as people read them: those that differ only in a symbol are told of in one sentence.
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
  using Key = std::pair<std::string_view, std::optional<size_t>>;
  std::map<Key, size_t> places;
  for (const Cause& cause : causes) {
    size_t place = sorted.size();
    if (cause.is_of_header) {
      place = places.try_emplace(Key(), place).first->second;
    } else if (is_one_of(cause.kind, {kImports, kLends, kSharedVariable})) {
      place = places.try_emplace(Key(cause.kind, cause.other_file), place).first->second;
    }

    if (place == sorted.size()) sorted.push_back({&cause});
    if (cause.symbol) sorted[place].symbols.insert(cause.symbol->mangled);
    if (cause.other_file) sorted[place].other_files.insert(*cause.other_file);
  }
  return sorted;
}

}  // namespace

// The first cause's sentence is such as "it needs SYMBOL from FILE" or "it shares the variable SYMBOL with FILE".
std::vector<Cause> folded_causes(const File& file, const Explanation& explanation, const Strings& short_names) {
  std::vector<Cause> folded;
  for (const Alike& alike : sort_alike(file.causes)) {
    Cause& cause = folded.emplace_back(*alike.first);
    std::string& text = cause.text;
    if (cause.other_file) {
      const std::string name = explanation.files[*cause.other_file].short_name();
      if (text.ends_with(name)) text.replace(text.size() - name.size(), name.size(), short_names[*cause.other_file]);
      if (alike.other_files.size() > 1) text += " and other files";
    }

    if (alike.symbols.size() > 1) {
      const std::string_view before_name = is_one_of(cause.kind, {kImports, kLends}) ? "s " : "variable ";
      const size_t end_of_name = text.find(before_name) + before_name.size() + cause.symbol->name.size();
      text.insert(end_of_name, fmt::format(" and {} more", alike.symbols.size() - 1));
    }
  }
  return folded;
}

}  // namespace autordc::explanation
