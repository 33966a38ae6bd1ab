#include "autordc/record/pass_files.hpp"

#include "autordc/support/error.hpp"
#include "autordc/toolkit/symbol_names.hpp"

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

void PassFiles::add_classes(PointerFacts& pointers) const {
  pointers.knows_classes = true;
  for (const ptx::Symbol& symbol : ptx) {
    const std::string_view name = without_static_prefix(symbol.name);
    if (name.starts_with("_ZTV")) append(pointers.made_classes, lowered.polymorphic_roots(name));
  }

  // PTX does not show on which class a virtual call is made. So a file with any call through a pointer is taken to call
  // on every polymorphic class in its lowered code.
  const auto is_call = [](const std::string& prototype) { return prototype != kKernelPrototype; };
  if (std::ranges::any_of(pointers.called_prototypes, is_call))
    append(pointers.called_classes, lowered.polymorphic_roots());
}

std::string read_module_id(const Transcript& transcript) {
  std::string id(trim(read_file(transcript.device_passes()[0].module_id)));
  if (id.empty() || !is_plain(id)) throw FormatError("the module ID is in an unknown form");
  return id;
}

}  // namespace autordc
