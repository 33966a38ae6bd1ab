// Marks what is in use, and joins and promotes units along the way. plan.hpp has the idea.
#pragma once

#include "autordc/plan/copies.hpp"
#include "autordc/plan/definitions.hpp"
#include "autordc/plan/disjoint_sets.hpp"

namespace autordc::plan {

Reason reason_for(SymbolKind kind);

class Marker {
 public:
  Marker(const Units& all_units, const Overrides& all_overrides);

  [[nodiscard]] bool is_in_library(size_t unit) const { return units[unit].origin.has_value(); }
  [[nodiscard]] bool is_marked(size_t unit, std::string_view name) const;

  // Whether its kernels still mean what plain nvcc makes of them.
  [[nodiscard]] bool is_plain(size_t unit) const;

  void mark_all();
  void mark(Place place);
  void make_lender(size_t unit);
  void promote(size_t unit, std::string_view symbol);
  void promote_on_guess(size_t unit, std::string_view symbol);
  void join_as_owners(const Edge& edge);

  const Units& units;
  const Overrides& overrides;
  Plan plan;
  Definitions definitions{units, plan.modes};
  DisjointSets sets{units.size()};

  std::vector<Place> awaited;  // Definitions that are in use, in units whose twins are not made yet.
  std::vector<size_t> wants_direct_calls;

  using NameAndHeader = std::pair<std::string_view, std::string_view>;
  std::map<NameAndHeader, std::vector<Copy>> copies;
  std::set<const DeviceSymbol*> noted_copies;
  std::set<NameAndHeader> made_one;
  bool has_per_file_variables = false;
  std::set<Place> unmatched_variables;

  std::set<size_t> lends_pointers;  // Libraries' files of which code that handles pointers is borrowed.
  std::vector<Crossing> raw_addresses;
  std::set<size_t> numbered;
  std::optional<size_t> first_numbered;
  std::set<Place> marked_targets;

 private:
  [[nodiscard]] bool is_whole_program(size_t unit) const { return units[unit].build == Build::WholeProgram; }

  void link(size_t unit);
  void start(size_t index);
  void mark_entries(size_t unit);
  void mark_dead_imports(size_t unit);
  void visit(Place place);
  bool has_identity(Place place);
  bool is_address_held(Place place);
  void find_shared_memory(size_t user, const DeviceSymbol& symbol);
  void share_function_addresses(Place user);
  bool ask_for_code(size_t unit, std::optional<size_t> user, std::string_view symbol);
  void import(size_t user, const DeviceSymbol& symbol);
  void import_variable(size_t user, const DeviceSymbol& symbol);
  void borrow(size_t user, const DeviceSymbol& symbol, const std::vector<Place>& providers);

  std::vector<std::vector<bool>> is_marked_;
  std::vector<Place> unvisited_;                        // Marked, but their uses are not followed yet.
  std::deque<size_t> unstarted_;                        // Linked units whose entries are not marked yet.
  std::map<size_t, std::set<uint32_t>> own_addresses_;  // By unit.
  std::map<std::optional<size_t>, size_t> first_by_users_dlink_;
};

// What marking tells the rules of copies.hpp and library_pointers.hpp.
void note_copy(Marker& marker, size_t unit, const DeviceSymbol& symbol, bool needs_rdc);
void note_own_copies(Marker& marker, size_t index);
void note_used_copy(Marker& marker, Place place);
void note_borrowed_pointers(Marker& marker, Place place);
void share_address(Marker& marker, size_t user, Place in_library);
bool number(Marker& marker, size_t unit);

// The rules that judge all files together. Each is true if it has changed anything.
bool promote_for_unmatched_variables(Marker& marker);  // header_variables.hpp
bool join_copies(Marker& marker);                      // copies.hpp
bool join_by_pointer(Marker& marker);                  // pointer_joins.hpp
bool join_for_numbers(Marker& marker);                 // library_pointers.hpp
bool mark_pointer_targets(Marker& marker);             // library_pointers.hpp

}  // namespace autordc::plan
