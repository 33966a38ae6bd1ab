// Small string helpers.
#pragma once

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace autordc {

using Strings = std::vector<std::string>;

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// What a map has for the key, or null.
template <class Map, class Key>
auto* find_in(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) { return has(words, word); }

inline bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [word](std::string_view prefix) { return word.starts_with(prefix); });
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

template <class Item>
void sort_unique(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

// Whether `text` has only letters, digits, underscores and the characters in `extra`.
bool is_plain(std::string_view text, std::string_view extra = {});

// The number that `text` starts with, or 0.
size_t leading_number(std::string_view text);

std::string_view trim(std::string_view text);

// Removes the first line from `text` and returns it without its line end.
std::string_view take_line(std::string_view& text);

// Each line, without its line end.
std::vector<std::string_view> lines_of(std::string_view text);

// The non-empty parts of `text`.
Strings split(std::string_view text, char separator);

std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// A tool's output as it would be in a pipe.
std::string without_colours(std::string_view text);

// As find, which is slow where the part's first character is common, as the underscore is in compilers' output.
size_t find_part(std::string_view text, std::string_view part, size_t from = 0);

// Where `word` next stands in `text` as a whole identifier.
size_t find_word(std::string_view text, std::string_view word, size_t from = 0);

// How often `word` stands in `text` as a whole identifier.
size_t count_word(std::string_view text, std::string_view word);

std::string shell_quote(std::string_view word);
std::string shell_line(const Strings& words);

}  // namespace autordc
