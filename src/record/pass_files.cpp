#include "autordc/record/pass_files.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/support/error.hpp"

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

const LoweredVariable* lowered_variable(const std::deque<PassFiles>& passes, std::string_view name) {
  for (const PassFiles& files : passes) {
    if (const LoweredVariable* variable = files.lowered.variable(name)) return variable;
  }
  return nullptr;
}

std::string read_module_id(const Transcript& transcript) {
  std::string id(trim(read_file(transcript.device_passes()[0].module_id)));
  if (id.empty() || !is_plain(id)) throw FormatError("the module ID is in an unknown form");
  return id;
}

}  // namespace autordc
