// Bounds-checked access to binary data.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "autordc/support/error.hpp"

namespace autordc {

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw FormatError("the file is cut short or damaged");
  return bytes.substr(offset, size);
}

template <class T>
T load(std::string_view bytes, uint64_t offset) {
  std::array<char, sizeof(T)> raw{};
  slice(bytes, offset, sizeof(T)).copy(raw.data(), sizeof(T));
  return std::bit_cast<T>(raw);
}

// A table that fills `bytes`.
template <class T>
std::vector<T> load_all(std::string_view bytes) {
  std::vector<T> items;
  for (size_t at = 0; at < bytes.size(); at += sizeof(T)) items.push_back(load<T>(bytes, at));
  return items;
}

// These two remove what they return from the start of `rest`.
inline std::string_view take_bytes(std::string_view& rest, uint64_t size) {
  const std::string_view bytes = slice(rest, 0, size);
  rest.remove_prefix(size);
  return bytes;
}

template <class T>
T take(std::string_view& rest) {
  return load<T>(take_bytes(rest, sizeof(T)), 0);
}

// The text from `offset` to the next zero byte.
inline std::string_view c_string_at(std::string_view bytes, uint64_t offset) {
  const size_t end = bytes.find('\0', offset);
  if (end == std::string_view::npos) throw FormatError("a name lies outside its table");
  return bytes.substr(offset, end - offset);
}

template <class T>
std::string bytes_of(const T& value) {
  const auto raw = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {raw.begin(), raw.end()};
}

inline void pad_to_multiple(std::string& bytes, uint64_t alignment) {
  if (alignment > 1) bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
}

}  // namespace autordc
