// All the code that a shared library's offers lead to, and what keeps any of it from being lent.
//
// The walk is the planner's, with one difference: it leaves the library's own kernels as they are wherever it can. A
// variable that an object registers can be found through its shadow, so its file stays whole-program. Only a variable
// with no shadow, such as a function's static, needs a module of ours.
#pragma once

#include "autordc/link/context.hpp"
#include "autordc/plan/definitions.hpp"
#include "autordc/support/graph.hpp"

namespace autordc {

// Whether it is a variable, and not a vtable or the like, which a borrower may copy.
bool holds_state(const DeviceSymbol& symbol);

class LentGraph {
 public:
  struct Node {
    plan::Place place;
    std::optional<std::string> obstacle{};  // Why it cannot be lent.
    bool is_exported = false;
    bool is_target = false;  // The library's code takes its address.

    // Of a variable: the node of the one that the library's own code uses, which may be this.
    std::optional<size_t> home{};
    std::optional<std::string> name_in_object{};  // If the home's object registers it.
  };

  // What the link must get or do before the graph is whole.
  struct Needs {
    std::set<size_t> twins;
    std::set<std::string> copies_made_one;
    bool has_missing_symbol = false;
  };

  explicit LentGraph(const LinkContext& context);

  // Adds the symbol and all that it leads to. Returns its node.
  size_t add(plan::Place place);

  // Gives each node the obstacle of any that it leads to.
  void spread_obstacles();

  // The exported nodes and the targets, and all that they lead to.
  [[nodiscard]] std::set<size_t> lent_nodes() const;

  [[nodiscard]] const LinkContext& context() const { return context_; }
  std::vector<Node>& nodes() { return nodes_; }
  [[nodiscard]] const Edges& edges() const { return edges_; }
  [[nodiscard]] const Needs& needs() const { return needs_; }
  [[nodiscard]] const plan::Unit& unit_of(size_t node) const { return context_.units[nodes_[node].place.unit]; }

  // With its relocatable code as its twin. Null for code that cannot be stored.
  const Record* record_of(size_t unit);
  const DeviceSymbol& symbol(plan::Place place) { return record_of(place.unit)->twin->summary.symbols[place.symbol]; }
  const DeviceSymbol& symbol_of(size_t node) { return symbol(nodes_[node].place); }

  // False if the unit's twin is yet to be made, or cannot be.
  bool ask_for_code(size_t unit);

  // Whether the library's own files keep several copies of this variable apart.
  [[nodiscard]] bool is_kept_apart(const DeviceSymbol& variable) const;

 private:
  size_t node_of(plan::Place place);
  size_t add_edge(size_t from, plan::Place to);
  void visit(size_t node);
  void follow_import(size_t node);
  void find_home(size_t node);
  void judge_home(size_t node);
  [[nodiscard]] std::optional<std::string> obstacle_in_file(plan::Place place);
  [[nodiscard]] std::vector<plan::Place> copies_in_use(const DeviceSymbol& variable) const;
  [[nodiscard]] std::optional<size_t> island_that_unites(plan::Place copy, std::string_view name) const;
  void ask_to_make_one(size_t node);

  const LinkContext& context_;
  plan::Definitions definitions_;
  std::map<size_t, std::optional<Record>> records_;
  std::map<size_t, std::map<std::string, std::string>> names_in_objects_;  // By unit, and by name in its code.
  std::unordered_map<std::string_view, std::vector<plan::Place>> copies_;  // In the units' own summaries.
  std::set<size_t> unchangeable_;                                          // Units whose objects are.
  std::vector<std::optional<size_t>> island_of_;
  std::map<plan::Place, size_t> indices_;
  std::vector<Node> nodes_;
  Edges edges_;
  size_t visited_ = 0;
  Needs needs_;
};

// Fills in `lent`. No exported node or target may have an obstacle.
void describe_lent_code(LentGraph& graph, LentCode& lent);

}  // namespace autordc
