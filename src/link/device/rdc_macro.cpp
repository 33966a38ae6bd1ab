#include "autordc/link/device/rdc_macro.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/macro_search.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/support/log.hpp"
#include "autordc/twin/recall.hpp"

namespace autordc {
namespace {

const HostSymbol* find_host(const std::vector<HostSymbol>& symbols, std::string_view name) {
  const auto found = std::ranges::find(symbols, name, &HostSymbol::name);
  return found == symbols.end() ? nullptr : &*found;
}

// A missing device symbol is mended if the file that needs it no longer does, or if an importer then provides it.
bool is_mended_by(MacroSearch& search, size_t unit, const plan::Need& need) {
  if (need.unit != unit && !search.is_importer(unit)) return false;
  const MacroObject& object = search.with_macro(unit);
  if (!object.bytes) return false;

  const std::optional<Linkage> linkage = object.linkage_of(need.symbol);
  if (need.unit != unit) return linkage == Linkage::Strong || linkage == Linkage::Weak;

  // Host code alone may name a device variable.
  const std::vector<HostSymbol> symbols = read_host_symbols(*object.bytes);
  const HostSymbol* shadow = find_host(symbols, need.symbol);
  return linkage != Linkage::Imported && (shadow == nullptr || shadow->defined);
}

void check_device_symbols(MacroSearch& search, size_t unit, const std::vector<plan::Need>& needs) {
  try {
    for (const plan::Need& need : needs) {
      if (is_mended_by(search, unit, need)) search.causes.emplace(unit, need.symbol);
    }
  } catch (const Error& error) {
    search.log_failure(unit, error);
  }
}

bool has_other_definer(const LinkContext& context, size_t object, std::string_view name) {
  return std::ranges::any_of(context.units, [&](const plan::Unit& unit) {
    if (unit.object == object || !context.selection->is_linked(unit.object)) return false;
    const HostSymbol* symbol = find_host(context.inputs.symbols(unit.object), name);
    return symbol != nullptr && symbol->defined && !symbol->weak;
  });
}

// The macro may also mend a host symbol that is undefined, or defined twice. Names that start with two underscores are
// the linker's or the toolkit's.
void check_host_symbols(MacroSearch& search, size_t unit) {
  const LinkContext& context = search.context;
  const std::optional<std::string>& bytes = search.with_macro(unit).bytes;
  if (!bytes) return;

  const size_t object = context.units[unit].object;
  const std::vector<HostSymbol>& own = context.inputs.symbols(object);
  const std::vector<HostSymbol> with_macro = read_host_symbols(*bytes);
  const bool sees_libraries = context.purpose == Purpose::Link;
  for (const auto& [name, user] : context.selection->undefined()) {
    if (starts_with_any(name, {"__", "_GLOBAL_"})) continue;
    const HostSymbol* symbol = find_host(with_macro, name);
    const bool is_now_defined = symbol != nullptr && symbol->defined;
    const bool is_no_longer_needed = symbol == nullptr && sees_libraries && find_host(own, name) != nullptr;
    if (is_now_defined || is_no_longer_needed) search.causes.emplace(unit, name);
  }

  for (const HostSymbol& symbol : own) {
    if (!symbol.defined || symbol.weak) continue;
    const HostSymbol* same = find_host(with_macro, symbol.name);
    const bool is_gone = same == nullptr || !same->defined;
    if (is_gone && has_other_definer(context, object, symbol.name)) search.causes.emplace(unit, symbol.name);
  }
}

bool replace_objects(MacroSearch& search) {
  LinkContext& context = search.context;
  for (const auto& [unit, symbol] : search.causes) {
    const std::string need = "needs __CUDACC_RDC__ for " + demangle(symbol);
    log("{}: it {}", context.units[unit].name, need);
    replace_object(context, unit, search.with_macro(unit).bytes.value(), need);
    context.units[unit].rdc_macro_cause = symbol;
  }
  return !search.causes.empty();
}

}  // namespace

std::optional<Linkage> MacroObject::linkage_of(std::string_view name) const {
  const auto found = std::ranges::find(summary.symbols, name, &DeviceSymbol::name);
  if (found == summary.symbols.end()) return std::nullopt;
  return found->linkage;
}

const MacroObject& MacroSearch::with_macro(size_t index) {
  if (const MacroObject* known = find_in(objects, index)) return *known;

  const plan::Unit& unit = context.units[index];
  const std::string_view carried = elf::File(context.inputs.bytes(unit.object)).contents(kRdcObjectSection);
  MacroObject made;
  if (!carried.empty()) {
    made.bytes = zstd_decompress(carried);
  } else if (!is_importer(index)) {
    const fs::path path = context.inputs.file_of(unit.object).path;
    made.bytes = recall_relocatable_object(context, *unit.record, path, RdcMacro::Defined);
  }

  if (made.bytes) {
    std::vector<Record> records = decode_records(elf::File(*made.bytes).contents(kRecordSection));
    if (records.size() != 1 || !records[0].relocatable || records[0].may_need_rdc_macro)
      throw FormatError("the object inside it is damaged");
    made.summary = std::move(records[0].summary);
  }
  return objects.emplace(index, std::move(made)).first->second;
}

void MacroSearch::log_failure(size_t unit, const Error& error) const {
  log("{}: cannot try it with __CUDACC_RDC__: {}", context.units[unit].name, error.what());
}

bool give_rdc_macro_where_needed(LinkContext& context) {
  std::vector<plan::Need> needs = context.plan.variables_defined_nowhere;
  for (const plan::Need& need : context.plan.unresolved) {
    if (context.is_truly_missing(need)) needs.push_back(need);
  }

  MacroSearch search{context};
  check_copies(search);
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (!search.may_need_macro(unit) || context.plan.modes[unit] == plan::Mode::Unlinked) continue;
    check_owned_elsewhere(search, unit);
    check_device_symbols(search, unit, needs);
    check_lent(search, unit);
    if (!search.causes.contains(unit)) check_unset(search, unit);
    if (search.is_importer(unit)) check_host_symbols(search, unit);
  }
  return replace_objects(search);
}

// Where that cannot be done, a borrower with a copy of its own is refused.
bool give_rdc_macro_for_lending(LinkContext& context) {
  MacroSearch search{context};
  for (const LentVariable& variable : context.lent.variables) {
    const size_t unit = variable.place.unit;
    try {
      if (search.may_need_macro(unit)) check_lent_variable(search, unit, context.symbol_at(variable.place));
    } catch (const Error& error) {
      search.log_failure(unit, error);
    }
  }
  return replace_objects(search);
}

}  // namespace autordc
