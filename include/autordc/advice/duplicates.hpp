// Two definitions of one symbol.
#pragma once

#include "autordc/advice/advice.hpp"
#include "autordc/advice/note.hpp"

namespace autordc::advice {

// If one of the files has an #include of the other's source.
std::optional<Note> included_and_compiled(std::string_view symbol, const File& one, const File& other);

Note device_symbol_defined_twice(const DeviceSymbol& symbol, const File& one, const File& other);

}  // namespace autordc::advice
