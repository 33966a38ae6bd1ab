#include "autordc/record/evidence.hpp"

#include <deque>

#include "autordc/binary/fatbin.hpp"
#include "autordc/record/host_use.hpp"
#include "autordc/record/module_builder.hpp"
#include "autordc/record/pass_files.hpp"

namespace autordc {
namespace {

// The optimiser keeps a local variable's initial value in one that the front end knows nothing of: FUNCTION$N.
bool is_initial_value(const DeviceSymbol& symbol, const LoweredVariable* variable) {
  const size_t dollar = symbol.name.rfind('$');
  return variable == nullptr && dollar != std::string::npos && symbol.linkage == Linkage::Weak &&
         (is_digit(symbol.name.back()) || symbol.device_use == DeviceUse::Loads);
}

// A header's private table of values that nothing writes to, such as cuRAND's. It lacks `const`, and as a variable it
// would promote every file that lends a function which reads it.
bool is_table(const DeviceSymbol& symbol, const LoweredVariable& variable) {
  return symbol.linkage == Linkage::Private && symbol.is_from_header && !symbol.is_blank && !variable.is_managed &&
         symbol.device_use != DeviceUse::Exposes;
}

// PTX does not say which variables are constant, but the front end's output does. A constant is no reason to join or
// promote files, so it becomes a literal where a copy is as good as the original. This must wait for the passes of all
// architectures, as any of them may expose its address.
void discount_constants(const std::deque<PassFiles>& passes, Module& module) {
  for (DeviceSymbol& symbol : module.symbols) {
    if (symbol.kind != SymbolKind::Variable) continue;
    const LoweredVariable* variable = nullptr;
    for (const PassFiles& files : passes) {
      if (variable == nullptr) variable = files.lowered.variable(symbol.name);
    }

    const bool is_named = variable != nullptr && (variable->is_const || is_table(symbol, *variable));
    if (!is_named && !is_initial_value(symbol, variable)) continue;

    // An inline constant has one address in the program, which matters only if the user's code lets that be seen.
    symbol.shared_state &= is_named && !variable->from_toolkit && symbol.device_use == DeviceUse::Exposes;

    const bool may_be_copied = symbol.linkage == Linkage::Private || symbol.linkage == Linkage::Weak;
    if (!may_be_copied || !symbol.uses.empty()) continue;
    symbol.kind = SymbolKind::Literal;
    symbol.is_named_constant = is_named;
  }
}

}  // namespace

Module relocatable_module(const Transcript& transcript, std::string_view object) {
  ToolkitHeaders headers(transcript);
  HostUses host_uses(transcript, object, headers);
  ModuleBuilder builder;
  std::deque<PassFiles> passes;

  for (const DevicePass& pass : transcript.device_passes()) {
    const PassFiles& files = passes.emplace_back(pass, headers);
    builder.add_ptx(files.ptx);
    files.add_classes(builder.module().pointers);
    for (const LoweredFunction& function : files.lowered.functions()) {
      DeviceSymbol* symbol = function.is_never_inlined() ? builder.find(std::string(function.name)) : nullptr;
      if (symbol != nullptr) symbol->is_never_inlined = true;
    }

    for (const RegisteredVariable& variable : files.variables) {
      DeviceSymbol* symbol = builder.find(variable.name);
      if (symbol == nullptr || symbol->linkage == Linkage::Imported) continue;
      symbol->registered = true;
      files.describe(*symbol);
      if (!object.empty() && symbol->is_blank)
        symbol->host_use = host_uses.of(variable, files.lowered.variable(variable.name), symbol->is_from_header);
    }
  }

  discount_constants(passes, builder.module());
  Module module = builder.finish();
  module.id = read_module_id(transcript);
  for (DeviceSymbol& symbol : module.symbols) {
    symbol.registered |= symbol.kind == SymbolKind::Kernel && symbol.linkage != Linkage::Imported;
  }
  return module;
}

// Vendors' libraries are large, so only one image of each fatbin is read. PTX is preferred, as it tells more than a
// cubin.
Module foreign_module(const std::vector<std::string_view>& fatbins,
                      const std::function<std::string(std::string_view)>& ptx_of_ir) {
  ModuleBuilder builder;
  for (const std::string_view bytes : fatbins) {
    const std::vector<fatbin::Image> images = fatbin::images(bytes);
    const auto last_of_kind = [&images](fatbin::Kind kind) {
      return std::ranges::find_if(images.rbegin(), images.rend(),
                                  [kind](const auto& image) { return image.kind == kind; });
    };

    if (const auto image = last_of_kind(fatbin::Kind::Ptx); image != images.rend()) {
      builder.add_ptx(ptx::parse(image->contents()));
    } else if (const auto cubin = last_of_kind(fatbin::Kind::Cubin); cubin != images.rend()) {
      builder.add_cubin(cubin->contents());
    } else if (ptx_of_ir != nullptr && fatbin::has_only_ir(bytes)) {
      builder.add_ptx(ptx::parse(ptx_of_ir(bytes)));
    }
  }
  Module module = builder.finish();
  for (DeviceSymbol& symbol : module.symbols) {
    symbol.registered = symbol.linkage != Linkage::Imported &&
                        (symbol.kind == SymbolKind::Kernel || symbol.kind == SymbolKind::Variable);
  }
  return module;
}

Strings imports_of_kernels(const Module& module) {
  std::vector<uint32_t> kernels;
  for (uint32_t index = 0; index < module.symbols.size(); ++index) {
    if (module.symbols[index].kind == SymbolKind::Kernel && module.symbols[index].registered) kernels.push_back(index);
  }

  Strings imports;
  for (const uint32_t index : reached_from(module, kernels)) {
    if (module.symbols[index].linkage == Linkage::Imported) imports.push_back(module.symbols[index].name);
  }
  return imports;
}

}  // namespace autordc
