#include "autordc/link/analysis.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/support/progress.hpp"
#include "autordc/toolkit/registration.hpp"
#include "autordc/toolkit/toolkit.hpp"
#include "autordc/twin/twin.hpp"

namespace autordc {
namespace {

// Whole-program mode keeps these local. Left global, a variable's shadow could take the place of a host symbol,
// and the linker would fold a kernel template's stubs across islands.
bool is_kept_private(const DeviceSymbol& symbol) {
  return symbol.registered && symbol.is_provided() &&
         (symbol.kind != SymbolKind::Kernel || symbol.linkage == Linkage::Weak);
}

bool uses_symbol_functions(LinkInputs& inputs, size_t object) {
  return std::ranges::any_of(inputs.symbols(object), is_symbol_function, &HostSymbol::name);
}

// Host code that names a device variable hands it to the runtime, itself or through the variable's own file.
// Other code must mean some other symbol, which a shared library may well leave to the loader.
bool means_device_variable(LinkInputs& inputs, size_t user, size_t owner, bool is_shared) {
  return inputs.objects()[user].has_device_code || uses_symbol_functions(inputs, user) ||
         (!is_shared && uses_symbol_functions(inputs, owner));
}

}  // namespace

Analysis::Analysis(LinkInputs& inputs, const LinkerCommand& command) : inputs_(inputs), command_(command) {
  read_new_units();
  selection_.emplace(inputs_, command_.required_symbols);
  solve();
}

void Analysis::read_new_units() {
  for (; objects_read_ < inputs_.objects().size(); ++objects_read_) {
    if (!inputs_.objects()[objects_read_].has_device_code) continue;
    for (DeviceUnit& unit : read_units(inputs_, objects_read_)) {
      const DeviceUnit& added = units_.emplace_back(std::move(unit));
      for (const DeviceSymbol& symbol : added.own().symbols) {
        if (added.build == plan::Build::Relocatable && is_kept_private(symbol))
          inputs_.object(objects_read_).private_names.insert(symbol.name);
      }
    }
  }
}

void Analysis::solve() {
  do {
    plan_ = plan::make_plan(facts());
  } while (make_twins() || widen_search() || take_members());
}

void Analysis::drop_pointer_joins(const plan::Island& island) {
  for (const size_t unit : island.members) units_[unit].may_join_by_pointer = false;
  solve();
}

bool Analysis::provide_for_dead_code(const plan::Island& island, std::string_view errors) {
  const auto is_missed = [errors](const DeviceSymbol& symbol) {
    return symbol.linkage == Linkage::Imported && contains(errors, cat('\'', symbol.name, '\''));
  };
  bool changed = false;
  for (const size_t index : island.members) {
    DeviceUnit& unit = units_[index];
    if (!unit.keeps_dead_code && std::ranges::any_of(unit.code()->symbols, is_missed))
      changed = unit.keeps_dead_code = true;
  }
  if (changed) solve();
  return changed;
}

std::optional<size_t> Analysis::covering_object(size_t unit) const {
  if (units_[unit].register_functions.empty()) return std::nullopt;
  const std::optional<size_t> object = selection_->definer(units_[unit].register_functions[0]);
  return object && inputs_.file_of(*object).kind != InputKind::SharedLibrary ? object : std::nullopt;
}

std::vector<plan::Unit> Analysis::facts() {
  const bool has_pointers =
      std::ranges::any_of(units_, [](const DeviceUnit& unit) { return unit.record && !unit.own().pointers.empty(); });
  std::vector<plan::Unit> facts;
  for (size_t index = 0; index < units_.size(); ++index) {
    DeviceUnit& unit = units_[index];
    const bool is_linked = selection_->is_linked(unit.object);
    const std::optional<size_t> cover = covering_object(index);
    // A library that brings its own device link is finished, and may be very large.
    const bool is_finished = cover && inputs_.file_of(*cover).kind == InputKind::Archive;
    const bool matters = is_linked && (!cover || (has_pointers && !is_finished));
    if (!unit.record && !unit.foreign && (searches_widely_ || matters)) unit.read_foreign();
    facts.push_back({.build = unit.build,
                     .own = &unit.own(),
                     .twin = unit.twin() != nullptr ? &unit.twin()->module : nullptr,
                     .twin_failed = !unit.twin_error.empty(),
                     .linked = is_linked,
                     .has_rdc_meaning = unit.record && unit.record->has_rdc_meaning,
                     .calls_runtime_stubs = unit.record && unit.record->calls_runtime_stubs,
                     .may_join_by_pointer = unit.may_join_by_pointer && !is_finished,
                     .keeps_dead_code = unit.keeps_dead_code,
                     .covered_by = cover});
  }
  return facts;
}

bool Analysis::make_twins() {
  const std::vector<size_t>& wanted = plan_.wanted_twins;
  if (wanted.empty()) return false;
  toolkit();
  Progress progress("compiling device code for the link", wanted.size());
  for_each_in_parallel(wanted.size(), [&](size_t job) {
    DeviceUnit& unit = units_[wanted[job]];
    try {
      unit.recalled_twin = recall_twin(*unit.record, inputs_.file_of(unit.object).path);
    } catch (const Error& error) {
      unit.twin_error = error.what();
    }
    progress.finish_one();
  });
  return true;
}

// Vendors' archives are large, so their members, and libcudadevrt, are read only when something is missing.
bool Analysis::widen_search() {
  const bool lacks_function =
      std::ranges::any_of(plan_.unresolved, [](const plan::Need& need) { return !is_driver_function(need.symbol); });
  const bool has_unread_code = std::ranges::any_of(plan_.islands, [this](const plan::Island& island) {
    return std::ranges::any_of(
        island.members, [this](size_t unit) { return units_[unit].code()->symbols.empty() && !units_[unit].record; });
  });
  if (searches_widely_ || (!lacks_function && !has_unread_code && plan_.homeless_variables.empty())) return false;
  searches_widely_ = true;
  const bool has_runtime =
      std::ranges::any_of(units_, [](const DeviceUnit& unit) { return unit.build == plan::Build::DeviceRuntime; });
  if (lacks_function && !has_runtime && !toolkit().device_runtime.empty()) {
    inputs_.add_library(toolkit().device_runtime);
    read_new_units();
    selection_->take({});
  }
  return true;
}

bool Analysis::take_members() {
  find_exports();
  std::vector<size_t> objects;
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    if (plan_.modes[unit] != plan::Mode::Unlinked) objects.push_back(units_[unit].object);
  }
  for (const Export& wanted : exports_) objects.push_back(units_[wanted.unit].object);
  std::erase_if(objects, [this](size_t object) { return selection_->is_linked(object); });
  if (objects.empty()) return false;
  append(added_members_, objects);
  selection_->take(objects);
  return true;
}

