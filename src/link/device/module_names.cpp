#include "autordc/link/device/module_names.hpp"

#include "autordc/binary/symbol_names.hpp"

namespace autordc {
namespace {

constexpr std::string_view kOwnMark = "$own";

// A user's name may have a dollar too.
std::string_view without_suffix(std::string_view name, std::string_view mark) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  if (stem.size() == name.size() || !stem.ends_with(mark)) return name;
  return stem.substr(0, stem.size() - mark.size());
}

Names names_in_twin(const plan::Unit& unit) {
  std::set<std::string_view> in_twin;
  for (const DeviceSymbol& symbol : unit.code()->symbols) in_twin.insert(symbol.name);

  Names names;
  for (const DeviceSymbol& symbol : unit.own().symbols) {
    if (!symbol.registered) continue;
    if (symbol.linkage == Linkage::Imported) names[symbol.name] = symbol.name;
    for (std::string& name : relocatable_names(symbol.name, unit.own().id, unit.code()->id)) {
      if (unit.own_names.contains(name)) name = unit.own_names.at(name);
      if (!in_twin.contains(name)) continue;
      names[symbol.name] = name;
      break;
    }
    if (symbol.kind == SymbolKind::Kernel && !names.contains(symbol.name)) {
      throw Error("the relocatable form of {} lacks its kernel {}\nfix: compile it with -dc", unit.name,
                  demangle(symbol.name));
    }
  }
  return names;
}

}  // namespace

Names names_changed_by(const plan::DeviceModule& module, size_t unit) {
  return module.renamed.contains(unit) ? module.renamed.at(unit) : Names();
}

Names names_in_module(const LinkContext& context, const plan::DeviceModule& module, size_t unit) {
  Names changed = names_changed_by(module, unit);
  if (context.plan.modes[unit] != plan::Mode::Promoted) return changed;

  Names names = names_in_twin(context.units[unit]);
  for (auto& [in_object, in_module] : names) {
    if (changed.contains(*in_module)) in_module = changed.at(*in_module);
  }
  return names;
}

std::string_view name_before_module(std::string_view name) { return without_suffix(name, plan::kFileMark); }

std::string_view name_before_link(std::string_view name) { return without_suffix(name_before_module(name), kOwnMark); }

std::string own_name(std::string_view name, size_t unit) { return fmt::format("{}{}{}", name, kOwnMark, unit); }

}  // namespace autordc
