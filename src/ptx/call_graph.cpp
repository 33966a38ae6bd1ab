#include "autordc/ptx/call_graph.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/support/graph.hpp"

namespace autordc::ptx {
namespace {

using Component = std::vector<size_t>;

Edges edges_of(const CallGraph& graph) {
  Edges edges;
  for (const CallGraph::Node& node : graph.nodes) edges.emplace_back(node.callees.begin(), node.callees.end());
  return edges;
}

bool is_recursion(const Edges& edges, const Component& component) {
  return component.size() > 1 || has(edges[component[0]], component[0]);
}

// For each node, whether a kernel's thread may enter it any number of times. `in_loops` are those that a loop calls.
std::vector<bool> repeated_nodes(const Edges& edges, const std::vector<size_t>& in_loops) {
  std::vector<bool> is_repeated(edges.size());
  for (const size_t node : in_loops) is_repeated[node] = true;

  std::vector<Component> callers_first = strong_components(edges);
  std::ranges::reverse(callers_first);
  for (const Component& component : callers_first) {
    if (!is_repeated[component[0]] && !is_recursion(edges, component)) continue;
    for (const size_t node : component) {
      for (const size_t callee : edges[node]) is_repeated[callee] = true;
    }
  }
  return is_repeated;
}

// Dijkstra's algorithm, from a recursive function back to itself.
uint64_t lightest_cycle(const Edges& edges, const std::vector<uint64_t>& frames, size_t function) {
  std::set<std::pair<uint64_t, size_t>> pending;  // The bytes below a node, and the node.
  for (const size_t callee : edges[function]) pending.emplace(frames[function], callee);

  std::set<size_t> seen;
  while (true) {
    const auto [bytes, node] = pending.extract(pending.begin()).value();
    if (node == function) return bytes;
    if (!seen.insert(node).second) continue;
    for (const size_t callee : edges[node]) pending.emplace(bytes + frames[node], callee);
  }
}

// A whole-program compile optimises further than this PTX shows, and might find that the call is never made. It can
// learn a function's result, and a loop's conditions by unrolling it. So the call counts only if some path leads to it
// that passes no other call, and no conditional branch in or after a loop.
bool has_sure_call(const Symbol& kernel, const std::set<std::string_view>& callees) {
  const std::vector<Statement> body = split_body(kernel.body);
  std::map<std::string_view, size_t> labels;
  const auto goal_of = [&labels](const Statement& statement) -> const size_t* {
    if (!statement.is("bra") || statement.tokens.empty()) return nullptr;
    return find_in(labels, statement.tokens.back());
  };

  // A branch to a label that has been seen already closes a loop.
  size_t first_loop = body.size();
  for (size_t at = 0; at < body.size(); ++at) {
    if (body[at].form == Statement::Form::Label && !labels.emplace(body[at].keyword, at).second) return false;
    if (const size_t* goal = goal_of(body[at])) first_loop = std::min(first_loop, *goal);
  }

  const std::set<size_t> reached = reachable<size_t>({0}, [&](size_t at) {
    const Statement& statement = body[at];
    std::vector<size_t> next;
    if (statement.is("call") || (statement.is("bra") && statement.guard && at > first_loop)) return next;

    if (const size_t* goal = goal_of(statement)) next.push_back(*goal);
    const bool leaves = statement.is("bra") || is_one_of(statement.keyword, {"ret", "exit", "trap", "brx.idx"});
    if ((statement.guard || !leaves) && at + 1 < body.size()) next.push_back(at + 1);
    return next;
  });
  return std::ranges::any_of(
      reached, [&](size_t at) { return !body[at].guard && callees.contains(body[at].callee().value_or("")); });
}

}  // namespace

CallGraph call_graph(const std::vector<Symbol>& symbols) {
  CallGraph graph;
  for (const Symbol& symbol : symbols) {
    graph.nodes.push_back({.name = std::string(symbol.name),
                           .is_extern = symbol.linkage == Linkage::Extern,
                           .has_alloca = contains(symbol.body, "alloca.u")});
  }

  std::map<std::string_view, size_t> prototypes;
  const auto node_of = [&](std::string_view prototype) {
    const auto [known, is_new] = prototypes.try_emplace(prototype, graph.nodes.size());
    if (is_new) graph.nodes.emplace_back();
    return known->second;
  };

  for (size_t user = 0; user < symbols.size(); ++user) {
    for (const Call& call : symbols[user].calls) {
      if (call.callee) graph.nodes[user].callees.push_back(*call.callee);
    }
    for (const std::string& prototype : symbols[user].called_prototypes) {
      const size_t targets = node_of(prototype);
      graph.nodes[user].callees.push_back(targets);
    }
    for (const uint32_t mentioned : symbols[user].mentions) {
      if (symbols[mentioned].kind != Kind::Function) continue;
      const size_t targets = node_of(symbols[mentioned].prototype);
      graph.nodes[targets].callees.push_back(mentioned);
    }
  }

  for (CallGraph::Node& node : graph.nodes) sort_unique(node.callees);
  return graph;
}

bool has_hot_indirect_call(const std::vector<Symbol>& symbols, const std::vector<IndirectCall>& indirect) {
  if (indirect.empty()) return false;
  const auto site_of = [](const IndirectCall& call) {
    return std::pair<std::string_view, std::string_view>(call.caller, call.prototype);
  };

  const CallGraph graph = call_graph(symbols);
  std::vector<size_t> in_loops;
  for (const Symbol& symbol : symbols) {
    for (const Call& call : symbol.calls) {
      if (call.callee && call.loop_depth > 0) in_loops.push_back(*call.callee);
    }
  }
  const std::vector<bool> is_repeated = repeated_nodes(edges_of(graph), in_loops);

  bool has_hot_direct_call = false;
  for (size_t caller = 0; caller < symbols.size(); ++caller) {
    for (const Call& call : symbols[caller].calls) {
      if (call.loop_depth == 0 && !is_repeated[caller]) continue;
      const std::pair site(symbols[caller].name, std::string_view(call.prototype));
      if (!call.callee && std::ranges::binary_search(indirect, site, {}, site_of)) return true;
      has_hot_direct_call |= call.callee && !graph.nodes[*call.callee].is_extern;
    }
  }
  return !has_hot_direct_call;
}

bool has_extern_code(std::string_view text) {
  if (!contains(text, ".extern .func") && !contains(text, ".extern .entry")) return false;
  return std::ranges::any_of(parse(text), [](const Symbol& symbol) {
    return symbol.is_code() && symbol.linkage == Linkage::Extern && !is_driver_function(symbol.name);
  });
}

bool surely_calls_out(const std::vector<Symbol>& symbols) {
  std::set<std::string_view> imports;
  for (const Symbol& symbol : symbols) {
    const bool is_extern_function = symbol.kind == Kind::Function && symbol.linkage == Linkage::Extern;
    if (is_extern_function && !may_be_supplied_by_toolkit(symbol.name)) imports.insert(symbol.name);
  }
  return std::ranges::any_of(symbols, [&imports](const Symbol& symbol) {
    return symbol.kind == Kind::Kernel && !symbol.calls.empty() && has_sure_call(symbol, imports);
  });
}

bool has_unbounded_stack(const CallGraph& graph) {
  const Edges edges = edges_of(graph);
  const auto is_recursive = [&edges](const Component& component) { return is_recursion(edges, component); };
  return std::ranges::any_of(graph.nodes, &CallGraph::Node::has_alloca) ||
         std::ranges::any_of(strong_components(edges), is_recursive);
}

CallGraph reached_from(const CallGraph& graph, size_t node) {
  CallGraph reached{{graph.nodes[node]}};
  std::map<uint64_t, uint64_t> new_places{{node, 0}};
  for (size_t caller = 0; caller < reached.nodes.size(); ++caller) {
    std::vector<uint64_t> callees = reached.nodes[caller].callees;
    for (uint64_t& callee : callees) {
      const auto [place, is_new] = new_places.try_emplace(callee, reached.nodes.size());
      if (is_new) reached.nodes.push_back(graph.nodes.at(callee));
      callee = place->second;
    }
    reached.nodes[caller].callees = std::move(callees);
  }
  return reached;
}

StackUse stack_use(const CallGraph& graph, const std::vector<uint64_t>& frames, bool extern_code_may_recurse) {
  const Edges edges = edges_of(graph);
  std::vector<StackUse> uses(edges.size());
  std::vector<Recursion> recursions;

  for (const Component& component : strong_components(edges)) {
    const bool is_recursive = is_recursion(edges, component);
    bool can_grow = is_recursive;
    uint64_t own_bytes = 0;
    StackUse use;
    for (const size_t node : component) {
      const CallGraph::Node& function = graph.nodes[node];
      own_bytes += frames[node];
      can_grow |= function.has_alloca || (function.is_extern && extern_code_may_recurse);
      if (is_recursive && !function.is_prototype())
        recursions.push_back({function.name, lightest_cycle(edges, frames, node)});

      for (const size_t callee : edges[node]) {
        use.bytes = std::max(use.bytes, uses[callee].bytes);
        use.unbounded_bytes = std::max(use.unbounded_bytes, uses[callee].unbounded_bytes);
        use.is_bounded &= uses[callee].is_bounded;
      }
    }

    use.bytes += own_bytes;
    if (!use.is_bounded) use.unbounded_bytes += own_bytes;
    if (can_grow) use = {use.bytes, false, use.bytes};
    for (const size_t node : component) uses[node] = use;
  }

  uses[0].recursions = std::move(recursions);
  return uses[0];
}

}  // namespace autordc::ptx
