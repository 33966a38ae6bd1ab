#include <set>

#include "cut_link.hpp"
#include "helpers.hpp"
#include "random_link.hpp"

namespace autordc::test {
namespace {

using plan::Holding;
using plan::Method;

// Some functions get statics or use pointers, and some files get options that cost them their LTO.
CutLink random_cut(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<SourceFile> files = RandomLink(seed).with_symbols();
  for (size_t unit = 0; unit < files.size(); ++unit) {
    std::vector<DeviceSymbol>& symbols = files[unit].code.symbols;
    symbols[random() % 3].touches_pointers = random() % 4 == 0;
    if (random() % 3 == 0) symbols[1 + (random() % 2)].uses.push_back(static_cast<uint32_t>(symbols.size()));
    symbols.push_back({fmt::format("static{}", unit), SymbolKind::Variable, Linkage::Private});
  }
  return CutLink(files, [&random](plan::Units& code) {
    for (plan::Unit& unit : code) {
      if (random() % 8 == 0)
        unit.options.lto_obstacle = random() % 2 == 0 ? LtoObstacle::DeviceDebug : LtoObstacle::Setting;
      if (random() % 8 == 0) unit.options.ptxas = {"-dlcm=cg"};
      if (random() % 8 == 0) unit.options.floating_point = {"-ftz=1"};
    }
  });
}

struct Definer {
  size_t unit;
  const DeviceSymbol* symbol;
};

// By name alone, which the random links allow. It knows nothing of the cutter's graph.
std::vector<Definer> reached_from(const CutLink& cut, size_t owner) {
  std::vector<Definer> reached;
  std::set<std::string> seen;
  for (Strings pending{fmt::format("k{}", owner), fmt::format("v{}", owner)}; !pending.empty();) {
    const std::string name = pending.back();
    pending.pop_back();
    if (!seen.insert(name).second) continue;
    const size_t unit = leading_number(name.substr(name.find_first_of("0123456789")));
    const std::vector<DeviceSymbol>& symbols = cut.link.units[unit].code()->symbols;
    reached.push_back({unit, &*std::ranges::find(symbols, name, &DeviceSymbol::name)});
    for (const uint32_t used : reached.back().symbol->uses) pending.push_back(symbols[used].name);
  }
  return reached;
}

bool calls_out(const plan::Piece& piece) { return std::ranges::any_of(piece.groups, &plan::KernelGroup::calls_out); }

bool can_call(const plan::DeviceModule& module, const plan::Piece& caller, const Definer& function) {
  const bool is_optimised = caller.contents.method == Method::Optimised;
  if (has(caller.files, function.unit)) return true;
  return (!is_optimised || calls_out(caller)) && std::ranges::any_of(module.pieces, [&](const plan::Piece& piece) {
           return piece.contents.method != Method::Optimised && piece.files[0] == function.unit &&
                  has(piece.contents.lent, function.symbol->name);
         });
}

TEST_CASE("pieces: every kernel can reach all its functions, and every variable is in one module") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const CutLink cut = random_cut(seed);
    std::map<std::string, std::set<const plan::DeviceModule*>> places;
    for (const plan::DeviceModule& module : cut.modules) {
      for (const size_t owner : module.owners) {
        for (const Definer& used : reached_from(cut, owner)) {
          if (used.symbol->kind == SymbolKind::Function) REQUIRE(can_call(module, cut.piece_of(owner), used));
          if (used.symbol->kind != SymbolKind::Function) places[used.symbol->name].insert(&module);
          if (used.symbol->touches_pointers)
            places[fmt::format("pointers of island {}", module.island)].insert(&module);
        }
      }
    }
    for (const auto& [name, modules] : places)
      REQUIRE(fmt::format("{} is in {}", name, modules.size()) == name + " is in 1");
  }
}

TEST_CASE("pieces: each owner is in one piece, and what is extern in a piece is defined once in its module") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const CutLink cut = random_cut(seed);
    std::vector<size_t> pieces_with(cut.link.units.size());
    for (const plan::DeviceModule& module : cut.modules) {
      REQUIRE(!module.owners.empty());
      std::map<std::string, std::multiset<Holding>> holdings;
      for (const plan::Piece& piece : module.pieces) {
        REQUIRE(piece.contents.is_alone == (module.pieces.size() == 1));
        for (const size_t owner : piece.owners) ++pieces_with[owner];
        for (const plan::SharedSymbol& symbol : piece.contents.symbols)
          holdings[symbol.name_in_module].insert(symbol.holding);
      }
      for (const auto& [name, all] : holdings) {
        REQUIRE(fmt::format("{}: {}", name, all.count(Holding::Own)) ==
                fmt::format("{}: {}", name, all.contains(Holding::Weak) ? 0 : 1));
      }
    }
    for (size_t unit = 0; unit < pieces_with.size(); ++unit)
      REQUIRE(pieces_with[unit] == (cut.link.plan.modes[unit] >= plan::Mode::Promoted ? 1 : 0));
  }
}

TEST_CASE("pieces: a static that two pieces hold is known to both, and a closed set of targets is the only one") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const CutLink cut = random_cut(seed);
    std::map<std::string, std::set<const plan::Piece*>> holders;
    for (const plan::DeviceModule& module : cut.modules) {
      std::set<const plan::Piece*> with_pointers;
      for (const size_t owner : module.owners) {
        const plan::Piece& piece = cut.piece_of(owner);
        for (const Definer& used : reached_from(cut, owner)) {
          if (used.symbol->touches_pointers) with_pointers.insert(&piece);
          if (used.symbol->name.starts_with("static") && has(piece.files, used.unit) && !calls_out(piece) &&
              piece.contents.method == Method::Optimised)
            holders[used.symbol->name].insert(&piece);
        }
      }
      for (const plan::Piece* piece : with_pointers) {
        if (piece->contents.method == Method::Optimised && piece->contents.has_all_targets)
          REQUIRE(with_pointers.size() == 1);
      }
    }
    for (const auto& [name, pieces] : holders) {
      for (const plan::Piece* piece : pieces)
        REQUIRE(
            (pieces.size() == 1 || std::ranges::count(piece->contents.symbols, name, &plan::SharedSymbol::name) == 1));
    }
  }
}

}  // namespace
}  // namespace autordc::test
