// Finds the variables of which a file has a copy of its own only because it did not see __CUDACC_RDC__.
//
// A library's header may declare its state `extern` under that macro, and `static` without it:
//
//     state.h   static __constant__ State state;     (extern with the macro)
//     lib.o     built with -dc: defines the one `state`, and sets it
//     app.cu    built without the macro: its kernels read a static `state`, which stays zero
//
// Nothing is undefined, so the link would succeed and the program be wrong. Each check below starts from a variable
// that looks suspect, and then consults the object that the file gives with the macro.
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/macro_search.hpp"
#include "autordc/link/refusals.hpp"
#include "autordc/plan/copies.hpp"
#include "autordc/plan/header_variables.hpp"
#include "autordc/twin/recall.hpp"

namespace autordc {
namespace {

std::string without_scope(const std::string& name) { return name.substr(name.rfind(':') + 1); }

// The external variable that has the same name in the source as the private one.
std::optional<std::string> external_like(const Summary& summary, const std::string& source_name) {
  const std::string identifier = without_scope(source_name);
  for (const DeviceSymbol& symbol : summary.symbols) {
    if (symbol.kind != SymbolKind::Variable || !symbol.is_provided()) continue;
    if (contains(symbol.name, identifier) && demangle(symbol.name) == source_name) return symbol.name;
  }
  return std::nullopt;
}

// The variable that has this name in the source, whatever its linkage. Null if there is none.
const DeviceSymbol* variable_like(const Summary& summary, const std::string& source_name) {
  const std::string identifier = without_scope(source_name);
  for (const DeviceSymbol& symbol : summary.symbols) {
    if (!symbol.is_code() && contains(symbol.name, identifier) && name_in_source(symbol.name) == source_name)
      return &symbol;
  }
  return nullptr;
}

// The variable of that name in the unit's object with the macro. Null if it has none, or keeps it private.
const DeviceSymbol* external_with_macro(MacroSearch& search, size_t unit, const std::string& name) {
  const DeviceSymbol* variable = variable_like(search.with_macro(unit).summary, name);
  return variable != nullptr && variable->linkage != Linkage::Private ? variable : nullptr;
}

bool is_own_variable(const DeviceSymbol& symbol) {
  return symbol.registered && symbol.kind != SymbolKind::Kernel && symbol.is_defined();
}

// A lender's twin also shows what its lent functions use, in this link or from the shared library that it makes.
const Summary& code_in_use(const LinkContext& context, size_t unit) {
  const auto is_its_own = [unit](const LentVariable& variable) { return variable.place.unit == unit; };
  const bool lends =
      context.plan.modes[unit] >= plan::Mode::Lender || std::ranges::any_of(context.lent.variables, is_its_own);
  return lends ? context.units[unit].best_known() : context.units[unit].own();
}

// Vendors' archives are large, so their device code is read only if a host symbol could be the variable's shadow.
void read_if_it_may_own(const LinkContext& context, plan::Unit& owner, const std::string& name) {
  if (owner.record || owner.foreign) return;
  const std::string identifier = without_scope(name);
  const auto is_shadow = [&](const HostSymbol& symbol) { return symbol.defined && contains(symbol.name, identifier); };
  if (std::ranges::any_of(context.inputs.symbols(owner.object), is_shadow))
    read_foreign(context, owner, ForeignIr::Read);
}

// Gives `unit` the macro if the unit `index` owns its variable `name`. Plain nvcc can build a program of whole-program
// files, so such a file changes only for a -dc object that is linked, or for one in an archive if the file's host code
// leaves its own copy alone.
void check_owner(MacroSearch& search, size_t unit, size_t index, const std::string& name, bool is_left_alone) {
  LinkContext& context = search.context;
  plan::Unit& owner = context.units[index];
  const bool is_by_hand = owner.build == plan::Build::ByHand || (owner.origin && owner.has_rdc_meaning());
  const bool changes_any_file = is_by_hand && (is_left_alone || context.selection->is_linked(owner.object));
  if (!changes_any_file && !search.is_importer(unit)) return;
  if (is_by_hand) read_if_it_may_own(context, owner, name);

  std::optional<std::string> external = external_like(owner.origin ? *owner.code() : owner.own(), name);
  const bool needs_macro_too = !external && search.is_importer(index) && search.may_need_macro(index);
  if (needs_macro_too) external = external_like(search.with_macro(index).summary, name);
  if (!external || (owner.origin && !owner.lends(*external))) return;

  // An inline variable is one in all files too.
  const std::optional<Linkage> linkage = search.with_macro(unit).linkage_of(*external);
  const bool is_merged = is_by_hand && linkage == Linkage::Weak;
  if (!is_merged && linkage != Linkage::Imported) return;

  // Whole-program mode makes every variable static, so only a twin can tell which of them are provided.
  if (owner.code() == nullptr)
    owner.recalled_twin = recall_twin(context, *owner.record, context.inputs.file_of(owner.object).path);
  if (owner.build == plan::Build::WholeProgram && !external_like(*owner.code(), name)) return;

  search.causes.emplace(unit, *external);
  if (needs_macro_too) search.causes.emplace(index, *external);
}

// All who use the variable get the macro, and so does a file that then defines it. If none does, rdc would not link.
void share_with_macro(MacroSearch& search, size_t user, const std::string& name) {
  const LinkContext& context = search.context;
  if (!search.settled_variables.insert(name).second) return;

  std::vector<size_t> users;
  std::vector<size_t> others;
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (!search.may_need_macro(unit)) continue;
    const DeviceSymbol* own = variable_like(code_in_use(context, unit), name);
    if (own == nullptr || !is_own_variable(*own)) continue;
    if (own->is_unused() || context.plan.modes[unit] == plan::Mode::Unlinked) {
      others.push_back(unit);
    } else {
      users.push_back(unit);
    }
  }

