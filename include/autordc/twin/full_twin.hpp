// Keeps PTX and IR out of the object of a file whose targets are machine code only.
//
// People choose such targets so that their kernels cannot be read, and a twin would give them away. So if the file has
// kernels, its object holds a twin of relocatable machine code, as `nvcc -dc` makes it. That is enough for a link, but
// allows no LTO. The full twin goes to the cache, and a link takes it from there, or else makes it from the recipe.
#pragma once

#include "autordc/toolkit/context.hpp"
#include "autordc/twin/twin.hpp"

namespace autordc {

// Moves the record's twin to the cache, and gives the record `machine_code` in its place.
void withhold_twin(const Cache& cache, Record& record, Twin machine_code);

// For a record that has a `full_twin`. Throws an Error if there is none to be had. `object` holds the record.
Twin recall_full_twin(const Context& context, const Record& record, const fs::path& object);

}  // namespace autordc
