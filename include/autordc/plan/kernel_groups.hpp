// Sorts a piece's kernels into groups whose code can be made in different ways.
//
// One kernel may have to be assembled relocatable, or go without LTO, and its neighbours should not pay for that. Two
// kernels can be made apart if each may have its own copy of all that both reach. Variables that host code can name are
// no obstacle, as they can be extern. But a function's static, a constant whose address can be seen or that takes room
// in the bank, and the address of a function each tie their users together.
//
//     pack_kernel -> table                         group 0, which also has the file's variables
//     send_kernel -> vendor_send()                 group 1, which calls out
//     count_kernel, reset_kernel -> next() -> id   group 2, as both reach the static `id`
#pragma once

#include "autordc/plan/code_graph.hpp"

namespace autordc::plan {

// `reach` is what the owners' entries lead to. There is at least one group.
std::vector<KernelGroup> group_kernels(const CodeGraph& graph, const std::vector<size_t>& owners, const Reach& reach);

}  // namespace autordc::plan
