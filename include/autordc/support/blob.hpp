// Bytes that are cheap to copy, and that may still lie unread in a mapped file.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace autordc {

class Blob {
 public:
  Blob() = default;
  explicit Blob(std::string bytes) : owner_(std::make_shared<const std::string>(std::move(bytes))), bytes_(*owner_) {}

  // `bytes` must outlive the result.
  static Blob view_of(std::string_view bytes) {
    Blob blob;
    blob.bytes_ = bytes;
    return blob;
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::shared_ptr<const std::string> owner_;
  std::string_view bytes_;
};

}  // namespace autordc
