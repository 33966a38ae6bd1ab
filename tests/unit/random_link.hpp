// Seeded links for the property tests.
#pragma once

#include <random>

#include "scenario.hpp"

namespace autordc::test {

constexpr unsigned kSeeds = 1000;

// Each name has at most one definition, so that no answer rightly depends on the order of the files.
class RandomLink {
 public:
  explicit RandomLink(unsigned seed) : random_(seed), files_(2 + below(9)) {}

  std::vector<SourceFile> with_symbols() {
    for (size_t unit = 0; unit < files_.size(); ++unit) {
      const bool is_relocatable = one_in(4);
      files_[unit] = file({kernel(fmt::format("k{}", unit)), function(fmt::format("f{}", unit)),
                           function(fmt::format("g{}", unit)), variable(fmt::format("v{}", unit))},
                          {.build = is_relocatable ? plan::Build::Relocatable : plan::Build::WholeProgram});
      for (size_t user = 0; user < 3; ++user) add_uses(unit, user, is_relocatable || user > 0);
      if (one_in(6)) files_[unit].code.symbols.push_back(variable(fmt::format("inline{}", below(2)), Linkage::Weak));
    }
    return files_;
  }

  // Also with calls through pointers, -dc files, and files that can have no twin.
  std::vector<SourceFile> with_everything() {
    with_symbols();
    for (SourceFile& source : files_) {
      source.code.pointers = {one_in(3) ? Strings{std::to_string(below(2))} : Strings{},
                              one_in(3) ? Strings{std::to_string(below(2))} : Strings{},
                              {},
                              true,
                              {},
                              {}};
      source.can_have_twin = !one_in(8);
      if (one_in(12)) source.facts.build = plan::Build::ByHand;
    }
    return files_;
  }

 private:
  uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }
  bool one_in(size_t chances) { return below(chances) == 0; }

  // The kernel of a whole-program file can use an outside variable, but no outside function.
  void add_uses(size_t unit, size_t user, bool may_call_outside) {
    std::vector<DeviceSymbol>& symbols = files_[unit].code.symbols;
    if (one_in(3)) symbols[user].uses.push_back(user == 0 && !may_call_outside ? 3 : 1 + below(3));
    const size_t other = (unit + 1 + below(files_.size() - 1)) % files_.size();
    if (!one_in(may_call_outside ? 2 : 8)) return;
    symbols[user].uses.push_back(static_cast<uint32_t>(symbols.size()));
    const bool is_call = may_call_outside && !one_in(5);
    symbols.push_back(is_call ? imported(fmt::format("{}{}", "fg"[below(2)], other))
                              : variable(fmt::format("v{}", other), Linkage::Imported));
  }

  std::mt19937 random_;
  std::vector<SourceFile> files_;
};

}  // namespace autordc::test
