// Who may call whom in one PTX text, and what that means for the stack.
#pragma once

#include <tuple>

#include "autordc/ptx/direct_calls.hpp"

namespace autordc::ptx {

struct CallGraph {
  // A function or a kernel. Or all the functions of one prototype, between a call through a pointer and its targets.
  struct Node {
    std::string name;  // Empty for a prototype.
    std::vector<uint64_t> callees{};
    bool is_extern = false;
    bool has_alloca = false;

    static auto fields(auto& self) { return std::tie(self.name, self.callees, self.is_extern, self.has_alloca); }

    [[nodiscard]] bool is_prototype() const { return name.empty(); }
  };

  std::vector<Node> nodes;

  static auto fields(auto& self) { return std::tie(self.nodes); }
};

// The first nodes are the symbols, in their order.
CallGraph call_graph(const std::vector<Symbol>& symbols);

// Whole-program assembly reaches a pointer's target through a table, which is slow. Relocatable assembly makes those
// calls fast, and direct calls slow. So it is the better if one of the `indirect` calls may be made again and again,
// in a loop or a recursion, and also if no direct call is made so often. `indirect` must be sorted.
bool has_hot_indirect_call(const std::vector<Symbol>& symbols, const std::vector<IndirectCall>& indirect);

// Whether it declares a function or a kernel that the driver is not known to supply.
bool has_extern_code(std::string_view text);

// Whether a kernel of this relocatable PTX calls another file in a way that no whole-program optimisation could remove.
bool surely_calls_out(const std::vector<Symbol>& symbols);

// A recursive function, and the least that each of its levels adds to the stack.
struct Recursion {
  std::string function;
  uint64_t level_bytes = 0;

  static auto fields(auto& self) { return std::tie(self.function, self.level_bytes); }
};

// What a kernel needs of the stack, with one level of each recursion, and with nothing for alloca.
struct StackUse {
  uint64_t bytes = 0;
  bool is_bounded = true;
  uint64_t unbounded_bytes = 0;  // On the deepest path that has a recursion or an alloca.
  std::vector<Recursion> recursions{};

  static auto fields(auto& self) {
    return std::tie(self.bytes, self.is_bounded, self.unbounded_bytes, self.recursions);
  }
};

// Whether any of its functions can reach itself, or has an alloca.
bool has_unbounded_stack(const CallGraph& graph);

// The nodes that this one leads to, as a graph that starts with it.
CallGraph reached_from(const CallGraph& graph, size_t node);

// Of the graph's first node. `frames` has each node's frame.
StackUse stack_use(const CallGraph& graph, const std::vector<uint64_t>& frames, bool extern_code_may_recurse);

}  // namespace autordc::ptx
