// Bounds the time that a piece takes, by the code that inlining could add to its kernels.
//
// A timer would make builds differ from run to run, so the size is estimated from the call graph. It counts a function
// once for each call on each path, as if everything were inlined, so it is seldom too low. A kernel's own code does not
// count, as that takes its time with -rdc=true too. docs/performance.md has the measurements behind the limits.
#pragma once

#include "autordc/plan/code_graph.hpp"

namespace autordc::plan {

// Bytes of PTX: for the LTO of a piece, and for one kernel, since ptxas takes more than linear time in that.
constexpr uint64_t kMostLtoBytes = uint64_t{8} << 20U;
constexpr uint64_t kMostKernelBytes = uint64_t{2} << 20U;

// For the whole-program assembly of the kernels past those limits, each of which has its own copy of its functions.
constexpr uint64_t kMostCopiedBytes = uint64_t{1} << 20U;

// A group with more inlined code keeps ptxas busy for seconds.
constexpr uint64_t kSlowGroupBytes = uint64_t{256} << 10U;

// What inlining adds to each of `places`, which are sorted, from the others. A table of functions, such as a vtable,
// gets their sizes, and adds nothing to its users.
std::vector<uint64_t> inlined_bytes(const CodeGraph& graph, const std::vector<Place>& places);

// Marks the largest groups of an optimised piece, until the others are within the limits.
void mark_too_large(const CodeGraph& graph, Piece& piece);

}  // namespace autordc::plan
