#include "autordc/advice/name.hpp"

#include "autordc/binary/symbol_names.hpp"

namespace autordc::advice {
namespace {

constexpr std::string_view kOperator = "operator";

// Up to and with the bracket that closes the first character.
std::string_view template_list(std::string_view text) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '<') ++depth;
    if (text[at] == '>' && --depth == 0) return text.substr(0, at + 1);
  }
  return text;
}

bool starts_with_operator(std::string_view text) {
  return text.starts_with(kOperator) && text.size() > kOperator.size() && !is_word_character(text[kOperator.size()]);
}

// Reads the next part of a demangled name into `name`, and returns its length.
size_t read_part(std::string_view rest, Name& name) {
  if (name.base.empty() && starts_with_operator(rest)) {
    name.base = rest.substr(0, rest.find('(', kOperator.size() + 1));
    return name.base.size();
  }
  if (rest.starts_with("::")) {
    if (!is_private_name(name.base)) name.scope.push_back(name.base);
    name.base.clear();
    return 2;
  }
  if (rest[0] == '<') {
    name.template_arguments += template_list(rest);
    return template_list(rest).size();
  }
  if (rest[0] == ' ') {  // What came before was a return type.
    name.scope.clear();
    name.base.clear();
    name.template_arguments.clear();
  } else {
    name.base += rest[0];
  }
  return 1;
}

// GNU's demangler writes "> >" where LLVM's writes ">>".
std::string with_brackets_closed_up(std::string_view text) {
  return replace_all(replace_all(text, "> >", ">>"), "> >", ">>");
}

}  // namespace

Name::Name(std::string_view symbol_name)
    : symbol(symbol_name),
      text(demangle(symbol_name)),
      is_private(symbol.starts_with("_ZL") || is_private_name(symbol)) {
  const std::string plain = replace_all(replace_all(text, "(anonymous namespace)::", ""), "[abi:cxx11]", "");
  std::string_view rest = plain;
  while (!rest.empty() && rest[0] != '(') rest.remove_prefix(read_part(rest, *this));
  parameters = rest;
}

std::string Name::search_key() const {
  if (!base.empty() && is_plain(base)) return base;
  return scope.empty() ? symbol.substr(0, 4) : scope.back();
}

bool stands_in(std::string_view errors, std::string_view word) {
  const auto continues = [](char c, std::string_view marks) { return is_word_character(c) || has(marks, c); };

  for (size_t at = errors.find(word); at != std::string_view::npos; at = errors.find(word, at + 1)) {
    const std::string_view before = errors.substr(0, at);
    const std::string_view after = errors.substr(at + word.size());
    const bool starts = before.empty() || !(continues(before.back(), "./") || before.ends_with("::"));
    const bool ends = after.empty() || !(continues(after[0], "./(<") || after.starts_with("::"));
    if (starts && ends) return true;
  }
  return false;
}

// lld goes on with an error in lines of their own, which start with ">>>".
LinkerErrors::LinkerErrors(std::string_view errors)
    : text_(with_brackets_closed_up(without_colours(errors))),
      pic_errors_(split(replace_all(text_, "\n>>>", " "), '\n')) {
  std::erase_if(pic_errors_, [](const std::string& error) { return !contains(error, "-fPIC"); });
}

bool LinkerErrors::has_overflow() const {
  const Strings signs{"R_X86_64_", "R_AARCH64_", "GOTPCREL", "overflow"};
  return std::ranges::any_of(signs, [this](const std::string& sign) { return contains(text_, sign); });
}

bool LinkerErrors::asks_for_pic(std::string_view file) const {
  const std::string blame = fmt::format(" {}:", file);
  return std::ranges::any_of(pic_errors_, [&blame](const std::string& error) { return contains(error, blame); });
}

bool LinkerErrors::names(std::string_view symbol) const {
  if (symbol.empty()) return false;
  if (stands_in(text_, symbol)) return true;
  return symbol.starts_with("_Z") && stands_in(text_, with_brackets_closed_up(demangle(symbol)));
}

}  // namespace autordc::advice
