#include "autordc/support/text.hpp"

#include <cstring>

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>

namespace autordc {

bool is_plain(std::string_view text, std::string_view extra) {
  return std::ranges::all_of(text, [extra](char c) { return is_word_character(c) || has(extra, c); });
}

size_t leading_number(std::string_view text) {
  size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::string_view trim(std::string_view text) {
  return boost::algorithm::trim_copy_if(text, [](char c) { return is_space(c); });
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(take_line(text));
  return lines;
}

Strings split(std::string_view text, char separator) {
  Strings parts;
  boost::algorithm::split(parts, text, [separator](char c) { return c == separator; });
  std::erase(parts, "");
  return parts;
}

std::string join(const Strings& parts, std::string_view separator) { return boost::algorithm::join(parts, separator); }

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); !from.empty() && at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string without_colours(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("\033[")) {
      at = std::min(text.find_first_not_of("0123456789;", at + 2), text.size());
    } else {
      plain += text[at];
    }
  }
  return plain;
}

size_t find_part(std::string_view text, std::string_view part, size_t from) {
  if (from >= text.size()) return std::string_view::npos;
  const auto* found = static_cast<const char*>(memmem(&text[from], text.size() - from, part.data(), part.size()));
  return found == nullptr ? std::string_view::npos : static_cast<size_t>(found - text.data());
}

size_t find_word(std::string_view text, std::string_view word, size_t from) {
  for (size_t at = find_part(text, word, from); !word.empty() && at != std::string_view::npos;
       at = find_part(text, word, at + 1)) {
    const size_t end = at + word.size();
    const bool starts = at == 0 || !is_word_character(text[at - 1]);
    if (starts && (end == text.size() || !is_word_character(text[end]))) return at;
  }
  return std::string_view::npos;
}

size_t count_word(std::string_view text, std::string_view word) {
  size_t count = 0;
  for (size_t at = find_word(text, word); at != std::string_view::npos; at = find_word(text, word, at + 1)) ++count;
  return count;
}

std::string shell_quote(std::string_view word) {
  if (!word.empty() && is_plain(word, "-+=/.,:@%")) return std::string(word);
  return fmt::format("'{}'", replace_all(word, "'", "'\\''"));
}

std::string shell_line(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

}  // namespace autordc
