// Which macros and headers some source text can ask the preprocessor for. It errs on the side of "can".
#pragma once

#include <set>
#include <unordered_set>

#include "autordc/support/files.hpp"

namespace autordc {

// The toolkit's and the standard library's headers paste only names of their own. They have so many short words that
// nearly any name could be made of them.
enum class Author { User, Implementation };

class Mentions {
 public:
  // Only these macros can be asked about, so that no other word need be kept.
  explicit Mentions(Strings macros);
  Mentions(const Mentions&) = delete;
  Mentions& operator=(const Mentions&) = delete;

  void read_source(std::string_view text, Author author);

  // As the value of a macro.
  void read_directive(std::string_view line, Author author = Author::User);

  // Whether the name stands outside a comment.
  [[nodiscard]] bool names(std::string_view macro) const { return found_.contains(macro); }

  // Whether ## could make the name of the user's words, and of numbers, which __LINE__ and __COUNTER__ supply.
  [[nodiscard]] bool can_paste(std::string_view macro) const;

  // Whether a directive has the name of a file in this folder, between quotes or angle brackets.
  [[nodiscard]] bool names_file_in(const fs::path& folder) const;

 private:
  void read_words(std::string_view code, Author author);

  Strings macros_;
  std::unordered_set<std::string_view> parts_;  // Every stretch of every macro's name.
  std::unordered_set<std::string_view> found_;  // Those that stand as a word.
  std::unordered_set<std::string_view> users_words_;
  std::set<std::string> headers_;
};

}  // namespace autordc
