#include "autordc/plan/lto_rules.hpp"

namespace autordc::plan {
namespace {

using Why = NoLto::Reason;

std::pair<Method, Why> best_method(const Unit& unit, bool has_failed, LtoPolicy policy) {
  if (!unit.record || unit.users_dlink) return {Method::Given, Why::ByHand};
  if (!unit.options.is_assembled_at_link()) return {Method::Given, Why::CompiledWithout};
  if (has_failed) return {Method::Given, Why::Failed};
  if (std::ranges::any_of(unit.code()->symbols, &DeviceSymbol::declares_state)) return {Method::Given, Why::StateInPtx};
  if (policy.obstacle == Why::Setting) return {Method::Separate, Why::Setting};
  if (!unit.options.allows_lto()) return {Method::Separate, Why::CompiledWithout};
  return {policy.obstacle == Why::None ? Method::Optimised : Method::Separate, policy.obstacle};
}

}  // namespace

LtoRules::LtoRules(const Island& island, const CodeGraph& graph, const Overrides& overrides, LtoPolicy policy)
    : graph_(graph), policy_(policy) {
  for (const size_t unit : island.members) {
    const Unit& code = graph.unit(unit);
    const auto [method, why] = best_method(code, overrides.as_compiled.contains(unit), policy);
    Traits& traits = traits_.try_emplace(unit, Traits{PtxasOptions(code.options), method, {why, unit}}).first->second;
    // Numbers need all the code that handles pointers in one piece, if only from its PTX.
    if (island.numbers_functions && method == Method::Separate) traits.method = Method::Optimised;
    traits.contested_in_ir.insert(code.weakened.begin(), code.weakened.end());
    traits.has_kernels = has_kernels(*code.code());

    for (const DeviceSymbol& symbol : code.code()->symbols) {
      const bool is_always_strong = symbol.linkage == Linkage::Strong && !symbol.is_also_imported;
      if (!is_always_strong || !std::ranges::binary_search(island.duplicates, symbol.name)) continue;
      traits.contested.insert(symbol.name);
      if (!symbol.is_weak_in_ir) traits.contested_in_ir.insert(symbol.name);
    }
  }
}

void LtoRules::lower_method(const std::vector<size_t>& group, Method method, NoLto why) {
  for (const size_t unit : group) {
    Traits& own = traits_.at(unit);
    if (own.method >= method) continue;
    own.method = method;
    own.no_lto = why;
  }
}

bool LtoRules::may_copy(size_t unit, size_t first) const {
  if (traits(unit).method != Method::Given) return may_be_assembled_with(traits(unit).ptxas, traits(first).ptxas);

  // A given unit can lend only its IR, if it has any. There is no PTX of ours to fall back on, so the IR must be fit to
  // join the LTO for every target.
  const auto is_served = [&](const Target& target) {
    return std::ranges::any_of(graph_.unit(unit).lent_architectures, [&target](const Architecture& lent) {
      return can_be_assembled_for(lent, target.virtual_architecture);
    });
  };
  return std::ranges::all_of(graph_.unit(first).targets, is_served) && traits(unit).contested.empty() &&
         graph_.unit(unit).options.floating_point == graph_.unit(first).options.floating_point;
}

NoLto LtoRules::options_conflict(const std::vector<size_t>& group) const {
  const PtxasOptions& first = traits(group[0]).ptxas;
  for (const size_t unit : group) {
    const Traits& own = traits(unit);
    const bool has_same_options = own.ptxas.shaping == first.shaping && own.ptxas.register_cap == first.register_cap;
    const bool fits = own.has_kernels ? has_same_options : may_copy(unit, group[0]);
    if (!fits) return {Why::PtxasOptions, group[0], unit};
  }
  return {};
}

NoLto LtoRules::called_back(const std::vector<Place>& copied, const std::vector<Place>& called) const {
  // Each file has its own definition of a weak literal, such as an inline function's __shared__ variable, and of an
  // inline function whose address must be one. So those are compared by name, and all else by place.
  std::set<std::string_view> copied_names;
  const auto is_one_by_name = [this](Place place) {
    const DeviceSymbol& symbol = graph_.at(place);
    if (symbol.linkage != Linkage::Weak) return false;
    return symbol.kind == SymbolKind::Literal || (symbol.kind == SymbolKind::Function && graph_.is_made_one(place));
  };

  for (const Place place : copied) {
    if (is_one_by_name(place)) copied_names.insert(graph_.at(place).name);
  }

  for (const Place place : called) {
    if (graph_.is_state(place) || graph_.at(place).is_named_constant) continue;
    const bool has_copied_namesake = is_one_by_name(place) && copied_names.contains(graph_.at(place).name);
    if (has_copied_namesake || std::ranges::binary_search(copied, place)) return {Why::CalledBack, place.unit};
  }
  return {};
}

NoLto LtoRules::same_name(const std::vector<Place>& state) const {
  std::map<std::string_view, size_t> definers;
  for (const Place place : state) {
    const DeviceSymbol& symbol = graph_.at(place);
    const bool belongs_to_one_file = symbol.linkage == Linkage::Strong || symbol.linkage == Linkage::Private;
    if (!belongs_to_one_file || symbol.is_also_imported || graph_.is_made_one(place)) continue;
    if (!definers.emplace(symbol.name, place.unit).second) return {Why::SameName, definers.at(symbol.name), place.unit};
  }
  return {};
}

void LtoRules::choose_files_for_lto(Piece& piece) const {
  const size_t first = piece.files[0];
  std::map<std::string_view, size_t> definers;
  for (const size_t unit : piece.files) {
    const CodeOptions& options = graph_.unit(unit).options;
    NoLto why;
    if (options.floating_point != graph_.unit(first).options.floating_point) why = {Why::FloatingPoint, first, unit};
    if (!options.allows_lto()) why = {Why::CompiledWithout, unit};
    if (policy_.obstacle != Why::None) why = {policy_.obstacle, unit};
    if (!graph_.unit(unit).own_names.empty()) why = {Why::OwnNames, unit};
    for (const std::string_view name : traits(unit).contested_in_ir) {
      if (definers.contains(name)) why = {Why::SameName, definers.at(name), unit};
    }

    if (why) {
      piece.without_lto.push_back(unit);
      piece.no_lto = why;
    } else {
      for (const std::string_view name : traits(unit).contested_in_ir) definers[name] = unit;
    }
  }
}

}  // namespace autordc::plan
