#include "autordc/plan/library_pointers.hpp"

namespace autordc::plan {
namespace {

constexpr size_t kLibrarysKernels = SIZE_MAX;

class CrossingFinder {
 public:
  CrossingFinder(const Units& units, const Plan& plan) : units_(units) {
    for (const Edge& edge : plan.edges) {
      const Unit& provider = units[edge.provider];
      if (edge.reason >= Reason::Pointer) joined_by_pointer_.insert(edge.user);
      if (edge.reason <= Reason::Variable && provider.origin) lenders_.insert(provider.origin->library);
    }
  }

  Crossings run(const std::vector<PointerUser>& users) {
    for (const Unit& unit : units_) {
      if (!unit.origin) continue;
      for (const LibraryPointers& library : unit.origin->pointers) {
        for (const PointerUser& user : users) add(user, library);
      }
    }
    return std::move(found_);
  }

 private:
  void add(const PointerUser& user, const LibraryPointers& library) {
    const PointerUser kernels{kLibrarysKernels, &library.facts, false, false, true, false};
    std::set<std::pair<bool, std::string_view>> seen;
    for (const Edge& edge : match_pointers({user, kernels}).joins) {
      const bool library_calls = edge.user == kLibrarysKernels;
      if (edge.symbol == kKernelPrototype || !seen.emplace(library_calls, edge.symbol).second) continue;

      const Crossing crossing{user.unit, library.library, edge.reason, edge.symbol, library_calls};
      const bool is_proof = edge.basis == Basis::Proof && !joined_by_pointer_.contains(edge.user);
      if (library.numbers_functions) {
        found_.numbered.push_back(crossing);
      } else if (is_proof || lenders_.contains(library.library)) {
        found_.raw.push_back(crossing);
      }
    }

    // Two addresses may be compared though nothing calls either.
    for (const std::string& prototype : library.facts.taken_prototypes) {
      const bool is_taken_here =
          has(user.facts->taken_prototypes, prototype) || has(user.facts->taken_prototypes, kAnyPrototype);
      if (library.numbers_functions && prototype != kKernelPrototype && is_taken_here)
        return found_.numbered.push_back({user.unit, library.library, Reason::Pointer, prototype, false});
    }
  }

  const Units& units_;
  std::set<size_t> joined_by_pointer_;  // Their calls have another file's functions to mean.
  std::set<std::string_view> lenders_;
  Crossings found_;
};

}  // namespace

bool has_function_pointers(const PointerFacts& facts) {
  const auto has_function = [](const Strings& prototypes) {
    return std::ranges::any_of(prototypes, [](const std::string& prototype) { return prototype != kKernelPrototype; });
  };
  return has_function(facts.called_prototypes) || has_function(facts.taken_prototypes) ||
         !facts.vtable_prototypes.empty();
}

Crossings find_crossings(const Units& units, const Plan& plan, const std::vector<PointerUser>& users) {
  return users.empty() ? Crossings() : CrossingFinder(units, plan).run(users);
}

}  // namespace autordc::plan
