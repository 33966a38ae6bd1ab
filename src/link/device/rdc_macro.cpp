#include "autordc/link/device/rdc_macro.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/plan/header_variables.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/symbol_names.hpp"
#include "autordc/twin/recall.hpp"

namespace autordc {
namespace {

const HostSymbol* find_host(const std::vector<HostSymbol>& symbols, std::string_view name) {
  const auto found = std::ranges::find(symbols, name, &HostSymbol::name);
  return found == symbols.end() ? nullptr : &*found;
}

// A file's object with the macro.
struct Other {
  std::string bytes{};  // Empty if there is none.
  Module module{};

  [[nodiscard]] bool has(std::string_view name, std::initializer_list<Linkage> linkages) const {
    const auto found = std::ranges::find(module.symbols, name, &DeviceSymbol::name);
    return found != module.symbols.end() && autordc::has(linkages, found->linkage);
  }
  [[nodiscard]] bool imports(std::string_view name) const { return has(name, {Linkage::Imported}); }
  [[nodiscard]] bool provides(std::string_view name) const { return has(name, {Linkage::Strong, Linkage::Weak}); }

  // Host code alone may name a device variable.
  [[nodiscard]] bool asks_for(std::string_view name) const {
    const std::vector<HostSymbol> symbols = read_host_symbols(bytes);
    const HostSymbol* shadow = find_host(symbols, name);
    return imports(name) || (shadow != nullptr && !shadow->defined);
  }
};

// The external variable that has the same name in the source as the private one.
std::optional<std::string> exported_like(const Module& module, const std::string& source_name) {
  const std::string identifier = source_name.substr(source_name.rfind(':') + 1);
  for (const DeviceSymbol& symbol : module.symbols) {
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
const DeviceSymbol* variable_like(const Module& module, const std::string& source_name) {
  const std::string identifier = source_name.substr(source_name.rfind(':') + 1);
  const auto found = std::ranges::find_if(module.symbols, [&](const DeviceSymbol& symbol) {
    return symbol.kind >= SymbolKind::Variable && contains(symbol.name, identifier) &&
           name_in_source(symbol.name) == source_name;
  });
  return found == module.symbols.end() ? nullptr : &*found;
}

// A host variable may have a device variable's name.
bool loads_variable(std::string_view object, const std::string& name) {
  if (!elf::is_elf(object)) return false;
  return std::ranges::any_of(fatbin::split_section(elf::File(object).contents(fatbin::kLoadedSection)),
                             [&name](auto bytes) {
                               const std::vector<fatbin::Image> images = fatbin::images(bytes);
                               return !images.empty() && count_word(images[0].contents(), name) > 0;
                             });
}

class Chooser {
 public:
  explicit Chooser(LinkContext& context) : context_(context) {}

  // The symbol for which each unit needs the macro.
  std::map<size_t, std::string> run() {
    for (size_t unit = 0; unit < context_.units.size(); ++unit) {
      if (!is_candidate(unit) || context_.plan.modes[unit] == plan::Mode::Unlinked) continue;
      check_variables(unit);
      check_device_symbols(unit);
      check_lent_variables(unit);
      if (!causes_.contains(unit)) check_unset_variables(unit);
      if (is_importer(unit)) check_host_symbols(unit);
    }
    return std::move(causes_);
  }

  const Other& other(size_t index) {
    if (others_.contains(index)) return others_.at(index);
    const DeviceUnit& unit = context_.units[index];
    const std::string_view carried =
        elf::File(context_.inputs.objects()[unit.object].bytes).contents(kRdcObjectSection);
    Other made;
    if (!carried.empty()) {
      made.bytes = zstd_decompress(carried);
    } else if (!is_importer(index)) {
      made.bytes =
          recall_relocatable_object(*unit.record, context_.inputs.file_of(unit.object).path, RdcMacro::Defined);
    }
    if (!made.bytes.empty()) {
      std::vector<Record> records = decode_records(elf::File(made.bytes).contents(kRecordSection));
      if (records.size() != 1 || !records[0].relocatable || records[0].may_need_rdc_macro)
        throw FormatError("the object inside it is damaged");
      made.module = std::move(records[0].module);
    }
    return others_[index] = std::move(made);
  }

 private:
  [[nodiscard]] bool is_candidate(size_t unit) const {
    return context_.units[unit].record && context_.units[unit].record->may_need_rdc_macro;
  }
  [[nodiscard]] bool is_importer(size_t unit) const { return context_.units[unit].build == plan::Build::Relocatable; }

  // A lender's twin also shows what its lent functions use.
  [[nodiscard]] const Module& code_in_use(size_t unit) const {
    return context_.plan.modes[unit] >= plan::Mode::Lender ? context_.units[unit].best_known()
                                                           : context_.units[unit].own();
  }

  // The name alone proves nothing: the variable must become extern with the macro.
  void check_variables(size_t unit) {
    for (const DeviceSymbol& symbol : code_in_use(unit).symbols) {
      if (!is_own_variable(symbol) || symbol.is_unused()) continue;
      const std::string name = name_in_source(symbol.name);
      for (size_t owner = 0; owner < context_.units.size() && !causes_.contains(unit); ++owner) {
        try {
          if (owner != unit) check_owner(unit, owner, name, symbol.host_use == HostUse::None);
        } catch (const Error& error) {
          if (context_.purpose == Purpose::Explain) return;
          throw Error(context_.unit_name(unit), " may have a private copy of ", name, ", which ",
                      context_.unit_name(owner), " defines, for want of __CUDACC_RDC__\n", error.what());
        }
      }
    }
  }

  // nvcc builds a program of whole-program files, so one of those changes only for a -dc object that is linked, or for
  // one in an archive if its host code leaves its own copy alone.
  void check_owner(size_t unit, size_t index, const std::string& name, bool is_left_alone) {
    DeviceUnit& owner = context_.units[index];
    const bool is_by_hand = owner.build == plan::Build::ByHand;
    if (!is_importer(unit) && !(is_by_hand && (is_left_alone || context_.selection->is_linked(owner.object)))) return;

    // Vendors' archives are large, and a variable's shadow has its name.
    const std::string identifier = name.substr(name.rfind(':') + 1);
    const auto is_shadow = [&](const HostSymbol& symbol) {
      return symbol.defined && contains(symbol.name, identifier);
    };
    if (is_by_hand && !owner.foreign && std::ranges::any_of(context_.inputs.symbols(owner.object), is_shadow))
      owner.read_foreign(true);

    std::optional<std::string> exported = exported_like(owner.own(), name);
    const bool needs_macro_too = !exported && is_importer(index) && is_candidate(index);
    if (needs_macro_too) exported = exported_like(other(index).module, name);
    if (!exported) return;

    // An inline variable is one in all files too.
    const bool is_merged = is_by_hand && other(unit).has(*exported, {Linkage::Weak});
    if (!(is_merged || other(unit).imports(*exported)) || !is_external_in_twin(owner, name)) return;

    causes_.emplace(unit, *exported);
    if (needs_macro_too) causes_.emplace(index, *exported);
  }

  // Whole-program mode makes every variable static, so only a twin can tell which of them are provided.
  bool is_external_in_twin(DeviceUnit& owner, const std::string& name) const {
    if (owner.code() == nullptr)
      owner.recalled_twin = recall_twin(*owner.record, context_.inputs.file_of(owner.object).path);
    return owner.build != plan::Build::WholeProgram || exported_like(*owner.code(), name);
  }

  // With the macro, the variable of that name if it is then not private.
  const DeviceSymbol* external_with_macro(size_t unit, const std::string& name) {
    const DeviceSymbol* variable = variable_like(other(unit).module, name);
    return variable != nullptr && variable->linkage != Linkage::Private ? variable : nullptr;
  }

  // A header that gives each file a copy counts on a kernel seeing only its own file's. A lent function breaks that.
  void check_lent_variables(size_t lender) {
    const Module* code = context_.units[lender].code();
    if (code == nullptr) return;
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
      const DeviceSymbol& symbol = code->symbols[index];
      if (!is_own_variable(symbol) || symbol.kind != SymbolKind::Variable || symbol.linkage == Linkage::Weak) continue;
      const std::string name = name_in_source(symbol.name);
      try {
        share_with_macro(lender, name);
      } catch (const Error& error) {
        if (context_.purpose == Purpose::Explain) return;
        throw Error("other files' kernels would use the copy of ", name, " that belongs to ",
                    context_.unit_name(lender), ", for want of __CUDACC_RDC__\n", error.what());
      }
    }
  }

  // All who use the variable get the macro, and so does a file that then defines it. If none does, rdc would not link.
  void share_with_macro(size_t lender, const std::string& name) {
    if (!tried_.insert(name).second) return;
    std::vector<size_t> users;
    std::vector<size_t> others;
    for (size_t unit = 0; unit < context_.units.size(); ++unit) {
      const DeviceSymbol* own = is_candidate(unit) ? variable_like(code_in_use(unit), name) : nullptr;
      if (own == nullptr || !is_own_variable(*own)) continue;
      (own->is_unused() || context_.plan.modes[unit] == plan::Mode::Unlinked ? others : users).push_back(unit);
    }
    if (users.size() + others.size() < 2 || external_with_macro(lender, name) == nullptr) {
      tried_.erase(name);
      return;
    }

    std::erase_if(users, [&](size_t unit) { return external_with_macro(unit, name) == nullptr; });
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

  // What could own the variable has had its turn. A finished library cannot share one, and else it may be missing.
  void check_unset_variables(size_t unit) {
    context_.units[unit].unset_variable.clear();
    for (const DeviceSymbol& symbol : code_in_use(unit).symbols) {
      const bool is_always_zero = symbol.is_blank && symbol.is_only_read() && symbol.host_use == HostUse::None;
      if (!is_own_variable(symbol) || !is_always_zero) continue;
      if (context_.plan.modes[unit] == plan::Mode::Lender && plan::follows_kernel(symbol, context_.facts[unit]))
        continue;
      const std::string name = name_in_source(symbol.name);
      const DeviceSymbol* variable = nullptr;
      try {
        variable = external_with_macro(unit, name);
      } catch (const Error& error) {
        log(context_.unit_name(unit), ": cannot try it with __CUDACC_RDC__: ", error.what());
        return;
      }
      if (variable == nullptr || variable->linkage != Linkage::Imported) continue;

      const std::optional<size_t> owner = context_.selection->definer(variable->name);
      if (owner && context_.purpose == Purpose::Link &&
          loads_variable(context_.inputs.objects()[*owner].bytes, variable->name)) {
        throw Error(context_.unit_name(unit), " reads its own copy of ", name, ", which nothing sets\n",
                    context_.object_name(*owner), " has the real one, but its device code is linked already\n",
                    "fix: link that library's static form, compiled with -dc or by autordc");
      }
      context_.units[unit].unset_variable = name;
    }
  }

  void check_device_symbols(size_t unit) {
    std::vector<plan::Need> needs = context_.plan.homeless_variables;
    std::ranges::copy_if(context_.plan.unresolved, std::back_inserter(needs),
                         [this](const plan::Need& need) { return context_.is_truly_missing(need); });
    try {
      for (const plan::Need& need : needs) {
        if ((need.unit != unit && !is_importer(unit)) || other(unit).bytes.empty()) continue;
        const bool is_mended =
            need.unit == unit ? !other(unit).asks_for(need.symbol) : other(unit).provides(need.symbol);
        if (is_mended) causes_.emplace(unit, need.symbol);
      }
    } catch (const Error& error) {
      log(context_.unit_name(unit), ": cannot try it with __CUDACC_RDC__: ", error.what());
    }
  }

  // Names that start with two underscores are the linker's or the toolkit's.
  void check_host_symbols(size_t unit) {
    if (other(unit).bytes.empty()) return;
    const size_t object = context_.units[unit].object;
    const std::vector<HostSymbol>& own = context_.inputs.symbols(object);
    const std::vector<HostSymbol> with_macro = read_host_symbols(other(unit).bytes);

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
    return std::ranges::any_of(context_.units, [&](const DeviceUnit& unit) {
      if (unit.object == object || !context_.selection->is_linked(unit.object)) return false;
      const HostSymbol* symbol = find_host(context_.inputs.symbols(unit.object), name);
      return symbol != nullptr && symbol->defined && !symbol->weak;
    });
  }

  LinkContext& context_;
  std::map<size_t, Other> others_;
  std::map<size_t, std::string> causes_;
  std::set<std::string> tried_;
};

}  // namespace

bool give_rdc_macro_where_needed(LinkContext& context) {
  Chooser chooser(context);
  const std::map<size_t, std::string> causes = chooser.run();
  for (const auto& [unit, symbol] : causes) {
    log(context.unit_name(unit), ": it needs __CUDACC_RDC__ for ", demangle(symbol));
    replace_object(context, unit, chooser.other(unit).bytes, "needs __CUDACC_RDC__ for " + demangle(symbol));
    context.units[unit].rdc_macro_cause = symbol;
  }
  return !causes.empty();
}

}  // namespace autordc
