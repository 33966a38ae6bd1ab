// The byte encoding of records and cache entries. docs/record.md describes it.
//
// A struct takes part by listing its members in `fields`. Each is written with a tag, which is its place in that list,
// and with its length. A reader passes over the tags that it does not know, and leaves the members that it does not
// find at their defaults. So a member may be added at the end of a list, and no list may be reordered or cut.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "autordc/support/blob.hpp"
#include "autordc/support/error.hpp"

namespace autordc {
namespace serialization {

// In all lists of one value together. An empty item packs to almost nothing, but takes memory once it is read.
constexpr uint64_t kMostItems = uint64_t{1} << 23U;

constexpr uint64_t kEndOfStruct = 0;

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

template <class T>
concept Struct = requires(T value) {
  T::fields(value);
};

// A type that is written as its one member, with no tag.
template <class T>
concept Wrapper = requires(T value) {
  T::sole_field(value);
};

class Writer {
 public:
  template <Number T>
  void put(T value) {
    auto rest = static_cast<uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7U) bytes_ += static_cast<char>(rest | 0x80U);
    bytes_ += static_cast<char>(rest);
  }
  void put(std::string_view text) {
    put(text.size());
    bytes_ += text;
  }
  void put(const Blob& blob) { put(blob.bytes()); }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class Key, class T, class Order>
  void put(const std::map<Key, T, Order>& items) {
    put(items.size());
    for (const auto& [key, item] : items) {
      put(key);
      put(item);
    }
  }
  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <Wrapper T>
  void put(const T& value) {
    put(T::sole_field(value));
  }
  template <Struct T>
  void put(const T& value) {
    uint64_t tag = 0;
    std::apply([&](const auto&... field) { (this->put_field(++tag, field), ...); }, T::fields(value));
    put(kEndOfStruct);
  }

  std::string take() { return std::move(bytes_); }

 private:
  template <class T>
  void put_field(uint64_t tag, const T& field) {
    Writer inner;
    inner.put(field);
    put(tag);
    put(inner.bytes_);
  }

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
  void get(Blob& blob) { blob = Blob(std::string(take(number()))); }
  template <class T>
  void get(std::vector<T>& items) {
    items.resize(list_length());
    for (T& item : items) get(item);
  }
  template <class Key, class T, class Order>
  void get(std::map<Key, T, Order>& items) {
    for (uint64_t left = list_length(); left > 0; --left) {
      Key key{};
      get(key);
      get(items[key]);
    }
  }
  template <class T>
  void get(std::optional<T>& item) {
    if (number() != 0) get(item.emplace());
  }
  template <Wrapper T>
  void get(T& value) {
    get(T::sole_field(value));
  }
  template <Struct T>
  void get(T& value) {
    for (uint64_t tag = number(); tag != kEndOfStruct; tag = number()) {
      const std::string_view field_bytes = take(number());
      const std::string_view after = std::exchange(rest_, field_bytes);
      uint64_t place = 0;
      std::apply([&](auto&... field) { ((++place == tag ? this->get(field) : void()), ...); }, T::fields(value));
      rest_ = after;
    }
  }

  uint64_t list_length() {
    const uint64_t count = number();
    if (count > rest_.size()) throw FormatError("a list is too long for its data");
    items_ += count;
    if (items_ > kMostItems) throw FormatError("its lists are past the limit of {} items", kMostItems);
    return count;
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

 private:
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw FormatError("the data ends too soon");
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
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