  // A borrower has the other copies of what a shared library lends.
  const bool has_other_copies = users.size() + others.size() > 1 || !context.lent.variables.empty();
  if (!has_other_copies || external_with_macro(search, user, name) == nullptr) {
    search.settled_variables.erase(name);
    return;
  }

  const auto linkage_in = [&](size_t unit) {
    const DeviceSymbol* variable = external_with_macro(search, unit, name);
    return variable != nullptr ? variable->linkage : Linkage::Private;
  };
  std::erase_if(users, [&](size_t unit) { return linkage_in(unit) == Linkage::Private; });

  // With the macro, the variable must have one strong definition, or only weak ones. A file that does not use it may be
  // the one that defines it.
  const auto definers = std::ranges::count(users, Linkage::Strong, linkage_in);
  if (definers > 1) return;
  if (definers == 0 && std::ranges::count(users, Linkage::Weak, linkage_in) == 0) {
    const auto definer = std::ranges::find(others, Linkage::Strong, linkage_in);
    if (definer == others.end()) return;
    users.push_back(*definer);
  }

  for (const size_t unit : users) search.causes.emplace(unit, external_with_macro(search, unit, name)->name);
}

}  // namespace

// For the copies that must be one, by the rule of plan/copies.hpp.
void check_copies(MacroSearch& search) {
  const LinkContext& context = search.context;
  std::map<std::string, std::vector<plan::Copy>> copies;
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (!search.may_need_macro(unit) || context.plan.modes[unit] == plan::Mode::Unlinked) continue;
    for (const DeviceSymbol& symbol : context.units[unit].own().symbols) {
      if (is_own_variable(symbol) && symbol.linkage != Linkage::Weak && symbol.copy_use != CopyUse::None)
        copies[name_in_source(symbol.name)].push_back({unit, &symbol, false});
    }
  }

  for (const auto& [name, its_copies] : copies) {
    const size_t first = its_copies[0].unit;
    try {
      if (plan::must_be_one(its_copies)) share_with_macro(search, first, name);
    } catch (const Error& error) {
      if (context.purpose == Purpose::Explain) return;
      throw Error("{} and {} may each have a copy of {}, for want of __CUDACC_RDC__\n{}", context.units[first].name,
                  context.units[its_copies[1].unit].name, name, error.what());
    }
  }
}

