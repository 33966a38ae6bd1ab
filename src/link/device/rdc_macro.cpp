#include "autordc/link/device/rdc_macro.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/macro_variables.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

const HostSymbol* find_host(const std::vector<HostSymbol>& symbols, std::string_view name) {
  const auto found = std::ranges::find(symbols, name, &HostSymbol::name);
  return found == symbols.end() ? nullptr : &*found;
}

// Host code alone may name a device variable.
bool asks_for(const MacroObject& object, std::string_view name) {
  const std::vector<HostSymbol> symbols = read_host_symbols(object.bytes.value());
  const HostSymbol* shadow = find_host(symbols, name);
  return object.imports(name) || (shadow != nullptr && !shadow->defined);
}

// Finds the units whose object with the macro would mend something in this link.
class Chooser {
 public:
  Chooser(LinkContext& context, MacroObjects& objects) : context_(context), objects_(objects) {}

  MacroCauses run() {
    MacroVariables variables(context_, objects_, causes_);
    variables.check_copies();
    for (size_t unit = 0; unit < context_.units.size(); ++unit) {
      if (!objects_.is_candidate(unit) || context_.plan.modes[unit] == plan::Mode::Unlinked) continue;
      variables.check_owned_elsewhere(unit);
      check_device_symbols(unit);
      variables.check_lent(unit);
      if (!causes_.contains(unit)) variables.check_unset(unit);
      if (objects_.is_importer(unit)) check_host_symbols(unit);
    }
    return std::move(causes_);
  }

 private:
  // A missing device symbol is mended if the file that needs it no longer does, or if an importer then provides it.
  void check_device_symbols(size_t unit) {
    std::vector<plan::Need> needs = context_.plan.variables_defined_nowhere;
    std::ranges::copy_if(context_.plan.unresolved, std::back_inserter(needs),
                         [this](const plan::Need& need) { return context_.is_truly_missing(need); });

    try {
      for (const plan::Need& need : needs) {
        if ((need.unit != unit && !objects_.is_importer(unit)) || !objects_.of(unit).bytes) continue;
        const bool is_mended =
            need.unit == unit ? !asks_for(objects_.of(unit), need.symbol) : objects_.of(unit).provides(need.symbol);
        if (is_mended) causes_.emplace(unit, need.symbol);
      }
    } catch (const Error& error) {
      log("{}: cannot try it with __CUDACC_RDC__: {}", context_.units[unit].name, error.what());
    }
  }

  // The macro may also mend a host symbol that is undefined, or defined twice. Names that start with two underscores
  // are the linker's or the toolkit's.
  void check_host_symbols(size_t unit) {
    if (!objects_.of(unit).bytes) return;

    const size_t object = context_.units[unit].object;
    const std::vector<HostSymbol>& own = context_.inputs.symbols(object);
    const std::vector<HostSymbol> with_macro = read_host_symbols(*objects_.of(unit).bytes);

    const bool sees_libraries = context_.purpose == Purpose::Link;
    for (const auto& [name, user] : context_.selection->undefined()) {
      const HostSymbol* symbol = find_host(with_macro, name);
      const bool is_mended = symbol != nullptr ? symbol->defined : sees_libraries && find_host(own, name) != nullptr;
      if (is_mended && !starts_with_any(name, {"__", "_GLOBAL_"})) causes_.emplace(unit, name);
    }

    for (const HostSymbol& symbol : own) {
      const HostSymbol* same = find_host(with_macro, symbol.name);
      if (symbol.defined && !symbol.weak && (same == nullptr || !same->defined) &&
          has_other_definer(object, symbol.name))
        causes_.emplace(unit, symbol.name);
    }
  }

  bool has_other_definer(size_t object, std::string_view name) {
    return std::ranges::any_of(context_.units, [&](const plan::Unit& unit) {
      if (unit.object == object || !context_.selection->is_linked(unit.object)) return false;
      const HostSymbol* symbol = find_host(context_.inputs.symbols(unit.object), name);
      return symbol != nullptr && symbol->defined && !symbol->weak;
    });
  }

  LinkContext& context_;
  MacroObjects& objects_;
  MacroCauses causes_;
};

bool replace_objects(LinkContext& context, MacroObjects& objects, const MacroCauses& causes) {
  for (const auto& [unit, symbol] : causes) {
    log("{}: it needs __CUDACC_RDC__ for {}", context.units[unit].name, demangle(symbol));
    replace_object(context, unit, objects.of(unit).bytes.value(), "needs __CUDACC_RDC__ for " + demangle(symbol));
    context.units[unit].rdc_macro_cause = symbol;
  }
  return !causes.empty();
}

}  // namespace

bool give_rdc_macro_where_needed(LinkContext& context) {
  MacroObjects objects(context);
  return replace_objects(context, objects, Chooser(context, objects).run());
}

// Where that cannot be done, a borrower with a copy of its own is refused.
bool give_rdc_macro_for_lending(LinkContext& context) {
  MacroObjects objects(context);
  MacroCauses causes;
  MacroVariables variables(context, objects, causes);
  for (const LentVariable& variable : context.lent.variables) {
    const plan::Unit& unit = context.units[variable.place.unit];
    if (!objects.is_candidate(variable.place.unit)) continue;
    try {
      variables.check_lent_variable(variable.place.unit, context.symbol_at(variable.place));
    } catch (const Error& error) {
      log("{}: cannot try it with __CUDACC_RDC__: {}", unit.name, error.what());
    }
  }
  return replace_objects(context, objects, causes);
}

}  // namespace autordc
