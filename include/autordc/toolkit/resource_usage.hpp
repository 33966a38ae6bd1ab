// Reads what ptxas -v prints of each function:
//
//     ptxas info    : Compiling entry function 'kernel' for 'sm_90'
//     ptxas info    : Function properties for walk
//         24 bytes stack frame, 20 bytes spill stores, 20 bytes spill loads
//
// A whole program has a copy of a function for each kernel that calls it, and lists it after that kernel.
#pragma once

#include <cstdint>
#include <map>

#include "autordc/support/text.hpp"

namespace autordc {

// What starts such a line where autordc itself gives the figures, in nvlink's words.
constexpr std::string_view kOwnUsageLead = "autordc info   : ";

struct Frame {
  uint64_t bytes = 0;
  uint64_t spill_bytes = 0;
};

// By kernel and function. The kernel is empty for a function that all kernels share.
using Frames = std::map<std::pair<std::string_view, std::string_view>, Frame>;

// The names are views of `messages`.
Frames read_frames(std::string_view messages, bool is_relocatable);

// The lines of either tool that only -v brings, and all its other lines.
std::string only_resource_usage(std::string_view messages);
std::string without_resource_usage(std::string_view messages);

// nvlink's warnings that a kernel's stack size cannot be statically determined, by kernel.
std::map<std::string, std::string> stack_warnings(std::string_view messages);

}  // namespace autordc
