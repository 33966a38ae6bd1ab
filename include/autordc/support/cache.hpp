// A content-addressed store of results. Missing, damaged or unwritable, it changes nothing but the time.
#pragma once

#include "autordc/support/files.hpp"
#include "autordc/support/serialize.hpp"

namespace autordc {

class Cache {
 public:
  struct Usage {
    uint64_t entries = 0;
    uint64_t bytes = 0;
  };

  Cache(const std::optional<fs::path>& folder, uint64_t most_bytes);

  // False if the folder cannot be made, or is not this user's alone.
  [[nodiscard]] bool usable() const { return usable_; }
  [[nodiscard]] bool is_on() const { return usable_ && most_bytes_ > 0; }
  [[nodiscard]] uint64_t most_bytes() const { return most_bytes_; }
  [[nodiscard]] const fs::path& folder() const { return folder_; }

  // `key` is a digest of all that the value depends on.
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, std::string_view value) const;

  // Whether it has the key, which counts as a use.
  [[nodiscard]] bool touch(const std::string& key) const;

  // A build from between two releases may have encoded the value otherwise, and then there is none.
  template <class Value>
  [[nodiscard]] std::optional<Value> recall(const std::string& key) const {
    const std::optional<std::string> bytes = find(key);
    if (!bytes) return std::nullopt;
    try {
      return std::make_optional<Value>(deserialize<Value>(*bytes));
    } catch (const FormatError&) {
      return std::nullopt;
    }
  }

  // The value under `key`; `make` supplies it if it is not there.
  template <class Make>
  auto remember(const std::string& key, const Make& make) const -> decltype(make()) {
    if (auto known = recall<decltype(make())>(key)) return std::move(*known);
    auto value = make();
    store(key, serialize(value));
    return value;
  }

  [[nodiscard]] Usage usage() const;

  // Removes the entries used longest ago, until the rest take at most `most_bytes`.
  void trim(uint64_t most_bytes) const;

 private:
  [[nodiscard]] fs::path entry_path(const std::string& key) const;

  fs::path folder_;
  uint64_t most_bytes_;
  bool usable_;
};

}  // namespace autordc
