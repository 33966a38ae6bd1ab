// Sorts the units of a plan into islands, once marking has ended.
#pragma once

#include "autordc/plan/definitions.hpp"
#include "autordc/plan/disjoint_sets.hpp"

namespace autordc::plan {

// `sets` has the units that are joined.
std::vector<Island> collect_islands(const Units& units, const Plan& plan, const Definitions& definitions,
                                    DisjointSets& sets);

// An island makes all variables of a name one, which is wrong if they come from several headers.
std::vector<Conflict> find_namesakes(const std::vector<Island>& islands, const Definitions& definitions);

}  // namespace autordc::plan
