#include "autordc/link/device/macro_variables.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/refusals.hpp"
#include "autordc/plan/copies.hpp"
#include "autordc/plan/header_variables.hpp"
#include "autordc/support/log.hpp"
#include "autordc/twin/recall.hpp"

namespace autordc {
namespace {

// The external variable that has the same name in the source as the private one.
std::optional<std::string> exported_like(const Summary& summary, const std::string& source_name) {
  const std::string identifier = source_name.substr(source_name.rfind(':') + 1);
  for (const DeviceSymbol& symbol : summary.symbols) {
    if (symbol.kind == SymbolKind::Variable && symbol.is_provided() && contains(symbol.name, identifier) &&
        demangle(symbol.name) == source_name)
      return symbol.name;
  }
  return std::nullopt;
}

bool is_own_variable(const DeviceSymbol& symbol) {
  return symbol.registered && symbol.kind != SymbolKind::Kernel && symbol.linkage != Linkage::Imported;
}

// The variable that has this name in the source, whatever its linkage. Null if there is none.
const DeviceSymbol* variable_like(const Summary& summary, const std::string& source_name) {
  const std::string identifier = source_name.substr(source_name.rfind(':') + 1);
  const auto found = std::ranges::find_if(summary.symbols, [&](const DeviceSymbol& symbol) {
    return symbol.kind >= SymbolKind::Variable && contains(symbol.name, identifier) &&
           name_in_source(symbol.name) == source_name;
  });
  return found == summary.symbols.end() ? nullptr : &*found;
}

}  // namespace

// A lender's twin also shows what its lent functions use, in this link or from the shared library that it makes.
const Summary& MacroVariables::code_in_use(size_t unit) const {
  const auto is_its_own = [unit](const LentVariable& variable) { return variable.place.unit == unit; };
  const bool lends =
      context_.plan.modes[unit] >= plan::Mode::Lender || std::ranges::any_of(context_.lent.variables, is_its_own);
  return lends ? context_.units[unit].best_known() : context_.units[unit].own();
}

// The name alone proves nothing: the variable must become extern with the macro.
void MacroVariables::check_owned_elsewhere(size_t unit) {
  for (const DeviceSymbol& symbol : code_in_use(unit).symbols) {
    if (!is_own_variable(symbol) || symbol.is_unused()) continue;

    const std::string name = name_in_source(symbol.name);
    for (size_t owner = 0; owner < context_.units.size() && !causes_.contains(unit); ++owner) {
      try {
        if (owner != unit) check_owner(unit, owner, name, symbol.host_use == HostUse::None);
      } catch (const Error& error) {
        if (context_.purpose == Purpose::Explain) return;
        throw Error("{} may have a private copy of {}, which {} defines, for want of __CUDACC_RDC__\n{}",
                    context_.units[unit].name, name, context_.units[owner].name, error.what());
      }
    }
  }
}

// Gives `unit` the macro if the unit `index` owns its variable `name`. Plain nvcc can build a program of whole-program
// files, so such a file changes only for a -dc object that is linked, or for one in an archive if the file's host code
// leaves its own copy alone.
void MacroVariables::check_owner(size_t unit, size_t index, const std::string& name, bool is_left_alone) {
  plan::Unit& owner = context_.units[index];
  const bool is_by_hand = owner.build == plan::Build::ByHand || (owner.origin && owner.has_rdc_meaning());
  if (!objects_.is_importer(unit) && !(is_by_hand && (is_left_alone || context_.selection->is_linked(owner.object))))
    return;

  // Vendors' archives are large, so their device code is read only if a host symbol could be the variable's shadow.
  const std::string identifier = name.substr(name.rfind(':') + 1);
  const auto is_shadow = [&](const HostSymbol& symbol) { return symbol.defined && contains(symbol.name, identifier); };
  if (is_by_hand && !owner.record && !owner.foreign &&
      std::ranges::any_of(context_.inputs.symbols(owner.object), is_shadow))
    read_foreign(context_, owner, ForeignIr::Read);

  std::optional<std::string> exported = exported_like(owner.origin ? *owner.code() : owner.own(), name);
  const bool needs_macro_too = !exported && objects_.is_importer(index) && objects_.is_candidate(index);
  if (needs_macro_too) exported = exported_like(objects_.of(index).summary, name);
  if (!exported || (owner.origin && !owner.lends(*exported))) return;

  // An inline variable is one in all files too.
  const bool is_merged = is_by_hand && objects_.of(unit).has(*exported, {Linkage::Weak});
  if (!(is_merged || objects_.of(unit).imports(*exported)) || !is_external_in_twin(owner, name)) return;

  causes_.emplace(unit, *exported);
  if (needs_macro_too) causes_.emplace(index, *exported);
}

// Whole-program mode makes every variable static, so only a twin can tell which of them are provided.
bool MacroVariables::is_external_in_twin(plan::Unit& owner, const std::string& name) const {
  if (owner.code() == nullptr)
    owner.recalled_twin = recall_twin(context_, *owner.record, context_.inputs.file_of(owner.object).path);
  return owner.build != plan::Build::WholeProgram || exported_like(*owner.code(), name);
}

// The variable of that name in the unit's object with the macro. Null if it has none, or keeps it private.
const DeviceSymbol* MacroVariables::external_with_macro(size_t unit, const std::string& name) {
  const DeviceSymbol* variable = variable_like(objects_.of(unit).summary, name);
  return variable != nullptr && variable->linkage != Linkage::Private ? variable : nullptr;
}

void MacroVariables::check_lent(size_t lender) {
  const Summary* code = context_.units[lender].code();
  if (code == nullptr) return;

  // What the lender's lent functions and variables use.
  std::set<std::string_view> lent;
  for (const plan::Edge& edge : context_.plan.edges) {
    if (edge.provider == lender && edge.user != lender && edge.reason <= plan::Reason::Variable)
      lent.insert(edge.symbol);
  }
  std::vector<uint32_t> starts;
  for (uint32_t index = 0; index < code->symbols.size(); ++index) {
    if (lent.contains(code->symbols[index].name)) append(starts, code->symbols[index].uses);
  }

  for (const uint32_t index : reached_from(*code, starts)) {
    try {
      check_lent_variable(lender, code->symbols[index]);
    } catch (const Error& error) {
      if (context_.purpose == Purpose::Explain) return;
      throw Error(
          "other files' kernels would use the copy of {} that belongs to {}, for want of __CUDACC_RDC__\n"
          "{}",
          name_in_source(code->symbols[index].name), context_.units[lender].name, error.what());
    }
  }
}

void MacroVariables::check_lent_variable(size_t lender, const DeviceSymbol& symbol) {
  if (is_own_variable(symbol) && symbol.kind == SymbolKind::Variable && symbol.linkage != Linkage::Weak)
    share_with_macro(lender, name_in_source(symbol.name));
}

void MacroVariables::check_copies() {
  std::map<std::string, std::vector<plan::Copy>> copies;
  for (size_t unit = 0; unit < context_.units.size(); ++unit) {
    if (!objects_.is_candidate(unit) || context_.plan.modes[unit] == plan::Mode::Unlinked) continue;
    for (const DeviceSymbol& symbol : context_.units[unit].own().symbols) {
      if (is_own_variable(symbol) && symbol.linkage != Linkage::Weak && symbol.copy_use != CopyUse::None)
        copies[name_in_source(symbol.name)].push_back({unit, &symbol, false});
    }
  }

  for (const auto& [name, its_copies] : copies) {
    const size_t first = its_copies[0].unit;
    try {
      if (plan::must_be_one(its_copies)) share_with_macro(first, name);
    } catch (const Error& error) {
      if (context_.purpose == Purpose::Explain) return;
      throw Error("{} and {} may each have a copy of {}, for want of __CUDACC_RDC__\n{}", context_.units[first].name,
                  context_.units[its_copies[1].unit].name, name, error.what());
    }
  }
}

// All who use the variable get the macro, and so does a file that then defines it. If none does, rdc would not link.
void MacroVariables::share_with_macro(size_t user, const std::string& name) {
  if (!tried_.insert(name).second) return;

  std::vector<size_t> users;
  std::vector<size_t> others;
  for (size_t unit = 0; unit < context_.units.size(); ++unit) {
    const DeviceSymbol* own = objects_.is_candidate(unit) ? variable_like(code_in_use(unit), name) : nullptr;
    if (own == nullptr || !is_own_variable(*own)) continue;
    (own->is_unused() || context_.plan.modes[unit] == plan::Mode::Unlinked ? others : users).push_back(unit);
  }

  // A borrower has the other copies of what a shared library lends.
  const bool has_other_copies = users.size() + others.size() > 1 || !context_.lent.variables.empty();
  if (!has_other_copies || external_with_macro(user, name) == nullptr) {
    tried_.erase(name);
    return;
  }

  std::erase_if(users, [&](size_t unit) { return external_with_macro(unit, name) == nullptr; });

  // With the macro, the variable must have one strong definition, or only weak ones. A file that does not use it may be
  // the one that defines it.
  const auto with_linkage = [&](Linkage linkage) {
    return [&, linkage](size_t unit) {
      const DeviceSymbol* variable = external_with_macro(unit, name);
      return variable != nullptr && variable->linkage == linkage;
    };
  };

  const auto definers = std::ranges::count_if(users, with_linkage(Linkage::Strong));
  if (definers > 1) return;
  if (definers == 0 && std::ranges::none_of(users, with_linkage(Linkage::Weak))) {
    const auto definer = std::ranges::find_if(others, with_linkage(Linkage::Strong));
    if (definer == others.end()) return;
    users.push_back(*definer);
  }

  for (const size_t unit : users) causes_.emplace(unit, external_with_macro(unit, name)->name);
}

void MacroVariables::check_unset(size_t unit) {
  context_.units[unit].unset_variable.clear();
  for (const DeviceSymbol& symbol : code_in_use(unit).symbols) {
    const bool is_always_zero = symbol.is_blank && symbol.is_only_read() && symbol.host_use == HostUse::None;
    if (!is_own_variable(symbol) || !is_always_zero) continue;
    if (context_.plan.modes[unit] == plan::Mode::Lender && plan::follows_kernel(symbol, context_.units[unit])) continue;

    const std::string name = name_in_source(symbol.name);
    const DeviceSymbol* variable = nullptr;
    try {
      variable = external_with_macro(unit, name);
    } catch (const Error& error) {
      log("{}: cannot try it with __CUDACC_RDC__: {}", context_.units[unit].name, error.what());
      return;
    }
    if (variable == nullptr || variable->linkage != Linkage::Imported) continue;

    const std::optional<size_t> owner = find_finished_owner(context_, variable->name);
    if (owner && context_.purpose == Purpose::Link) {
      throw Error(
          "{} reads its own copy of {}, which nothing sets\n"
          "{} has the real one, but its device code is linked already\n"
          "fix: link that library's static form, compiled with -dc or by autordc",
          context_.units[unit].name, name, context_.object_name(*owner));
    }

    context_.units[unit].unset_variable = name;
  }
}

}  // namespace autordc
