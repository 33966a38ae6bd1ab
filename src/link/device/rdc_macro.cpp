#include "autordc/link/device/rdc_macro.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/link/passes.hpp"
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

class Chooser {
 public:
  explicit Chooser(LinkContext& context) : context_(context) {}

  // The symbol for which each unit needs the macro.
  std::map<size_t, std::string> run() {
    for (size_t unit = 0; unit < context_.units.size(); ++unit) {
      if (!is_candidate(unit) || context_.plan.modes[unit] == plan::Mode::Unlinked) continue;
      check_variables(unit);
      check_device_symbols(unit);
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

  // The name alone proves nothing: the variable must become extern with the macro.
  void check_variables(size_t unit) {
    for (const DeviceSymbol& symbol : context_.units[unit].own().symbols) {
      if (!symbol.registered || symbol.kind == SymbolKind::Kernel || symbol.linkage == Linkage::Imported) continue;
      const std::string name = name_in_source(symbol.name);
      for (size_t owner = 0; owner < context_.units.size() && !causes_.contains(unit); ++owner) {
        try {
          if (owner != unit) check_owner(unit, owner, name);
        } catch (const Error& error) {
          if (context_.purpose == Purpose::Explain) return;
          throw Error(context_.unit_name(unit), " may have a private copy of ", name, ", which ",
                      context_.unit_name(owner), " defines, for want of __CUDACC_RDC__\n", error.what());
        }
      }
    }
  }

  // nvcc builds a program of whole-program files, so one of those changes only for a -dc object that is linked.
  void check_owner(size_t unit, size_t index, const std::string& name) {
    DeviceUnit& owner = context_.units[index];
    const bool is_by_hand = owner.build == plan::Build::ByHand;
    if (!is_importer(unit) && !(is_by_hand && context_.selection->is_linked(owner.object))) return;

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

    for (const auto& [name, user] : context_.selection->undefined()) {
      const HostSymbol* symbol = find_host(with_macro, name);
      const bool is_mended = symbol != nullptr ? symbol->defined : find_host(own, name) != nullptr;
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
