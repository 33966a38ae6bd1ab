#include "autordc/plan/lto_rules.hpp"

namespace autordc::plan {

LtoRules::LtoRules(const Island& island, const CodeGraph& graph) : graph_(graph) {
  for (const size_t unit : island.members) {
    const UnitCode& code = graph.unit(unit);
    Traits& traits = traits_.try_emplace(unit, Traits{PtxasOptions(code.options)}).first->second;
    traits.has_kernels = has_kernels(*code.facts.code());

    for (const DeviceSymbol& symbol : code.facts.code()->symbols) {
      const bool is_always_strong = symbol.linkage == Linkage::Strong && !symbol.is_also_imported;
      if (!is_always_strong || !std::ranges::binary_search(island.duplicates, symbol.name)) continue;
      traits.contested.insert(symbol.name);
      if (!symbol.is_weak_in_ir) traits.contested_in_ir.insert(symbol.name);
    }
  }
}

bool LtoRules::may_copy(size_t unit, size_t lead) const {
  if (graph_.unit(unit).method != Method::Given) return may_be_assembled_with(traits(unit).ptxas, traits(lead).ptxas);

  // A given unit can lend only its IR, if it has any. There is no PTX of ours to fall back on, so the IR must be fit to
  // join the LTO for every target.
  const auto is_served = [&](const Target& target) {
    return std::ranges::any_of(graph_.unit(unit).lent_architectures, [&target](const Architecture& source) {
      return can_be_assembled_for(source, target.virtual_architecture);
    });
  };
  return std::ranges::all_of(graph_.unit(lead).targets, is_served) && traits(unit).contested.empty() &&
         graph_.unit(unit).options.floating_point == graph_.unit(lead).options.floating_point;
}

NoLto LtoRules::options_conflict(const std::vector<size_t>& group) const {
  const PtxasOptions& lead = traits(group[0]).ptxas;
  for (const size_t unit : group) {
    const Traits& own = traits(unit);
    const bool has_same_options = own.ptxas.shaping == lead.shaping && own.ptxas.register_cap == lead.register_cap;
    if (own.has_kernels ? !has_same_options : !may_copy(unit, group[0]))
      return {NoLto::Reason::PtxasOptions, group[0], unit};
  }
  return {};
}

NoLto LtoRules::called_back(const std::vector<Place>& copied, const std::vector<Place>& called) const {
  // Each file has its own definition of a weak literal, such as an inline function's __shared__ variable. So those are
  // compared by name, and all else by place.
  std::set<std::string_view> weak_literals;
  const auto is_weak_literal = [this](Place place) {
    const DeviceSymbol& symbol = graph_.at(place);
    return symbol.kind == SymbolKind::Literal && symbol.linkage == Linkage::Weak;
  };

  for (const Place place : copied) {
    if (is_weak_literal(place)) weak_literals.insert(graph_.at(place).name);
  }

  for (const Place place : called) {
    const bool is_copied_too = is_weak_literal(place) ? weak_literals.contains(graph_.at(place).name)
                                                      : std::ranges::binary_search(copied, place);
    if (is_copied_too && !graph_.is_state(place) && !graph_.at(place).is_named_constant)
      return {NoLto::Reason::CalledBack, place.unit};
  }
  return {};
}

NoLto LtoRules::same_name(const std::vector<Place>& state) const {
  std::map<std::string_view, Place> first;
  for (const Place place : state) {
    const DeviceSymbol& symbol = graph_.at(place);
    const bool belongs_to_one_file = symbol.linkage == Linkage::Strong || symbol.linkage == Linkage::Private;
    if (!belongs_to_one_file || symbol.is_also_imported) continue;
    if (const auto [known, is_new] = first.emplace(symbol.name, place); !is_new)
      return {NoLto::Reason::SameName, known->second.unit, place.unit};
  }
  return {};
}

void LtoRules::choose_files_for_lto(Piece& piece) const {
  const size_t lead = piece.files[0];
  std::map<std::string_view, size_t> definers;
  for (const size_t unit : piece.files) {
    NoLto why;
    if (graph_.unit(unit).options.floating_point != graph_.unit(lead).options.floating_point)
      why = {NoLto::Reason::FloatingPoint, lead, unit};
    if (!graph_.unit(unit).options.allows_lto()) why = {NoLto::Reason::CompiledWithout, unit};
    if (graph_.unit(unit).has_own_names) why = {NoLto::Reason::OwnNames, unit};
    for (const std::string_view name : traits(unit).contested_in_ir) {
      if (definers.contains(name)) why = {NoLto::Reason::SameName, definers.at(name), unit};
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
