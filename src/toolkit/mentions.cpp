#include "autordc/toolkit/mentions.hpp"

namespace autordc {
namespace {

// Takes the comments out of a line. After a quotation mark the rest counts as code, as a string may look like one.
std::string code_of(std::string_view line, bool& is_in_comment) {
  std::string code;
  while (!line.empty()) {
    if (is_in_comment) {
      const size_t end = line.find("*/");
      is_in_comment = end == std::string_view::npos;
      line.remove_prefix(is_in_comment ? line.size() : end + 2);
      continue;
    }

    const size_t start = std::min(line.find("/*"), line.find("//"));
    if (start == std::string_view::npos || line.find('"') < start) return code.append(line);
    code.append(line.substr(0, start)).push_back(' ');
    is_in_comment = line[start + 1] == '*';
    line.remove_prefix(is_in_comment ? start + 2 : line.size());
  }
  return code;
}

}  // namespace

Mentions::Mentions(Strings macros) : macros_(std::move(macros)) {
  for (const std::string_view macro : macros_) {
    for (size_t start = 0; start < macro.size(); ++start) {
      for (size_t length = 1; start + length <= macro.size(); ++length) parts_.insert(macro.substr(start, length));
    }
  }
}

void Mentions::read_source(std::string_view text, Author author) {
  bool is_in_comment = false;
  bool is_continued = false;
  while (!text.empty()) {
    const std::string code = code_of(take_line(text), is_in_comment);
    const bool is_directive = is_continued || trim(code).starts_with('#');
    is_directive ? read_directive(code, author) : read_words(code, author);
    is_continued = is_directive && trim(code).ends_with('\\');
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
  for (size_t start = 0, end = 0; start < code.size(); start = ++end) {
    while (end < code.size() && is_word_character(code[end])) ++end;
    const auto part = end > start ? parts_.find(code.substr(start, end - start)) : parts_.end();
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
