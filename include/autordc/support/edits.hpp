// Changes to a text, which are made all at once, so that the views that name their places stay valid until then.
#pragma once

#include <map>
#include <string>

namespace autordc {

class Edits {
 public:
  explicit Edits(std::string_view text) : text_(text) {}

  // `part` is a view of the text, and overlaps no other.
  void replace(std::string_view part, std::string_view replacement) {
    edits_[{static_cast<size_t>(part.data() - text_.data()), part.size()}] += replacement;
  }
  void insert_before(std::string_view part, std::string_view added) { replace(part.substr(0, 0), added); }
  void insert_after(std::string_view part, std::string_view added) { replace(part.substr(part.size()), added); }

  [[nodiscard]] std::string result() const {
    std::string edited;
    size_t copied = 0;
    for (const auto& [place, replacement] : edits_) {
      const auto [offset, length] = place;
      edited.append(text_.substr(copied, offset - copied)).append(replacement);
      copied = offset + length;
    }
    edited.append(text_.substr(copied));
    return edited;
  }

 private:
  std::string_view text_;
  std::map<std::pair<size_t, size_t>, std::string> edits_;
};

}  // namespace autordc
