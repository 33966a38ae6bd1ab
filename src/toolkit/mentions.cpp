#include "autordc/toolkit/mentions.hpp"

#include "autordc/toolkit/tokens.hpp"

namespace autordc {

Mentions::Mentions(Strings macros) : macros_(std::move(macros)) {
  for (const std::string_view macro : macros_) {
    for (size_t start = 0; start < macro.size(); ++start) {
      for (size_t length = 1; start + length <= macro.size(); ++length) parts_.insert(macro.substr(start, length));
    }
  }
}

void Mentions::read_source(std::string_view text, Author author) {
  const std::string code = without_comments(text);
  bool is_continued = false;
  for (const std::string_view line : lines_of(code)) {
    const bool is_directive = is_continued || trim(line).starts_with('#');
    if (is_directive) {
      read_directive(line, author);
    } else {
      read_words(line, author);
    }
    is_continued = is_directive && trim(line).ends_with('\\');
  }
}

void Mentions::read_directive(std::string_view line, Author author) {
  read_words(line, author);
  for (size_t open = line.find_first_of("<\""); open != std::string_view::npos;
       open = line.find_first_of("<\"", open + 1)) {
    const size_t close = line.find(line[open] == '<' ? '>' : '"', open + 1);
    if (close != std::string_view::npos) headers_.emplace(line.substr(open + 1, close - open - 1));
  }
}

void Mentions::read_words(std::string_view code, Author author) {
  while (const std::optional<std::string_view> word = take_word(code)) {
    const auto part = parts_.find(*word);
    if (part == parts_.end()) continue;

    found_.insert(*part);
    if (author == Author::User) users_words_.insert(*part);
  }
}

bool Mentions::can_paste(std::string_view macro) const {
  std::vector<bool> can_reach(macro.size() + 1);
  can_reach[0] = true;
  for (size_t start = 0; start < macro.size(); ++start) {
    for (size_t end = start + 1; can_reach[start] && end <= macro.size(); ++end) {
      const std::string_view part = macro.substr(start, end - start);
      if (users_words_.contains(part) || (part.size() == 1 && is_digit(part[0]))) can_reach[end] = true;
    }
  }
  return can_reach.back();
}

bool Mentions::names_file_in(const fs::path& folder) const {
  return std::ranges::any_of(
      headers_, [&folder](const std::string& header) { return !header.starts_with('/') && is_file(folder / header); });
}

}  // namespace autordc
