#include "autordc/link/context.hpp"

#include "autordc/binary/symbol_names.hpp"

namespace autordc {

std::string LinkContext::object_name(size_t object) const {
  std::string name = inputs.name(object);
  if (!is_scratch_path(name)) return name;

  const auto unit = std::ranges::find(units, object, &plan::Unit::object);
  if (unit != units.end() && unit->record) return unit->record->source;
  return inputs.source_name(object).value_or(fs::path(name).filename());
}

std::optional<fs::path> LinkContext::device_runtime() const {
  for (const plan::Unit& unit : units) {
    if (unit.build != plan::Build::DeviceRuntime) continue;
    const fs::path path = inputs.file_of(unit.object).path;
    if (path.filename() == "libcudadevrt.a") return fs::absolute(path);
  }
  return toolkit().device_runtime(inputs.machine(), command.library_folders);
}

bool LinkContext::is_truly_missing(const plan::Need& need) const {
  return units[need.unit].build != plan::Build::DeviceRuntime && !is_driver_function(need.symbol) &&
         !is_graph_function(need.symbol) && !need.symbol.starts_with("__cuda_syscall");
}

}  // namespace autordc
