// Bounds-checked access to binary data.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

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

// The text from `offset` to the next zero byte.
inline std::string_view c_string_at(std::string_view bytes, uint64_t offset) {
  const size_t end = bytes.find('\0', offset);
  if (end == std::string_view::npos) throw FormatError("a name lies outside its table");
  return bytes.substr(offset, end - offset);
}

template <class T>
std::string bytes_of(const T& value) {
  std::string bytes(sizeof(T), '\0');
  std::memcpy(bytes.data(), &value, sizeof(T));
  return bytes;
}

}  // namespace autordc
