// What the checks of a borrower's pointers and of its variables have in common.
#pragma once

#include "autordc/link/refusals.hpp"

namespace autordc {

inline constexpr std::string_view kFixForPtx =
    "\nfix: compile it with PTX for each architecture, or without -dc and -G";

// The first for which the piece has code that cannot be rewritten.
std::optional<Target> target_without_ptx(const LinkContext& context, const plan::Piece& piece,
                                         const std::vector<Target>& targets);

class LibraryChecker {
 protected:
  explicit LibraryChecker(const LinkContext& context) : context_(context) {}

  [[nodiscard]] const LinkContext& context() const { return context_; }
  [[nodiscard]] const plan::Units& units() const { return context_.units; }
  [[nodiscard]] const DeviceSymbol& symbol_at(plan::Place place) const { return context_.symbol_at(place); }
  [[nodiscard]] const std::string& library_at(plan::Place place) const { return units()[place.unit].origin->library; }
  [[nodiscard]] std::string name_at(plan::Place place) const;

  // Each text is said once.
  void refuse(Refusal::Kind kind, std::vector<size_t> units, std::string_view symbol, std::string text);
  std::vector<Refusal> take_refusals() { return std::move(refusals_); }

 private:
  const LinkContext& context_;
  std::set<std::string> texts_;
  std::vector<Refusal> refusals_;
};

}  // namespace autordc
