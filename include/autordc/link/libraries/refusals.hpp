// What a link cannot have of a shared library, and what it is warned of.
#pragma once

#include "autordc/link/refusals.hpp"

namespace autordc {

// Each text comes once.
std::vector<Refusal> find_library_refusals(const LinkContext& context);

// Those of them that are about variables.
std::vector<Refusal> find_variable_refusals(const LinkContext& context);

// If some code must have numbers for pointers and cannot: why, and the fix.
std::optional<Refusal> find_raw_pointers(const LinkContext& context);

// Logs what the link has borrowed, and warns of functions that a library's kernels may be handed and cannot call.
void report_borrowing(const LinkContext& context);

// See loaded_code.cpp.
std::vector<plan::Crossing> find_crossings_in_loaded_code(const LinkContext& context);

inline constexpr std::string_view kFixForPtx = "fix: compile it with PTX for each architecture, or without -dc and -G";

// The first for which the piece has code that cannot be rewritten.
std::optional<Target> target_without_ptx(const LinkContext& context, const plan::Piece& piece,
                                         const std::vector<Target>& targets);

}  // namespace autordc
