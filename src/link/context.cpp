#include "autordc/link/context.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {

std::optional<size_t> LinkContext::users_dlink_of(size_t unit) const {
  if (units[unit].register_functions.empty()) return std::nullopt;

  const std::optional<size_t> object = selection->definer(units[unit].register_functions[0]);
  return object && inputs.file_of(*object).kind != InputKind::SharedLibrary ? object : std::nullopt;
}

std::string LinkContext::object_name(size_t object) const {
  std::string name = inputs.name(object);
  if (!is_scratch_path(name)) return name;

  const auto unit = std::ranges::find(units, object, &DeviceUnit::object);
  if (unit != units.end() && unit->record) return unit->record->source;

  const std::string_view bytes = inputs.objects()[object].bytes;
  const std::string_view source = elf::is_elf(bytes) ? elf::File(bytes).source_name() : "";
  return source.empty() || contains(source, "cudafe1") ? fs::path(name).filename().native() : std::string(source);
}

std::string LinkContext::unit_name(size_t unit) const {
  const std::optional<Record>& record = units[unit].record;
  std::string name = inputs.name(units[unit].object);
  if (!record) return object_name(units[unit].object);
  return is_scratch_path(name) ? record->source : cat(name, " (", record->source, ')');
}

bool LinkContext::is_truly_missing(const plan::Need& need) const {
  return units[need.unit].build != plan::Build::DeviceRuntime && !is_driver_function(need.symbol) &&
         !is_graph_function(need.symbol) && !need.symbol.starts_with("__cuda_syscall");
}

}  // namespace autordc
