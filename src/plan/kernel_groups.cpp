#include "autordc/plan/kernel_groups.hpp"

#include "autordc/plan/disjoint_sets.hpp"
#include "autordc/plan/inlined_size.hpp"
#include "autordc/support/graph.hpp"

namespace autordc::plan {
namespace {

// The nodes are the places in `reach.copied`. One more stands for the piece's variables and for all function addresses,
// which go together because an initialiser may hold such an address.
class Grouper {
 public:
  Grouper(const CodeGraph& graph, const Reach& reach) : graph_(graph), reach_(reach) {}

  std::vector<KernelGroup> run(const std::vector<size_t>& owners) {
    for (size_t node = 0; node < reach_.copied.size(); ++node) add_node(node);
    for (const std::vector<size_t>& component : strong_components(edges_)) sum_up(component);
    join_namesakes();
    for (const size_t target : positions_among(reach_.copied, reach_.pointer_targets)) sets_.join(target, variables_);

    std::vector<size_t> entries;
    for (const size_t owner : owners) append(entries, positions_among(reach_.copied, graph_.entries(owner)));
    sort_unique(entries);
    join_variables(entries);
    return collect(entries);
  }

 private:
  // What a node leads to, itself included.
  struct Node {
    bool has_tie = false;
    bool uses_pointers = false;
    bool calls_out = false;
    bool uses_constants = false;

    void add(const Node& other) {
      has_tie |= other.has_tie;
      uses_pointers |= other.uses_pointers;
      calls_out |= other.calls_out;
      uses_constants |= other.uses_constants;
    }
  };

  [[nodiscard]] const DeviceSymbol& symbol(size_t node) const { return graph_.at(reach_.copied[node]); }

  [[nodiscard]] bool is_tie(size_t node) const {
    const DeviceSymbol& own = symbol(node);
    const bool can_be_extern = own.kind != SymbolKind::Kernel && graph_.stays_with_owner(reach_.copied[node]);
    const bool may_be_copied = own.device_use == DeviceUse::Loads && !own.in_constant_bank;
    return !can_be_extern && (graph_.is_state(reach_.copied[node]) || (own.is_named_constant && !may_be_copied));
  }

  // The edges go on through a variable that can be extern, since LTO may fold a constant one's initialiser.
  void add_node(size_t node) {
    const std::vector<Place> named = graph_.named_by(reach_.copied[node]);
    edges_.push_back(positions_among(reach_.copied, named));

    Node& own = nodes_.emplace_back();
    own.uses_pointers = symbol(node).touches_pointers;
    own.has_tie = own.uses_pointers || is_tie(node);
    for (const Place place : named) {
      const bool is_device_runtime = graph_.unit(place.unit).build == Build::DeviceRuntime;
      own.calls_out |= !is_device_runtime && std::ranges::binary_search(reach_.called, place);
      own.uses_constants |= graph_.at(place).in_constant_bank;
    }
  }

  // The members of a recursion all lead to the same.
  void sum_up(const std::vector<size_t>& component) {
    Node total;
    for (const size_t node : component) {
      total.add(nodes_[node]);
      for (const size_t next : edges_[node]) total.add(nodes_[next]);
    }
    for (const size_t node : component) nodes_[node] = total;

    for (const size_t node : component) {
      if (total.uses_pointers) sets_.join(node, variables_);
      for (const size_t next : edges_[node]) {
        if (nodes_[next].has_tie) sets_.join(node, next);
      }
    }
  }

  // Each file has its own definition of an inline function's static, and they are all one variable.
  void join_namesakes() {
    std::map<std::string_view, size_t> first;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (is_tie(node)) sets_.join(node, first.try_emplace(symbol(node).name, node).first->second);
    }
  }

  // Variables that bring no code go with some kernel, so that no group is made for them alone.
  void join_variables(const std::vector<size_t>& entries) {
    const auto is_kernel = [this](size_t node) { return symbol(node).kind == SymbolKind::Kernel; };
    for (const size_t entry : entries) {
      if (!is_kernel(entry)) sets_.join(entry, variables_);
    }

    const auto brings_code = [&](size_t entry) {
      return sets_.are_joined(entry, variables_) && (is_kernel(entry) || nodes_[entry].uses_pointers);
    };
    const auto first_kernel = std::ranges::find_if(entries, is_kernel);
    if (first_kernel != entries.end() && std::ranges::none_of(entries, brings_code))
      sets_.join(*first_kernel, variables_);
  }

  // The first group has the variables.
  std::vector<KernelGroup> collect(const std::vector<size_t>& entries) {
    std::map<size_t, size_t> group_of_root{{sets_.root(variables_), 0}};
    for (const size_t entry : entries) group_of_root.try_emplace(sets_.root(entry), group_of_root.size());

    std::vector<KernelGroup> groups(group_of_root.size());
    for (const size_t entry : entries) {
      KernelGroup& group = groups[group_of_root.at(sets_.root(entry))];
      group.uses_pointers |= nodes_[entry].uses_pointers;
      group.calls_out |= nodes_[entry].calls_out;
      group.uses_constants |= nodes_[entry].uses_constants;
    }
    add_symbols_and_sizes(group_of_root, groups);
    return groups;
  }

  // A table's functions are assembled one by one.
  [[nodiscard]] uint64_t largest_of(size_t node, const std::vector<uint64_t>& sizes) const {
    if (symbol(node).kind == SymbolKind::Kernel) return sizes[node];
    uint64_t largest = 0;
    for (const size_t next : edges_[node]) {
      if (symbol(next).kind == SymbolKind::Function) largest = std::max(largest, sizes[next]);
    }
    return largest;
  }

  void add_symbols_and_sizes(const std::map<size_t, size_t>& group_of_root, std::vector<KernelGroup>& groups) {
    uint64_t function_bytes = 0;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (symbol(node).kind == SymbolKind::Function) function_bytes += symbol(node).bytes;
    }

    const std::vector<uint64_t> sizes = inlined_bytes(graph_, reach_.copied);
    for (size_t node = 0; node < nodes_.size(); ++node) {
      const size_t* index = find_in(group_of_root, sets_.root(node));
      if (index == nullptr || symbol(node).kind == SymbolKind::Function) continue;

      KernelGroup& group = groups[*index];
      if (nodes_[node].has_tie) group.symbols.push_back(symbol(node).name);
      group.inlined_bytes += sizes[node];
      group.largest_kernel_bytes = std::max(group.largest_kernel_bytes, largest_of(node, sizes));
      if (symbol(node).kind != SymbolKind::Kernel) continue;

      // A kernel that uses pointers gets each target twice: to call directly, and for its address.
      group.copied_bytes += nodes_[node].uses_pointers ? 2 * function_bytes : std::min(sizes[node], function_bytes);
    }
    for (KernelGroup& group : groups) {
      sort_unique(group.symbols);
      group.is_slow = group.inlined_bytes > kSlowGroupBytes;
    }
  }

  const CodeGraph& graph_;
  const Reach& reach_;
  size_t variables_ = reach_.copied.size();
  Edges edges_;
  std::vector<Node> nodes_;
  DisjointSets sets_{variables_ + 1};
};

}  // namespace

std::vector<KernelGroup> group_kernels(const CodeGraph& graph, const std::vector<size_t>& owners, const Reach& reach) {
  return Grouper(graph, reach).run(owners);
}

}  // namespace autordc::plan
