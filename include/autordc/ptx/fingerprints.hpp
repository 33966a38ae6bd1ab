// Tells whether two files' definitions of one name are the same code.
#pragma once

#include <map>

#include "autordc/ptx/parser.hpp"

namespace autordc::ptx {

// A digest for each weak or visible definition, by name. The numbering of labels and strings does not change it, nor
// does line information. It covers the private data that the definition names, and only the names of all else.
std::map<std::string, std::string> fingerprints(std::string_view text);

// The same for code that is not optimised, and of its static definitions too. A digest also covers the private
// functions that its definition leads to, whose names differ from file to file.
std::map<std::string, std::string> fingerprints_with_callees(std::string_view text);

// What stands in a digest for the name of this symbol.
using Meaning = std::function<std::string(const Symbol&)>;

// The same for each of `symbols`, where the caller says what names mean.
Strings fingerprints(const std::vector<Symbol>& symbols, const Meaning& meaning);

}  // namespace autordc::ptx
