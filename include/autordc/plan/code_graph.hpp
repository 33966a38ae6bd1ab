// The symbols of a link's relocatable code, with each import leading to what the plan chose for it.
//
// To cut a piece, one must know what its kernels lead to, and how. The walk starts at the owners' kernels and
// variables. A function that it meets is copied into the piece if its file allows that. If not, the function is called,
// and so is all that lies behind it, since that code is not ours to change. The walk ends at a kernel or a variable
// that stays with another owner: the piece names it, but what it leads to belongs to that owner's piece.
//
//     a.cu  kernel -> f() -> total        copied: kernel, f      state: total, which stays with f.cu
//                  -> g() -> h()          called: g, h           if g.cu cannot be copied from, as with -G
//
// A function can be both copied and called, if the walk reaches it both ways.
#pragma once

#include <unordered_map>

#include "autordc/plan/pieces.hpp"

namespace autordc::plan {

// What some kernels and variables lead to.
struct Reach {
  std::vector<Place> copied;        // Through code of which they may have copies.
  std::vector<Place> called;        // Through any other code, and from there on.
  std::vector<Place> state;         // The variables and kernels that the copied code names, wherever they are defined.
  std::vector<Place> called_state;  // Those that the called code names. Only this list is not sorted.
  std::vector<Redirect> redirects;  // Lenders' variables that the walk replaced with the owner's own.
  std::vector<Place> pointer_targets;  // The plan's, if the copied code handles pointers that are numbers.
};

// Where each of `places` stands in `sorted`. Those that are not there are left out.
std::vector<size_t> positions_among(const std::vector<Place>& sorted, const std::vector<Place>& places);

class CodeGraph {
 public:
  CodeGraph(const Plan& plan, const Units& units, const Overrides& overrides);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Unit& unit(size_t index) const { return units_[index]; }
  [[nodiscard]] const std::vector<DeviceSymbol>& symbols_of(size_t unit) const { return units_[unit].code()->symbols; }
  [[nodiscard]] const DeviceSymbol& at(Place place) const { return symbols_of(place.unit)[place.symbol]; }

  [[nodiscard]] bool touches_pointers(const std::vector<Place>& places) const {
    return std::ranges::any_of(places, [this](Place place) { return at(place).touches_pointers; });
  }

  // Whether a second copy of it would change the program.
  [[nodiscard]] bool is_state(Place place) const;

  // State that host code can name stays with its file. Other state is defined by each piece that reaches it.
  [[nodiscard]] bool stays_with_owner(Place place) const {
    return (at(place).registered && plan_.is_owner(place.unit)) || units_[place.unit].is_library_variable(place.symbol);
  }

  // The variable of a shared library that this one is, or is one with.
  [[nodiscard]] std::optional<Place> in_library(Place place) const;

  // Whether the first rule has made it one with other files' copies.
  [[nodiscard]] bool is_made_one(Place place) const;

  // Whether it is a large variable that nothing uses, such as a header's table.
  [[nodiscard]] bool is_left_out(Place place) const;

  [[nodiscard]] const Strings& dropped_kernels(size_t unit) const;

  // What host code can reach of an owner.
  [[nodiscard]] std::vector<Place> entries(size_t unit) const;

  // The definitions for these symbols of a unit. An import that has none is in the list only if it is a variable that
  // is defined nowhere.
  [[nodiscard]] std::vector<Place> definitions_of(size_t unit, const std::vector<uint32_t>& symbols) const;
  [[nodiscard]] std::vector<Place> named_by(Place place) const { return definitions_of(place.unit, at(place).uses); }

  // What any use of the unit's own machine code needs, beyond what its symbols are known to name.
  [[nodiscard]] std::vector<Place> imported_by(size_t unit) const;

  // The owner's own variable, if this one follows the kernel and the owner has a copy for it.
  [[nodiscard]] std::optional<Place> own_copy(size_t owner, Place variable) const;

  // Walks from the entries of `owners`. `may_copy` tells whether a unit's functions may be copied into their piece.
  [[nodiscard]] Reach reach(const std::vector<size_t>& owners, const std::function<bool(size_t)>& may_copy) const;

 private:
  [[nodiscard]] const Island& island_of(size_t unit) const { return plan_.islands[island_of_[unit]]; }
  void index_island(const Island& island);

  const Plan& plan_;
  const Units& units_;
  const Overrides& overrides_;
  std::unordered_map<size_t, std::unordered_map<std::string_view, uint32_t>> indices_;  // By unit and name.
  std::map<std::pair<size_t, std::string_view>, std::vector<Place>> providers_;         // By user and name.
  std::set<std::pair<size_t, std::string_view>> defined_nowhere_;                       // By island and name.
  std::set<Place> imported_;  // The definitions that some unit imports.
  std::vector<size_t> island_of_;
};

}  // namespace autordc::plan
