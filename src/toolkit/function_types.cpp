#include "autordc/toolkit/function_types.hpp"

#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {
namespace {

constexpr std::string_view kAnyFunction = "function";

bool is_no_part_of_type(std::string_view word) {
  return is_one_of(word, {"const", "volatile", "signed", "__restrict__", "struct", "union", "enum", "typedef", "static",
                          "extern", "register", "__inline__", "__device__", "__constant__", "__shared__", "__managed__",
                          "__var_used__", "__forceinline__", "__noinline__"});
}

// Of the parentheses that `tokens` start with, or 0.
size_t length_of_list(Tokens tokens) { return !tokens.empty() && tokens[0] == "(" ? length_of_group(tokens) : 0; }

}  // namespace

FunctionTypes::FunctionTypes(std::string_view lowered, const std::set<std::string_view>& functions) {
  for_each_source_line(lowered, [&](std::string_view, std::string_view line) {
    read_casts(line, functions);
    has_member_pointers_ |= contains(line, "{ void (*f)(); long d;}");

    const bool declares_function = contains(line, "___device__(") && line.ends_with(");");
    if (!declares_function && !line.starts_with("typedef ") && !contains(line, "(*")) return;

    const std::vector<Token> all = tokens_of(line);
    const Tokens tokens(all);
    read_pointers(tokens);
    if (trim(line).starts_with("typedef ")) read_typedef(tokens);
    for (size_t at = 0; declares_function && at < tokens.size(); ++at) {
      if (functions.contains(tokens[at]))
        functions_.emplace(tokens[at], function_type(tokens.first(at), tokens.subspan(at + 1)));
    }
  });
  sort_unique(pointers_);
}

std::optional<std::string> FunctionTypes::of_function(std::string_view name) const {
  return functions_.contains(name) ? functions_.at(name) : std::nullopt;
}

void FunctionTypes::add_pointer(Tokens before, Tokens parameters) {
  if (const std::optional<std::string> type = function_type(before, parameters)) pointers_.push_back(*type);
}

std::string FunctionTypes::plain_type(Tokens tokens) const {
  Strings words;
  for (const std::string_view token : tokens) {
    const auto meaning = typedefs_.find(token);
    if (!is_no_part_of_type(token)) words.emplace_back(meaning == typedefs_.end() ? token : meaning->second);
  }
  return has(words, "(") || has(words, kAnyFunction) ? std::string(kAnyFunction) : join(words, " ");
}

// The result's type is at the end of `before`, and `parameters` start with theirs. Nothing if either is not there.
std::optional<std::string> FunctionTypes::function_type(Tokens before, Tokens parameters) const {
  size_t start = before.size();
  while (start > 0 && (before[start - 1].is_word() || before[start - 1] == "*")) --start;
  const size_t length = length_of_list(parameters);
  if (start == before.size() || length == 0) return std::nullopt;

  Strings types;
  for (size_t first = 1, at = 1; at < length; at += std::max<size_t>(length_of_list(parameters.subspan(at)), 1)) {
    if (parameters[at] != "," && at + 1 < length) continue;
    types.push_back(plain_type(parameters.subspan(first, at - first)));
    first = at + 1;
  }
  // As in "float (*choose(int))(float)".
  const bool returns_function = before[start] == "*";
  return fmt::format("{}({})", returns_function ? kAnyFunction : plain_type(before.subspan(start)), join(types, ", "));
}

// The name is in the first parentheses of "float (*Pointer)(float)", and before those of "float Function(float)".
void FunctionTypes::read_typedef(Tokens tokens) {
  const auto ends_name = [](std::string_view token) { return is_one_of(token, {"(", "[", ";", "__attribute__"}); };
  const auto end = static_cast<size_t>(std::ranges::find_if(tokens, ends_name) - tokens.begin());
  if (end == tokens.size()) return;

  const Tokens rest = tokens.subspan(end);
  if (length_of_list(rest) == 0) {
    typedefs_[tokens[end - 1]] = rest[0] == "[" ? kAnyFunction : plain_type(tokens.first(end - 1));
  } else if (rest[1] != "*") {
    add_pointer(tokens.first(end - 1), rest);
    typedefs_[tokens[end - 1]] = kAnyFunction;
  } else {
    const auto is_name = [](const Token& token) { return token.is_word() && !is_no_part_of_type(token); };
    if (const auto name = std::ranges::find_if(rest, is_name); name != rest.end()) typedefs_[*name] = kAnyFunction;
  }
}

// Such as "(Callback)step" or "(void *)(&step)", but not the cast of a call's result.
void FunctionTypes::read_casts(std::string_view line, const std::set<std::string_view>& functions) {
  for (size_t at = line.find(')'); at != std::string_view::npos; at = line.find(')', at + 1)) {
    const std::string_view rest = line.substr(std::min(line.find_first_not_of("(&", at + 1), line.size()));
    const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_identifier_character));
    if (functions.contains(name) && !rest.substr(name.size()).starts_with('(')) cast_functions_.insert(name);
  }
}

// Such as "float (*)(int)" in a cast, or "float (*table[2])(int)". A call such as "(*f)(x)" follows no type.
void FunctionTypes::read_pointers(Tokens tokens) {
  for (size_t at = 0; at + 1 < tokens.size(); ++at) {
    if (tokens[at] != "(" || tokens[at + 1] != "*" || (at > 0 && tokens[at - 1] == "return")) continue;
    const size_t length = length_of_list(tokens.subspan(at));
    if (length > 0) add_pointer(tokens.first(at), tokens.subspan(at + length));
  }
}

}  // namespace autordc
