// Which of an island's files may be optimised together, and why others may not.
//
// A piece is compiled with the options of its first file, and holds copies of other files' functions. A copy
// must mean what its original meant. If the lender was compiled with other options, or a copy would give the program
// two of something, the function is called instead, or taken as finished PTX, or the whole piece goes without LTO.
#pragma once

#include "autordc/plan/code_graph.hpp"
#include "autordc/plan/ptxas_options.hpp"

namespace autordc::plan {

class LtoRules {
 public:
  struct Traits {
    PtxasOptions ptxas;
    Method method = Method::Optimised;  // The best that is still open to it.
    NoLto no_lto{};
    bool has_kernels = false;
    std::set<std::string_view> contested{};        // Its strong definitions of names that other files define too.
    std::set<std::string_view> contested_in_ir{};  // Those that are strong in its IR too, so that LTO refuses them.
  };

  // All of the island's members must have relocatable code.
  LtoRules(const Island& island, const CodeGraph& graph, const Overrides& overrides, LtoPolicy policy);

  [[nodiscard]] const Traits& traits(size_t unit) const { return traits_.at(unit); }

  // A unit never returns to a better method, and keeps the reason for its first step down to this one.
  void lower_method(const std::vector<size_t>& group, Method method, NoLto why);

  // Whether a piece whose first file is `first` may hold copies of the unit's functions.
  [[nodiscard]] bool may_copy(size_t unit, size_t first) const;

  // The next three give the reason why a piece cannot be optimised, or none.

  // The kernels of one piece are assembled with one set of options, which are those of the group's first unit.
  [[nodiscard]] NoLto options_conflict(const std::vector<size_t>& group) const;

  // A kernel that ran both a function's copy and its original would see two of its __shared__ variables, and two
  // addresses. `copied` must be sorted.
  [[nodiscard]] NoLto called_back(const std::vector<Place>& copied, const std::vector<Place>& called) const;

  // In a piece's PTX a shared variable is known only by its name, so two files' variables of one name would be
  // confused.
  [[nodiscard]] NoLto same_name(const std::vector<Place>& state) const;

  // LTO gives all its code one set of floating-point rules, and refuses two definitions of a name. This lists in the
  // piece the files that must stay out of it, whose PTX is added afterwards.
  void choose_files_for_lto(Piece& piece) const;

 private:
  const CodeGraph& graph_;
  LtoPolicy policy_;
  std::map<size_t, Traits> traits_;
};

}  // namespace autordc::plan
