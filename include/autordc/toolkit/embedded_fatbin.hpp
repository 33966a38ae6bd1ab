// *.fatbin.c, in which the host compiler gets the device code: a string of assembly, and some declarations around it.
//
// The host compiler only copies that data into a section of its own. So it can be given any other fatbin, and the true
// one can be put into its object later.
#pragma once

#include "autordc/support/files.hpp"

namespace autordc {

struct EmbeddedFatbin {
  explicit EmbeddedFatbin(std::string_view text);

  std::string frame;  // The text with one word of zeros for its data, and no size in the array's declaration.
  std::string data;
};

// The data of a frame.
constexpr std::string_view kBlankFatbin{"\0\0\0\0\0\0\0\0", 8};

// Nothing unless the object has a section that is `old_data` and nothing else.
std::optional<std::string> with_fatbin_replaced(std::string_view object, std::string_view old_data,
                                                std::string_view new_data);

}  // namespace autordc
