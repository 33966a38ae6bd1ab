#include "autordc/toolkit/host_code.hpp"

#include <regex>

namespace autordc {
namespace {

// Of `words`, the one that stands last in the text.
std::optional<std::string_view> last_of(std::string_view text, std::initializer_list<std::string_view> words) {
  const std::string_view last = std::ranges::max(words, {}, [text](auto word) { return text.rfind(word) + 1; });
  if (!contains(text, last)) return std::nullopt;
  return last;
}

}  // namespace

// The front end makes each shadow static or extern.
bool HostMention::is_use() const {
  const std::string_view head = trim(before);
  const bool has_storage_class = count_word(head, "static") + count_word(head, "extern") > 0;
  const bool is_declaration = has_storage_class && !contains(head, "=");
  return !is_declaration && !head.ends_with("sizeof") && !head.ends_with("sizeof(");
}

// The front end writes "(*((...), (name)))". What is not assigned to is read, unless a function takes it by reference.
ptx::Access HostMention::access_to_managed() const {
  static const std::regex assignment(R"(^(<[^()]*>)?([\s)]|\.\w+|\[[^\]]*\])*([-+*/%&|^]?=[^=]|\+\+|--))");
  if (std::regex_search(after.begin(), after.end(), assignment)) return {.stores = true};
  return {.loads = true, .leaks = true};
}

std::optional<ptx::Access> HostMention::access_by_call(const ptx::Access& compiled) const {
  const std::optional<std::string_view> call = last_of(before, {"ToSymbol", "FromSymbol", "GetSymbolAddress"});
  if (!call) return std::nullopt;
  return ptx::Access{.loads = compiled.loads && call == "FromSymbol",
                     .stores = compiled.stores && call == "ToSymbol",
                     .leaks = compiled.leaks && call == "GetSymbolAddress"};
}

// A launch is lowered to "(configuration) ? (void)0 : kernel(arguments)". A kernel whose address is kept may get both.
ptx::Access HostMention::access_to_kernel() const {
  const std::optional<std::string_view> use =
      last_of(replace_all(before, "void *", ""),
              {"cudaFuncSet", "cudaFuncGet", "cudaOccupancy", "(void)0 :", "cudaLaunch", "void "});
  return {.loads = !use || use == "(void)0 :" || use == "cudaLaunch", .stores = !use || use == "cudaFuncSet"};
}

// The front end leaves device code between "#if 0" and "#endif", which may stand in different files.
HostCode::HostCode(std::string_view text, const FileTest& is_skipped) {
  bool in_device_code = false;
  const char* last_file = text.data();
  bool skips = false;
  for_each_source_line(text, [&](std::string_view file, std::string_view line) {
    if (starts_with_any(line, {"#if 0", "#endif"})) in_device_code = line.starts_with("#if 0");
    if (file.data() != last_file) skips = is_skipped(file);
    last_file = file.data();
    if (in_device_code || skips) return;

    std::string_view rest = line;
    while (const std::optional<std::string_view> word = take_word(rest))
      places_[*word].push_back({file, {line.begin(), word->begin()}, rest});
  });
}

const std::vector<HostMention>& HostCode::mentions_of(std::string_view identifier) {
  static const std::vector<HostMention> none;
  const auto found = places_.find(identifier);
  if (found == places_.end()) return none;
  if (!asked_for_.insert(found->first).second) return found->second;

  constexpr size_t kMostContext = 1024;  // One statement may list thousands of variables.
  for (auto& [file, before, after] : found->second) {
    before.remove_prefix(before.size() - std::min(before.size(), kMostContext));
    before.remove_prefix(before.find_last_of(";{}") + 1);
    after = after.substr(0, kMostContext);
    after = after.substr(0, after.find(';'));
  }
  return found->second;
}

}  // namespace autordc
