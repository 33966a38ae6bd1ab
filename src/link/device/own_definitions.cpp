#include "autordc/link/device/own_definitions.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/ptx/fingerprints.hpp"
#include "autordc/support/graph.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

std::vector<fatbin::Image> ptx_images(const plan::Unit& unit) {
  std::vector<fatbin::Image> images =
      unit.twin() != nullptr ? fatbin::images(unit.twin()->fatbin.bytes()) : codegen::images_of(unit);
  std::erase_if(images, [](const fatbin::Image& image) { return image.kind != fatbin::Kind::Ptx; });
  return images;
}

// Machine code that was made at the compile cannot be changed.
bool can_be_renamed(const plan::Unit& unit) {
  const std::vector<fatbin::Image> images = ptx_images(unit);
  const auto has_ptx = [&images](const Target& target) {
    return std::ranges::count(images, target.architecture(), &fatbin::Image::architecture) > 0;
  };
  return unit.record->options.is_assembled_at_link() || std::ranges::all_of(unit.record->targets, has_ptx);
}

// A file that only a guess has joined imports no variable that another defines.
bool is_state(const DeviceSymbol& symbol) {
  return symbol.declares_state || (symbol.kind == SymbolKind::Variable && !is_class_data(symbol.name));
}

bool is_external(const DeviceSymbol& symbol) {
  return symbol.is_provided() || (symbol.linkage == Linkage::Imported && symbol.kind == SymbolKind::Variable);
}

using Fingerprints = std::map<Architecture, std::map<std::string, std::string>>;  // By architecture and name.

// An architecture that only one file has is compared with the other's last. Code without PTX passes for the same.
bool is_same_code(const std::string& name, const Fingerprints& own, const Fingerprints& other) {
  if (other.empty()) return true;
  for (const auto& [architecture, ours] : own) {
    const auto& theirs = other.contains(architecture) ? other.at(architecture) : other.rbegin()->second;
    if (ours.contains(name) && theirs.contains(name) && ours.at(name) != theirs.at(name)) return false;
  }
  return true;
}

// Finds, for one island, the definitions that each file must keep for itself.
class Separator {
 public:
  // A name stays with a file that is joined for certain, or else with the first.
  Separator(const LinkContext& context, std::vector<size_t> members) : context_(context) {
    std::ranges::stable_partition(members, [&context](size_t unit) { return !context.plan.guessed.contains(unit); });
    for (const size_t unit : members) {
      for (const DeviceSymbol& symbol : context.units[unit].best_known().symbols) {
        if (is_external(symbol)) keepers_.try_emplace(symbol.name, unit);
      }
    }
  }

  // The new names of those that the unit's kernels and variables, or the symbols that it lends, can reach.
  ptx::Renames own_names(size_t unit) {
    const Summary& twin = *context_.units[unit].code();
    std::set<std::string_view> lent;
    for (const plan::Edge& edge : context_.plan.edges) {
      if (edge.provider == unit && edge.reason <= plan::Reason::Variable) lent.insert(edge.symbol);
    }

    std::vector<uint32_t> entries;
    for (uint32_t index = 0; index < twin.symbols.size(); ++index) {
      if (twin.symbols[index].registered || lent.contains(twin.symbols[index].name)) entries.push_back(index);
    }

    const std::set<size_t> own = own_symbols(unit);
    ptx::Renames names;
    for (const uint32_t index : reached_from(twin, entries)) {
      const DeviceSymbol& symbol = twin.symbols[index];
      if (own.contains(index) && is_contested(unit, symbol) && !lent.contains(symbol.name))
        names[symbol.name] = own_name(symbol.name, unit);
    }
    return names;
  }

 private:
  // Whether another file keeps this name.
  [[nodiscard]] bool is_contested(size_t unit, const DeviceSymbol& symbol) const {
    return is_external(symbol) && keepers_.at(symbol.name) != unit;
  }

  const Fingerprints& fingerprints(size_t unit) {
    const auto [known, is_new] = fingerprints_.try_emplace(unit);
    if (!is_new) return known->second;

    for (const fatbin::Image& image : ptx_images(context_.units[unit]))
      known->second[image.architecture] = ptx::fingerprints(image.contents());
    return known->second;
  }

  bool differs(size_t unit, const DeviceSymbol& symbol) {
    if (is_state(symbol)) return true;
    if (!is_contested(unit, symbol)) return false;
    return symbol.linkage == Linkage::Strong ||
           !is_same_code(symbol.name, fingerprints(unit), fingerprints(keepers_.at(symbol.name)));
  }

  // Those of the unit's symbols that differ from other files', or lead to one that does.
  std::set<size_t> own_symbols(size_t unit) {
    const std::vector<DeviceSymbol>& symbols = context_.units[unit].code()->symbols;
    Edges users(symbols.size());
    std::vector<size_t> differing;
    for (size_t index = 0; index < symbols.size(); ++index) {
      for (const uint32_t used : symbols[index].uses) users[used].push_back(index);
      if (differs(unit, symbols[index])) differing.push_back(index);
    }
    return reachable(differing, [&users](size_t index) { return users[index]; });
  }

  const LinkContext& context_;
  std::unordered_map<std::string_view, size_t> keepers_;  // By name, the unit that keeps it.
  std::map<size_t, Fingerprints> fingerprints_;
};

// False if it has changed nothing: the file must be joined, and so has rdc's meaning.
bool rename(LinkContext& context, size_t index, ptx::Renames names) {
  plan::Unit& unit = context.units[index];
  const std::string example = demangle(names.begin()->first);
  if (!can_be_renamed(unit)) {
    const std::string why = fmt::format("a join would merge its {} with another", example);
    return context.overrides.left_apart.try_emplace(index, why).second;
  }

  log("{}: it keeps its own {}, of {} such definitions", unit.name, example, names.size());
  Twin twin = *unit.twin();
  for (DeviceSymbol& symbol : twin.summary.symbols) {
    if (const std::string* name = find_in(names, symbol.name)) symbol.name = *name;
  }
  unit.recalled_twin = std::move(twin);
  unit.own_names.merge(names);
  return true;
}

}  // namespace

bool keep_definitions_apart(LinkContext& context) {
  std::map<size_t, ptx::Renames> changes;
  for (const plan::Island& island : context.plan.islands) {
    if (!island.joined_by_pointer) continue;
    Separator separator(context, island.members);
    for (const size_t unit : island.members) {
      if (!context.plan.guessed.contains(unit) || context.units[unit].twin() == nullptr) continue;
      if (ptx::Renames names = separator.own_names(unit); !names.empty()) changes[unit] = std::move(names);
    }
  }

  bool has_changed = false;
  for (auto& [unit, names] : changes) has_changed |= rename(context, unit, std::move(names));
  return has_changed;
}

}  // namespace autordc
