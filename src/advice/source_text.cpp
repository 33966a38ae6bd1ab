#include "autordc/advice/source_text.hpp"

#include "autordc/support/error.hpp"
#include "autordc/toolkit/tokens.hpp"

namespace autordc::advice {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr uintmax_t kMostSourceBytes = uintmax_t{4} << 20U;

// Empty if it cannot be read.
std::string code_of(const fs::path& path) {
  std::error_code failed;
  if (fs::file_size(path, failed) > kMostSourceBytes || failed) return {};
  try {
    return without_comments(read_file(path));
  } catch (const Error&) {
    return {};
  }
}

// Removes a list in parentheses from the start of `text`, and returns its items.
std::vector<std::string_view> take_parameters(std::string_view& text) {
  std::vector<std::string_view> items;
  size_t start = 1;
  size_t at = 1;
  for (int parentheses = 1, angles = 0; parentheses > 0 && at < text.size(); ++at) {
    parentheses += static_cast<int>(text[at] == '(') - static_cast<int>(text[at] == ')');
    angles += static_cast<int>(text[at] == '<') - static_cast<int>(text[at] == '>');
    if (parentheses > 0 && (parentheses > 1 || angles > 0 || text[at] != ',')) continue;

    const std::string_view item = trim(text.substr(start, at - start));
    if (!item.empty() && item != "void") items.push_back(item);
    start = at + 1;
  }

  text.remove_prefix(std::min(at, text.size()));
  return items;
}

// Nothing for any other type, as a typedef may stand for anything.
std::optional<std::string_view> arithmetic_type(std::string_view parameter) {
  parameter = parameter.substr(0, parameter.find_first_of("<("));
  for (const std::string_view word : {"float", "double"}) {
    if (count_word(parameter, word) > 0) return word;
  }
  const auto is_named = [parameter](std::string_view word) { return count_word(parameter, word) > 0; };
  if (std::ranges::any_of(Strings{"int", "long", "short", "char", "unsigned"}, is_named)) return "integer";
  return std::nullopt;
}

// Templates, macros and directives can turn one parameter into any number.
bool may_be_parameters_of(const Name& name, const std::vector<std::string_view>& written) {
  const auto is_opaque = [](std::string_view item) {
    return is_plain(item) || contains(item, "...") || item.find_first_of("#=") != kNowhere;
  };
  if (!name.is_function() || std::ranges::any_of(written, is_opaque)) return true;

  std::string_view list = name.parameters;
  return std::ranges::equal(take_parameters(list), written, [](std::string_view one, std::string_view other) {
    return !arithmetic_type(one) || !arithmetic_type(other) || arithmetic_type(one) == arithmetic_type(other);
  });
}

// Perhaps qualifiers and a return type, then a body or a constructor's initialisers.
bool is_body(std::string_view after_parameters) {
  const auto is_qualifier = [](char c) { return is_space(c) || is_word_character(c); };
  const std::string_view rest(std::ranges::find_if_not(after_parameters, is_qualifier), after_parameters.end());
  return starts_with_any(rest, {"{", ":"}) || (rest.starts_with("->") && rest.find('{') < rest.find(';'));
}

// From the end of the previous declaration or directive.
std::string_view head_of(std::string_view before_name) {
  std::string_view head = before_name.substr(before_name.find_last_of(";{}") + 1);
  if (const size_t directive = head.rfind('#'); directive != kNowhere)
    head.remove_prefix(std::min(head.size(), head.find('\n', directive)));
  return trim(head);
}

bool is_definition(const Name& name, std::string_view head, std::string_view after_name) {
  if (head.empty() || contains(head, "?")) return false;
  if (after_name.starts_with('(')) {
    const std::vector<std::string_view> parameters = take_parameters(after_name);
    return (name.is_function() || !name.is_mangled()) && is_body(after_name) && may_be_parameters_of(name, parameters);
  }

  const bool is_device_variable =
      contains(head, "__device__") || contains(head, "__constant__") || contains(head, "__managed__");
  return !name.is_function() && is_device_variable && !contains(head, "(") && count_word(head, "extern") == 0 &&
         starts_with_any(after_name, {"=", ";", "[", "{"});
}

}  // namespace

std::optional<SourceDefinition> definition_in(const fs::path& path, const Name& name) {
  const std::string code = code_of(path);
  const std::string_view text = code;
  if (name.base.empty() || (!name.scope.empty() && count_word(text, name.scope.back()) == 0)) return std::nullopt;

  for (size_t at = text.find(name.base); at != kNowhere; at = text.find(name.base, at + 1)) {
    const std::string_view before = text.substr(0, at);
    if (before.empty() || is_word_character(before.back())) continue;
    const std::string_view head = head_of(before);
    if (name.scope.empty() && head.ends_with("::")) continue;

    if (is_definition(name, head, trim(text.substr(at + name.base.size()))))
      return SourceDefinition{path.lexically_normal(), static_cast<size_t>(std::ranges::count(before, '\n')) + 1,
                              std::string(head)};
  }
  return std::nullopt;
}

std::vector<Include> includes_in(const fs::path& path) {
  std::vector<Include> includes;
  const std::string code = code_of(path);
  std::string_view rest = code;
  for (size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = trim(take_line(rest));
    if (!line.starts_with('#') || !trim(line.substr(1)).starts_with("include")) continue;
    const std::string_view named = line.substr(0, line.find_last_of("\">"));
    includes.push_back({std::string(named.substr(named.find_last_of("\"<") + 1)), number});
  }
  return includes;
}

}  // namespace autordc::advice
