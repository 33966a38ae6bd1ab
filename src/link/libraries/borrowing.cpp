#include "autordc/link/libraries/borrowing.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/serialize.hpp"

namespace autordc {
namespace {

using NewNames = std::map<std::string, std::string>;

using plan::Place;

// Gives the unit the names that its library stored, and then `changes`.
void set_names(plan::Unit& unit, const LentFile& file, const NewNames& changes) {
  std::map<std::string_view, std::string_view> names_in_code;
  unit.own_names.clear();
  for (const ChangedName& name : file.changed_names) {
    unit.own_names[name.in_code] = name.in_module;
    names_in_code[name.in_module] = name.in_code;
  }

  const std::vector<DeviceSymbol>& stored = file.record.twin->summary.symbols;
  for (size_t index = 0; index < stored.size(); ++index) {
    const std::string& name = stored[index].name;
    const std::string* changed = find_in(changes, name);
    unit.record->twin->summary.symbols[index].name = changed != nullptr ? *changed : name;
    if (changed == nullptr) continue;

    const std::string_view in_code = names_in_code.try_emplace(name, name).first->second;
    unit.own_names[std::string(in_code)] = *changed;
  }
}

// A library that passes a file on has only the copies that it needs of it.
void add_missing_copies(const Summary& stored, Summary& known) {
  std::unordered_set<std::string> names;
  for (const DeviceSymbol& copy : known.symbols) names.insert(copy.name);
  std::ranges::copy_if(stored.symbols, std::back_inserter(known.symbols),
                       [&names](const DeviceSymbol& copy) { return !names.contains(copy.name); });
}

size_t add_library_unit(LinkContext& context, size_t object, const LentFile& file) {
  const std::string identity = digest_of(serialize(file), file.record.twin->digest);
  const auto [known, is_new] = context.library_units.try_emplace(identity, context.units.size());
  if (!is_new) {
    add_missing_copies(file.record.summary, context.units[known->second].record->summary);
    return known->second;
  }

  plan::Unit& unit = context.units.emplace_back();
  unit.object = object;
  unit.name = fmt::format("{} ({})", context.inputs.name(object), file.record.source);
  unit.record = file.record;
  unit.origin = plan::Origin{file.library, file.numbers_functions, file.may_need_rdc_macro};
  unit.options = file.record.options;
  unit.targets = file.record.targets;
  return known->second;
}

void add_library(LinkContext& context, size_t object, Lending lending) {
  Library& library = context.libraries.emplace_back(Library{object, std::move(lending)});
  for (const LentFile& file : library.lending.files) library.units.push_back(add_library_unit(context, object, file));
  if (library.units.empty()) return;
  append(context.units[library.units[0]].origin->pointers, library.lending.pointers);

  for (const LentSymbol& symbol : library.lending.symbols) {
    plan::Unit& unit = context.units[library.units[symbol.file]];
    if (symbol.symbol >= unit.code()->symbols.size()) continue;
    LentSymbol& known = unit.origin->lent.try_emplace(symbol.symbol, symbol).first->second;
    if (symbol.is_exported && !known.is_exported) known = symbol;
    if (symbol.prototype) unit.pointer_targets[symbol.symbol] = *symbol.prototype;
  }
}

// Who else in the link has the names that the libraries' files define.
struct NamesInLink {
  std::unordered_set<std::string_view> defined;          // By the link's own files.
  std::unordered_set<std::string_view> wanted;           // Imported, or defined by a member that may yet be taken.
  std::unordered_map<std::string_view, size_t> keepers;  // The library's unit that keeps each.
};

NamesInLink names_in_link(const LinkContext& context) {
  NamesInLink names;
  for (const plan::Unit& unit : context.units) {
    if (unit.origin) continue;
    // A record lists an extern __shared__ variable as a private literal.
    for (const DeviceSymbol& symbol : unit.best_known().symbols) {
      if (symbol.linkage == Linkage::Private && symbol.kind != SymbolKind::Literal) continue;
      auto& list = symbol.is_provided() && unit.is_linked ? names.defined : names.wanted;
      list.insert(symbol.name);
    }
  }

  for (const Library& library : context.libraries) {
    for (const LentSymbol& lent : library.lending.symbols) {
      if (lent.is_exported)
        names.keepers.try_emplace(stored_symbol(library.lending, lent).name, library.units[lent.file]);
    }
  }
  return names;
}

// A weak definition, or a header's variable, is meant to meet its namesakes.
bool must_give_way(const DeviceSymbol& symbol, size_t unit, const std::set<size_t>& library_units, NamesInLink& names) {
  const bool is_defined = names.defined.contains(symbol.name);
  const bool is_hidden_from_user = names.wanted.contains(symbol.name) && !names.keepers.contains(symbol.name);
  if (symbol.linkage == Linkage::Weak || symbol.is_from_header) return is_hidden_from_user && !is_defined;
  if (is_hidden_from_user || is_defined) return true;
  const size_t keeper = names.keepers.try_emplace(symbol.name, unit).first->second;
  return !library_units.contains(keeper);
}

// Libraries must be asked for in their order.
NewNames changes_in(const Library& library, NamesInLink& names) {
  const std::set<size_t> units(library.units.begin(), library.units.end());
  NewNames changes;
  for (size_t index = 0; index < library.units.size(); ++index) {
    const LentFile& file = library.lending.files[index];
    const size_t number = std::stoul(digest_of(file.library, file.record.twin->digest).substr(0, 8), nullptr, 16);
    for (const DeviceSymbol& symbol : file.record.twin->summary.symbols) {
      if (symbol.is_provided() && must_give_way(symbol, library.units[index], units, names))
        changes.try_emplace(symbol.name, own_name(symbol.name, number));
    }
  }
  return changes;
}

bool calls_symbol_function(LinkInputs& inputs, size_t object) {
  return std::ranges::any_of(inputs.symbols(object), is_symbol_function, &HostSymbol::name);
}

// Before CUDA 13 a library may export its own shadow, but only its own runtime knows that one.
bool lacks_shadow(const LinkContext& context, Place variable) {
  const std::optional<size_t> definer = context.selection->definer(context.symbol_at(variable).name);
  if (!definer) return true;
  const bool is_in_library = context.inputs.file_of(*definer).kind == InputKind::SharedLibrary;
  return is_in_library && lent_symbol(context, variable)->has_exported_shadow;
}

std::vector<Place> find_wanted_shadows(const LinkContext& context) {
  std::map<std::string_view, Place> offered;
  for (const Place place : exported_variables(context)) offered.try_emplace(context.symbol_at(place).name, place);

  LinkInputs& inputs = context.inputs;
  std::vector<Place> wanted;
  for (size_t object = 0; !offered.empty() && object < inputs.objects().size(); ++object) {
    if (!context.selection->is_linked(object) || inputs.file_of(object).kind == InputKind::SharedLibrary) continue;
    if (!inputs.objects()[object].has_device_code && !calls_symbol_function(inputs, object)) continue;

    for (const HostSymbol& symbol : inputs.symbols(object)) {
      if (symbol.defined) continue;
      const auto variable = offered.extract(symbol.name);
      if (variable && lacks_shadow(context, variable.mapped())) wanted.push_back(variable.mapped());
    }
  }
  return wanted;
}

}  // namespace

bool may_name_lent_variables(LinkInputs& inputs) {
  const auto lends = [&inputs](const InputFile& file) {
    return file.kind == InputKind::SharedLibrary &&
           !elf::File(inputs.objects()[file.first_object].bytes).contents(kLendingSection).empty();
  };
  const auto takes_symbols = [&inputs](const InputFile& file) {
    return file.kind == InputKind::Object && file.object_count == 1 && calls_symbol_function(inputs, file.first_object);
  };
  return std::ranges::any_of(inputs.files(), lends) && std::ranges::any_of(inputs.files(), takes_symbols);
}

// The link may need nothing of it, and so goes on.
void read_library(LinkContext& context, size_t object) {
  try {
    const std::string_view section = elf::File(context.inputs.objects()[object].bytes).contents(kLendingSection);
    if (!section.empty()) add_library(context, object, decode_lending(section));
  } catch (const FormatError& error) {
    say(Severity::Warning,
        fmt::format("cannot borrow device code from {}: {}\nfix: link that library again, with this autordc",
                    context.inputs.name(object), error.what()));
  }
}

void keep_library_names_apart(LinkContext& context) {
  if (context.libraries.empty()) return;
  NamesInLink names = names_in_link(context);
  std::set<size_t> named;  // A file that two libraries pass on gets the first one's names.
  for (const Library& library : context.libraries) {
    const NewNames changes = changes_in(library, names);
    for (size_t index = 0; index < library.units.size(); ++index) {
      const size_t unit = library.units[index];
      if (named.insert(unit).second) set_names(context.units[unit], library.lending.files[index], changes);
    }
  }
}

const LentSymbol* lent_symbol(const LinkContext& context, Place place) {
  const std::optional<plan::Origin>& origin = context.units[place.unit].origin;
  return origin ? find_in(origin->lent, place.symbol) : nullptr;
}

const DeviceSymbol& stored_symbol(const Lending& lending, const LentSymbol& lent) {
  return lending.files[lent.file].record.twin->summary.symbols[lent.symbol];
}

std::string name_as_written(std::string_view name) { return name_in_source(name_before_link(name)); }

std::vector<Place> exported_variables(const LinkContext& context) {
  std::vector<Place> places;
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (!context.units[unit].origin) continue;
    for (const auto& [symbol, lent] : context.units[unit].origin->lent) {
      if (lent.is_exported && context.units[unit].is_library_variable(symbol)) places.push_back({unit, symbol});
    }
  }
  return places;
}

Borrowed find_borrowed(const LinkContext& context) {
  const std::vector<Place> wanted_shadows = find_wanted_shadows(context);
  std::vector<Place> places = wanted_shadows;
  std::map<size_t, std::set<std::string_view>> imported;
  for (const plan::Edge& edge : context.plan.edges) {
    const std::optional<plan::Origin>& provider = context.units[edge.provider].origin;
    if (provider && edge.reason <= plan::Reason::Variable) imported[edge.provider].insert(edge.symbol);
  }

  // What a library's own files import from each other needs no stamp, unless others may import it too.
  for (const auto& [unit, names] : imported) {
    for (const auto& [symbol, lent] : context.units[unit].origin->lent) {
      if (lent.is_exported && names.contains(context.symbol_at({unit, symbol}).name)) places.push_back({unit, symbol});
    }
  }

  for (const Place target : context.plan.pointer_targets) {
    if (context.units[target.unit].origin) places.push_back(target);
  }
  for (const plan::DeviceModule& module : context.modules) {
    for (const plan::BorrowedVariable& variable : module.borrowed) places.push_back(variable.place);
  }
  sort_unique(places);
  return {places, wanted_shadows};
}

}  // namespace autordc
