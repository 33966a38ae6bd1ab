#include "autordc/compile/tokens.hpp"

#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {
namespace {

void add_tokens(std::string_view line, bool is_in_source, std::vector<Token>& tokens) {
  for (size_t at = 0, end = 1; at < line.size(); at = end++) {
    if (line[at] == '"' || line[at] == '\'') {
      while (end < line.size() && line[end] != line[at]) end += line[end] == '\\' ? 2 : 1;
      ++end;
    } else if (!is_space(line[at])) {
      // An apostrophe in a number separates digits, as in 1'000.
      const auto goes_on = [&](char c) { return is_identifier_character(c) || (c == '\'' && is_digit(line[at])); };
      while (is_identifier_character(line[at]) && end < line.size() && goes_on(line[end])) ++end;
      tokens.push_back({line.substr(at, end - at), is_in_source});
    }
  }
}

}  // namespace

std::vector<Token> tokens_of(std::string_view preprocessed, const std::function<bool(std::string_view)>& is_toolkits) {
  const std::string source = source_of(preprocessed);
  std::vector<Token> tokens;
  std::string_view last_file;
  bool is_skipped = false;

  for_each_source_line(preprocessed, [&](std::string_view file, std::string_view line) {
    if (file.data() != last_file.data()) is_skipped = is_toolkits(last_file = file);
    if (!is_skipped && !line.starts_with('#')) add_tokens(line, file == source, tokens);
  });
  return tokens;
}

}  // namespace autordc
