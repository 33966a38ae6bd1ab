// Reads the device code in a link's objects.
#pragma once

#include "autordc/link/inputs/files.hpp"
#include "autordc/plan/unit.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// The units of one object: one for each whole-program record, and one for all its relocatable code.
std::vector<plan::Unit> read_units(LinkInputs& inputs, size_t object);

// Reading code that is only IR takes as long as optimising it. Code that is skipped shows no symbols.
enum class ForeignIr { Skip, Read };

// Reads the symbols of a unit that has no record.
void read_foreign(const Context& context, plan::Unit& unit, ForeignIr ir);

}  // namespace autordc
