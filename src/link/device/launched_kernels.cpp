#include "autordc/link/device/launched_kernels.hpp"

#include <fnmatch.h>

#include "autordc/binary/elf.hpp"

namespace autordc {

LaunchedKernels::LaunchedKernels(const LinkContext& context) : context_(context) {
  LinkInputs& inputs = context.inputs;
  for (size_t object = 0; object < inputs.objects().size(); ++object) {
    if (!context.selection->is_linked(object)) continue;
    for (const HostSymbol& symbol : inputs.symbols(object)) {
      if (!symbol.defined) referred_.insert(symbol.name);
    }
    if (!inputs.objects()[object].has_device_code) continue;

    // In these sections nvcc lists the kernels that the object's host code names.
    for (const char* section : {".nvHRKE", ".nvHRKI"})
      append(patterns_, split(elf::File(inputs.objects()[object].bytes).contents(section), '\0'));
  }
  sort_unique(patterns_);

  // Device code may launch a kernel too.
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    const Summary& code = context.units[unit].best_known();
    if (context.plan.modes[unit] < plan::Mode::Lender) continue;
    for (const DeviceSymbol& user : code.symbols) {
      if (user.linkage == Linkage::Imported) referred_.insert(user.name);
      for (const uint32_t used : user.uses) referred_.insert(code.symbols[used].name);
    }
  }
}

bool LaunchedKernels::is_named(const std::string& kernel) const {
  const auto matches = [&kernel](const std::string& pattern) {
    return fnmatch(fmt::format("*{}*", pattern).c_str(), kernel.c_str(), 0) == 0;
  };
  return referred_.contains(kernel) || std::ranges::binary_search(patterns_, kernel) ||
         std::ranges::any_of(patterns_, matches);
}

Strings LaunchedKernels::idle_kernels_of(size_t unit) const {
  // Like nvlink, forgive nothing in a program that launches nothing.
  const bool launches = !patterns_.empty() || referred_.contains("__cudaPushCallConfiguration");
  const plan::Unit& member = context_.units[unit];
  if (!launches || context_.plan.modes[unit] == plan::Mode::Promoted || member.build == plan::Build::DeviceRuntime)
    return {};

  Strings idle;
  for (const DeviceSymbol& symbol : member.code()->symbols) {
    if (symbol.kind == SymbolKind::Kernel && symbol.registered && !is_named(symbol.name)) idle.push_back(symbol.name);
  }
  sort_unique(idle);
  return idle;
}

}  // namespace autordc