// A sealed archive cannot know which of its kernel templates its users will launch.
bool Analysis::is_stub_for_others(size_t unit, const DeviceSymbol& symbol) const {
  return symbol.kind == SymbolKind::Kernel && symbol.linkage == Linkage::Weak &&
         units_[unit].build == plan::Build::WholeProgram && selection_->is_linked(units_[unit].object) &&
         !selection_->definer(symbol.name);
}

void Analysis::find_exports() {
  const auto& undefined = selection_->undefined();
  std::vector<std::string_view> dependent_names;
  for (const auto& [name, user] : undefined) {
    if (name.starts_with("_Z") && contains(name, "sr")) dependent_names.push_back(name);
  }
  // The name by which host code refers to the symbol, if it does.
  const auto wanted_name = [&](size_t unit, const DeviceSymbol& symbol) -> std::optional<std::string_view> {
    if (const auto user = undefined.find(symbol.name); user != undefined.end()) {
      const bool is_meant = symbol.kind == SymbolKind::Kernel ||
                            means_device_variable(inputs_, user->second, units_[unit].object, command_.shared);
      return is_meant ? std::optional(user->first) : std::nullopt;
    }
    if (symbol.kind != SymbolKind::Kernel) return std::nullopt;
    for (const std::string_view name : dependent_names) {
      if (is_same_function(symbol.name, name)) return name;
    }
    return command_.seals && is_stub_for_others(unit, symbol) ? std::optional<std::string_view>(symbol.name)
                                                              : std::nullopt;
  };
  std::map<std::string_view, size_t> owners;
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    if (!units_[unit].record) continue;
    for (const DeviceSymbol& symbol : units_[unit].best_known().symbols) {
      const auto name = symbol.registered && symbol.is_provided() ? wanted_name(unit, symbol) : std::nullopt;
      if (!name) continue;
      size_t& owner = owners.emplace(*name, unit).first->second;
      if (plan_.modes[owner] == plan::Mode::Unlinked && plan_.modes[unit] != plan::Mode::Unlinked) owner = unit;
    }
  }
  exports_.clear();
  for (const auto& [name, unit] : owners) exports_.push_back({unit, name});
}

std::string Analysis::object_name(size_t object) const {
  std::string name = inputs_.name(object);
  if (!is_scratch_path(name)) return name;
  const auto unit = std::ranges::find(units_, object, &DeviceUnit::object);
  if (unit != units_.end() && unit->record) return unit->record->source;
  const std::string_view bytes = inputs_.objects()[object].bytes;
  const std::string_view source = elf::is_elf(bytes) ? elf::File(bytes).source_name() : "";
  return source.empty() || contains(source, "cudafe1") ? fs::path(name).filename().native() : std::string(source);
}

std::string Analysis::unit_name(size_t unit) const {
  const std::optional<Record>& record = units_[unit].record;
  std::string name = inputs_.name(units_[unit].object);
  if (!record) return object_name(units_[unit].object);
  return is_scratch_path(name) ? record->source : cat(name, " (", record->source, ')');
}

}  // namespace autordc