// For a variable that another object really owns. The name alone proves nothing: it must become extern with the macro.
void check_owned_elsewhere(MacroSearch& search, size_t unit) {
  const LinkContext& context = search.context;
  for (const DeviceSymbol& symbol : code_in_use(context, unit).symbols) {
    if (!is_own_variable(symbol) || symbol.is_unused()) continue;

    const std::string name = name_in_source(symbol.name);
    for (size_t owner = 0; owner < context.units.size() && !search.causes.contains(unit); ++owner) {
      try {
        if (owner != unit) check_owner(search, unit, owner, name, symbol.host_use == HostUse::None);
      } catch (const Error& error) {
        if (context.purpose == Purpose::Explain) return;
        throw Error("{} may have a private copy of {}, which {} defines, for want of __CUDACC_RDC__\n{}",
                    context.units[unit].name, name, context.units[owner].name, error.what());
      }
    }
  }
}

// For a variable that a lent function uses. A header that gives each file a copy counts on a kernel seeing only its own
// file's, and lending breaks that.
void check_lent(MacroSearch& search, size_t lender) {
  const LinkContext& context = search.context;
  const Summary* code = context.units[lender].code();
  if (code == nullptr) return;

  std::set<std::string_view> lent;
  for (const plan::Edge& edge : context.plan.edges) {
    if (edge.provider == lender && edge.user != lender && edge.reason <= plan::Reason::Variable)
      lent.insert(edge.symbol);
  }
  std::vector<uint32_t> used;
  for (const DeviceSymbol& symbol : code->symbols) {
    if (lent.contains(symbol.name)) append(used, symbol.uses);
  }

  for (const uint32_t index : reached_from(*code, used)) {
    try {
      check_lent_variable(search, lender, code->symbols[index]);
    } catch (const Error& error) {
      if (context.purpose == Purpose::Explain) return;
      throw Error("other files' kernels would use the copy of {} that belongs to {}, for want of __CUDACC_RDC__\n{}",
                  name_in_source(code->symbols[index].name), context.units[lender].name, error.what());
    }
  }
}

void check_lent_variable(MacroSearch& search, size_t lender, const DeviceSymbol& symbol) {
  if (is_own_variable(symbol) && symbol.kind == SymbolKind::Variable && symbol.linkage != Linkage::Weak)
    share_with_macro(search, lender, name_in_source(symbol.name));
}

// For a variable that nothing sets, once all that could own it have had their turn. If it would be extern with the
// macro, it is either in a library whose device code is linked already, which is an error, or its owner is missing from
// the link, which is noted for a warning.
void check_unset(MacroSearch& search, size_t index) {
  LinkContext& context = search.context;
  plan::Unit& unit = context.units[index];
  unit.unset_variable.clear();
  for (const DeviceSymbol& symbol : code_in_use(context, index).symbols) {
    const bool is_always_zero = symbol.is_blank && symbol.is_only_read() && symbol.host_use == HostUse::None;
    if (!is_own_variable(symbol) || !is_always_zero) continue;
    if (context.plan.modes[index] == plan::Mode::Lender && plan::follows_kernel(symbol, unit)) continue;

    const std::string name = name_in_source(symbol.name);
    const DeviceSymbol* variable = nullptr;
    try {
      variable = external_with_macro(search, index, name);
    } catch (const Error& error) {
      return search.log_failure(index, error);
    }
    if (variable == nullptr || variable->is_defined()) continue;

    const std::optional<size_t> owner = find_finished_owner(context, variable->name);
    if (owner && context.purpose == Purpose::Link) {
      throw Error(
          "{} reads its own copy of {}, which nothing sets\n"
          "{} has the real one, but its device code is linked already\n"
          "fix: link that library's static form, compiled with -dc or by autordc",
          unit.name, name, context.object_name(*owner));
    }
    unit.unset_variable = name;
  }
}

}  // namespace autordc
