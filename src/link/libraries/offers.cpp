#include "autordc/link/libraries/offers.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/link/libraries/exported.hpp"

namespace autordc {
namespace {

bool lends_all(const LinkContext& context) { return context.settings().shared == SharedSetting::On; }

bool is_variable_by_name(const DeviceSymbol& symbol) { return !symbol.is_code() && !is_class_data(symbol.name); }

// Whether --exclude-libs hides all of the object.
bool is_excluded(const LinkContext& context, size_t object) {
  const InputFile& file = context.inputs.file_of(object);
  const fs::path name = fs::path(file.path).filename();
  const auto means_it = [&name](const std::string& given) {
    return is_one_of(given, {"ALL", name.native(), name.stem().native()});
  };
  return file.kind == InputKind::Archive && std::ranges::any_of(context.command.excluded_archives, means_it);
}

// An archive of -dc objects is most often a vendor's, which the library only uses.
bool may_offer(const LinkContext& context, const plan::Unit& unit) {
  const bool is_own_code = !unit.origin && !unit.is_finished && unit.build != plan::Build::DeviceRuntime;
  if (!is_own_code || !unit.is_linked) return false;
  const bool is_vendors = unit.build == plan::Build::ByHand && context.inputs.file_of(unit.object).is_searched();
  if (is_vendors && !lends_all(context)) return false;
  return !is_excluded(context, unit.object) && may_be_given_away(context, unit);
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

// Only the summary of the object's own code says what its file means and uses.
std::unordered_set<std::string_view> names_meant_for_others(const LinkContext& context, const plan::Unit& unit) {
  std::unordered_set<std::string_view> meant;
  const bool file_has_kernels = has_kernels(unit.own());
  for (const DeviceSymbol& symbol : unit.own().symbols) {
    if (!symbol.is_provided()) continue;
    if (is_variable_by_name(symbol) && (symbol.is_from_header || symbol.linkage == Linkage::Weak)) {
      if (is_shared_copy(unit, symbol) && has_identity(symbol)) meant.insert(symbol.name);
    } else if (lends_all(context) || is_meant_for_others(unit, symbol, file_has_kernels)) {
      meant.insert(symbol.name);
    }
  }
  return meant;
}

// What the library would offer if there were no version script.
std::map<plan::Place, const DeviceSymbol*> find_visible_symbols(LinkContext& context) {
  std::map<plan::Place, const DeviceSymbol*> found;
  for (size_t index = 0; index < context.units.size(); ++index) {
    plan::Unit& unit = context.units[index];
    if (!may_offer(context, unit)) continue;
    if (!unit.record && !unit.foreign) read_foreign(context, unit, ForeignIr::Skip);
    const std::unordered_set<std::string_view> meant = names_meant_for_others(context, unit);
    if (meant.empty()) continue;

    const std::unordered_set<std::string_view> visible = visible_definitions(context, unit.object);
    for (uint32_t number = 0; number < unit.best_known().symbols.size(); ++number) {
      const DeviceSymbol& symbol = unit.best_known().symbols[number];
      if (!symbol.is_provided() || !(meant.contains(symbol.name) || is_class_data(symbol.name))) continue;
      if (is_variable_by_name(symbol) || visible.contains(symbol.name)) found[{index, number}] = &symbol;
    }
  }
  return found;
}

}  // namespace

std::vector<plan::Place> find_offers(LinkContext& context) {
  const std::map<plan::Place, const DeviceSymbol*> symbols = find_visible_symbols(context);
  std::set<std::string> exported;
  for (const auto& [place, symbol] : symbols) exported.insert(symbol->name);
  apply_version_scripts(context, exported);

  bool shows_variables = context.command.version_scripts.empty();
  for (const auto& [place, symbol] : symbols)
    shows_variables |= symbol->kind == SymbolKind::Function && exported.contains(symbol->name);

  // A vtable is no reason to lend, but a borrower may need that of a class whose functions are lent.
  std::vector<plan::Place> offers;
  std::set<size_t> lenders;
  for (const auto& [place, symbol] : symbols) {
    if (!exported.contains(symbol->name) && !(shows_variables && is_variable_by_name(*symbol))) continue;
    offers.push_back(place);
    if (!is_class_data(symbol->name)) lenders.insert(place.unit);
  }
  std::erase_if(offers, [&lenders](plan::Place place) { return !lenders.contains(place.unit); });
  return offers;
}

bool is_shared_copy(const plan::Unit& unit, const DeviceSymbol& variable) {
  const bool is_table =
      variable.copy_use == CopyUse::Reads && !variable.is_blank && variable.bytes >= kLargeVariableBytes;
  if (is_table || is_toolkits_name(variable.name)) return false;
  return variable.is_provided() && variable.is_copy(unit.forbids_rdc_macro());
}

// Another library's code is given away already.
bool may_be_given_away(const LinkContext& context, const plan::Unit& unit) {
  const std::vector<Target> targets = unit.record ? unit.record->targets : codegen::targets_in(unit);
  return lends_all(context) || unit.origin || std::ranges::any_of(targets, &Target::is_ptx);
}

}  // namespace autordc
