// Tells whether two files' definitions of one name are the same code.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace autordc::ptx {

// A digest for each weak or visible definition, by name. The numbering of labels and strings does not change it, nor
// does line information. It covers the private data that the definition names, and only the names of all else.
std::map<std::string, std::string> fingerprints(std::string_view text);

}  // namespace autordc::ptx
