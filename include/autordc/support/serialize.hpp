// The byte encoding of records and cache entries. A struct takes part by listing its members in `fields`.
#pragma once

#include <cstdint>
#include <optional>
#include <tuple>

#include "autordc/support/error.hpp"

namespace autordc {
namespace serialization {

// In all lists of one value together. An empty item packs to almost nothing, but takes memory once it is read.
constexpr uint64_t kMostItems = uint64_t{1} << 23U;

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

template <class T>
concept Struct = requires(T value) {
  T::fields(value);
};

class Writer {
 public:
  template <Number T>
  void put(T value) {
    auto rest = static_cast<uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7U) bytes_ += static_cast<char>(rest | 0x80U);
    bytes_ += static_cast<char>(rest);
  }
  void put(const std::string& text) {
    put(text.size());
    bytes_ += text;
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <Struct T>
  void put(const T& value) {
    std::apply([this](const auto&... field) { (this->put(field), ...); }, T::fields(value));
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <Number T>
  void get(T& value) {
    value = static_cast<T>(number());
  }
  void get(std::string& text) { text = take(number()); }
  template <class T>
  void get(std::vector<T>& items) {
    const uint64_t count = number();
    if (count > rest_.size()) throw FormatError("a list is too long for its data");
    items_ += count;
    if (items_ > kMostItems) throw FormatError("its lists are past the limit of ", kMostItems, " items");
    items.resize(count);
    for (T& item : items) get(item);
  }
  template <class T>
  void get(std::optional<T>& item) {
    if (number() != 0) get(item.emplace());
  }
  template <Struct T>
  void get(T& value) {
    std::apply([this](auto&... field) { (this->get(field), ...); }, T::fields(value));
  }

 private:
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw FormatError("the data ends too soon");
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }
  uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const uint64_t byte = static_cast<unsigned char>(take(1)[0]);
      value |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return value;
    }
    throw FormatError("a number is too long");
  }

  std::string_view rest_;
  uint64_t items_ = 0;
};

}  // namespace serialization

template <class T>
std::string serialize(const T& value) {
  serialization::Writer writer;
  writer.put(value);
  return writer.take();
}

template <class T>
T deserialize(std::string_view bytes) {
  T value{};
  serialization::Reader(bytes).get(value);
  return value;
}

}  // namespace autordc
