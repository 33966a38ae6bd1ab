#include "autordc/link/libraries/offers.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/link/libraries/exported.hpp"

namespace autordc {
namespace {

bool lends_all(const LinkContext& context) { return context.settings().shared == SharedSetting::On; }

bool is_variable_by_name(const DeviceSymbol& symbol) { return !symbol.is_code() && !is_class_data(symbol.name); }

// An archive of -dc objects is most often a vendor's, which the library only uses.
bool may_offer(const LinkContext& context, const plan::Unit& unit) {
  if (unit.origin || !unit.is_linked || unit.is_finished || unit.build == plan::Build::DeviceRuntime) return false;
  const bool is_vendors = unit.build == plan::Build::ByHand && context.inputs.file_of(unit.object).is_searched();
  return (lends_all(context) || !is_vendors) && !is_excluded(context, unit.object) && may_be_given_away(context, unit);
}

// A user who has asked for rdc means every external symbol for others. An older record does not say which are, but a
// file without kernels has no other use for them.
bool is_meant_for_others(const plan::Unit& unit, const DeviceSymbol& symbol, bool file_has_kernels) {
  const bool means_rdc = unit.build == plan::Build::ByHand || unit.has_rdc_meaning();
  const bool is_instance = symbol.kind == SymbolKind::Function && is_template_instance(symbol.name);
  if (symbol.kind == SymbolKind::Kernel || is_toolkits_name(symbol.name)) return false;
  if (symbol.is_for_others || (unit.build == plan::Build::ByHand && is_instance)) return true;
  return symbol.linkage == Linkage::Strong && (means_rdc || (!file_has_kernels && symbol.is_code()));
}

// A relocatable file's record has its constants as literals, though their addresses may be seen.
bool has_identity(const DeviceSymbol& copy) {
  return copy.kind == SymbolKind::Variable || (copy.is_named_constant && copy.device_use == DeviceUse::Exposes);
}

class OfferFinder {
 public:
  explicit OfferFinder(LinkContext& context) : context_(context) {}

  Offers run() {
    for (size_t unit = 0; unit < context_.units.size(); ++unit) {
      if (may_offer(context_, context_.units[unit])) add_unit(unit);
    }

    std::set<std::string> exported;
    for (const auto& [unit, symbol] : candidates_) exported.insert(symbol->name);
    apply_version_scripts(context_, exported);
    const bool shows_variables =
        context_.command.version_scripts.empty() || std::ranges::any_of(candidates_, [&](const auto& candidate) {
          return candidate.second->kind == SymbolKind::Function && exported.contains(candidate.second->name);
        });

    // A vtable is no reason to lend, but a borrower may need that of a class whose functions are lent.
    Offers offers;
    for (const bool is_class_turn : {false, true}) {
      for (const auto& [unit, symbol] : candidates_) {
        if (is_class_data(symbol->name) != is_class_turn || (is_class_turn && !offers.contains(unit))) continue;
        if (exported.contains(symbol->name) || (shows_variables && is_variable_by_name(*symbol)))
          offers[unit].insert(symbol->name);
      }
    }
    return offers;
  }

 private:
  void add_unit(size_t index) {
    plan::Unit& unit = context_.units[index];
    if (!unit.record && !unit.foreign) read_foreign(context_, unit, ForeignIr::Skip);

    // Only the object's own module says what its file means and uses.
    std::unordered_set<std::string_view> meant;
    const bool file_has_kernels = has_kernels(unit.own());
    for (const DeviceSymbol& symbol : unit.own().symbols) {
      const bool is_headers = is_variable_by_name(symbol) && (symbol.is_from_header || symbol.linkage == Linkage::Weak);
      const bool is_meant = is_headers ? is_shared_copy(unit, symbol) && has_identity(symbol)
                                       : lends_all(context_) || is_meant_for_others(unit, symbol, file_has_kernels);
      if (is_meant && symbol.is_provided()) meant.insert(symbol.name);
    }
    if (meant.empty()) return;

    const std::unordered_set<std::string_view> visible = visible_definitions(context_, unit.object);
    for (const DeviceSymbol& symbol : unit.best_known().symbols) {
      if (!symbol.is_provided() || !(meant.contains(symbol.name) || is_class_data(symbol.name))) continue;
      if (is_variable_by_name(symbol) || visible.contains(symbol.name)) candidates_.emplace_back(index, &symbol);
    }
  }

  LinkContext& context_;
  std::vector<std::pair<size_t, const DeviceSymbol*>> candidates_;
};

}  // namespace

Offers find_offers(LinkContext& context) { return OfferFinder(context).run(); }

bool is_shared_copy(const plan::Unit& unit, const DeviceSymbol& variable) {
  const bool is_table =
      variable.copy_use == CopyUse::Reads && !variable.is_blank && variable.bytes >= kLargeVariableBytes;
  return variable.is_provided() && variable.is_copy(unit.forbids_rdc_macro()) && !is_table &&
         !is_toolkits_name(variable.name);
}

// Another library's code is given away already.
bool may_be_given_away(const LinkContext& context, const plan::Unit& unit) {
  const std::vector<Target> targets = unit.record ? unit.record->targets : codegen::targets_in(unit);
  return lends_all(context) || unit.origin || std::ranges::any_of(targets, &Target::is_ptx);
}

}  // namespace autordc
