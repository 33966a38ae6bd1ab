#include "autordc/record/compiled_file.hpp"

namespace autordc {

PassFiles::PassFiles(const DevicePass& pass, ToolkitHeaders& headers)
    : ptx_text(pass.ptx),
      lowered_text(pass.lowered),
      ptx(ptx::parse(ptx_text.bytes())),
      lowered(lowered_text.bytes(), headers),
      variables(registered_variables(read_file(pass.stub))),
      source(source_of(MappedFile(pass.preprocessed).bytes())) {
  const bool has_kernels = std::ranges::any_of(ptx, [](const ptx::Symbol& symbol) {
    return symbol.kind == ptx::Kind::Kernel && symbol.linkage != ptx::Linkage::Extern;
  });
  if (has_kernels && lowered.functions().empty()) throw FormatError("the front end's output is in an unknown form");
}

void PassFiles::describe(DeviceSymbol& symbol) const {
  const LoweredVariable* variable = lowered.variable(symbol.name);
  if (variable == nullptr || symbol.linkage == Linkage::Imported) return;
  symbol.is_from_header = variable->file != source && !variable->from_toolkit;
}

CompiledFile::CompiledFile(const Transcript& compile, ptx::Callers callers)
    : transcript(compile), headers(compile), in_ptx(callers) {
  for (const DevicePass& pass : compile.device_passes()) passes.emplace_back(pass, headers);

  module_id = trim(read_file(compile.device_passes()[0].module_id));
  if (module_id.empty() || !is_plain(module_id)) throw FormatError("the module ID is in an unknown form");
}

const LoweredVariable* CompiledFile::variable(std::string_view name) const {
  for (const PassFiles& pass : passes) {
    if (const LoweredVariable* found = pass.lowered.variable(name)) return found;
  }
  return nullptr;
}

}  // namespace autordc
