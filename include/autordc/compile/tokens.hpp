// The user's part of a preprocessed text, as words and single characters. Literals are left out.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace autordc {

struct Token {
  std::string_view text;
  bool is_in_source;  // Not in a header.
};

// Views of the text. `is_toolkits` says whether a file is one of the toolkit's headers, which are passed over.
std::vector<Token> tokens_of(std::string_view preprocessed, const std::function<bool(std::string_view)>& is_toolkits);

}  // namespace autordc
