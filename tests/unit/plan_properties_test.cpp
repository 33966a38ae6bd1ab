#include <numeric>
#include <set>

#include "helpers.hpp"
#include "random_link.hpp"

namespace autordc::test {
namespace {

using Groups = std::set<std::set<size_t>>;

// The rules, applied to all files until nothing changes. It knows every twin from the start, and keeps no work list.
class NaiveModel {
 public:
  explicit NaiveModel(const std::vector<SourceFile>& files) : files_(files), group_(files.size()) {
    std::iota(group_.begin(), group_.end(), 0);
    for (const SourceFile& source : files) modes_ += source.facts.build == plan::Build::WholeProgram ? 'W' : 'R';
    for (bool changed = true; changed;) {
      const auto before = std::tuple(modes_, live_, group_);
      for (size_t unit = 0; unit < files.size(); ++unit) {
        for (uint32_t index = 0; index < files[unit].code.symbols.size(); ++index) apply_rules(unit, index);
      }
      changed = before != std::tuple(modes_, live_, group_);
    }
  }

  [[nodiscard]] const std::string& modes() const { return modes_; }

  [[nodiscard]] Groups islands() const {
    std::map<size_t, std::set<size_t>> members;
    for (size_t unit = 0; unit < files_.size(); ++unit) {
      if (modes_[unit] != 'W') members[group_[unit]].insert(unit);
    }
    Groups groups;
    for (const auto& [group, units] : members) groups.insert(units);
    return groups;
  }

 private:
  void raise(size_t unit, char mode) {
    if (modes_[unit] == 'W' || (modes_[unit] == 'L' && mode == 'P')) modes_[unit] = mode;
  }

  void apply_rules(size_t unit, uint32_t index) {
    const DeviceSymbol& symbol = files_[unit].code.symbols[index];
    const bool is_import = symbol.linkage == Linkage::Imported;
    if (is_import && has(files_[unit].code.symbols[0].uses, index)) raise(unit, 'P');
    if (symbol.registered && (modes_[unit] == 'P' || modes_[unit] == 'R')) live_.insert({unit, index});
    const bool is_live = live_.contains({unit, index});
    if (is_live && !is_import && symbol.kind != SymbolKind::Function) raise(unit, 'P');
    for (const uint32_t used : is_live ? symbol.uses : std::vector<uint32_t>()) live_.insert({unit, used});
    if (symbol.copy_use != CopyUse::None || (is_live && is_import)) join_definers(unit, symbol);
  }

  void join_definers(size_t unit, const DeviceSymbol& symbol) {
    for (size_t other = 0; other < files_.size(); ++other) {
      const std::vector<DeviceSymbol>& symbols = files_[other].code.symbols;
      for (uint32_t index = 0; index < symbols.size(); ++index) {
        if (other == unit || !symbols[index].is_provided() || symbols[index].name != symbol.name) continue;
        live_.insert({other, index});
        raise(other, 'L');
        const auto [low, high] = std::minmax({group_[unit], group_[other]});
        std::ranges::replace(group_, high, low);
      }
    }
  }

  const std::vector<SourceFile>& files_;
  std::string modes_;
  std::set<std::pair<size_t, uint32_t>> live_;
  std::vector<size_t> group_;
};

// `names` says what to call each unit.
Groups islands_of(const plan::Plan& plan, const std::vector<size_t>& names = {}) {
  Groups groups;
  for (const plan::Island& island : plan.islands) {
    std::set<size_t> members;
    for (const size_t unit : island.members) members.insert(names.empty() ? unit : names[unit]);
    groups.insert(members);
  }
  return groups;
}

TEST_CASE("plan property: it agrees with a naive model, and makes a twin only for a file that joins") {
  std::string all_modes;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const std::vector<SourceFile> files = RandomLink(seed).with_symbols();
    const Scenario link(files);
    const NaiveModel model(files);
    REQUIRE(link.modes() == model.modes());
    REQUIRE(islands_of(link.plan) == model.islands());
    for (size_t unit = 0; unit < files.size(); ++unit) {
      REQUIRE(std::ranges::count(link.twins_made, unit) == (contains("LP", model.modes().substr(unit, 1)) ? 1 : 0));
    }
    all_modes += model.modes();
  }
  for (const char mode : {'W', 'L', 'P', 'R'}) CHECK(std::ranges::count(all_modes, mode) > kSeeds / 4);
}

TEST_CASE("plan property: the order of the files does not matter") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const std::vector<SourceFile> files = RandomLink(seed).with_everything();
    std::vector<size_t> order(files.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937(seed));
    std::vector<SourceFile> shuffled;
    for (const size_t unit : order) shuffled.push_back(files[unit]);
    const Scenario link(files);
    const Scenario other(shuffled);
    for (size_t place = 0; place < order.size(); ++place) REQUIRE(other.modes()[place] == link.modes()[order[place]]);
    REQUIRE(islands_of(other.plan, order) == islands_of(link.plan));
    REQUIRE(other.plan.obstacles.empty() == link.plan.obstacles.empty());
  }
}

TEST_CASE("plan property: a bystander is untouched, and changes nothing") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    std::vector<SourceFile> files = RandomLink(seed).with_everything();
    const Scenario link(files);
    // It has private namesakes, dead code with imports, and pointers of its own.
    files.push_back(file({kernel("lone", {1}), function("f0", {}, Linkage::Private), variable("v0", Linkage::Private),
                          function("dead", {4}), imported("f1")}));
    files.back().code.pointers = {{"own"}, {"own"}, {}, true, {}, {}};
    const Scenario larger(files);
    REQUIRE(larger.modes() == link.modes() + 'W');
    REQUIRE(larger.islands() == link.islands());
    REQUIRE(larger.twins_made == link.twins_made);
  }
}

TEST_CASE("plan property: islands are disjoint, hold exactly the files that changed mode, and no edge leaves one") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const Scenario link(RandomLink(seed).with_everything());
    std::map<size_t, const plan::Island*> homes;
    for (const plan::Island& island : link.plan.islands) {
      for (const size_t unit : island.members) REQUIRE(homes.emplace(unit, &island).second);
    }
    for (size_t unit = 0; unit < link.plan.modes.size(); ++unit) {
      REQUIRE(homes.contains(unit) == (link.plan.modes[unit] >= plan::Mode::Lender));
    }
    for (const plan::Edge& edge : link.plan.edges) REQUIRE(homes.at(edge.user) == homes.at(edge.provider));
  }
}

}  // namespace
}  // namespace autordc::test
