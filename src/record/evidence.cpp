#include "autordc/record/evidence.hpp"

#include <map>

#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/host_symbols.hpp"
#include "autordc/record/module_builder.hpp"
#include "autordc/record/shadow.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/lowered.hpp"
#include "autordc/toolkit/registration.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {
namespace {

// The files of one device pass, read.
struct PassFiles {
  PassFiles(const DevicePass& pass, ToolkitHeaders& headers)
      : ptx_text(pass.ptx),
        lowered_text(pass.lowered),
        ptx(ptx::parse(ptx_text.bytes())),
        lowered(lowered_text.bytes(), headers),
        variables(registered_variables(read_file(pass.stub))) {
    const bool has_kernels = std::ranges::any_of(ptx, [](const ptx::Symbol& symbol) {
      return symbol.kind == ptx::Kind::Kernel && symbol.linkage != ptx::Linkage::Extern;
    });
    if (has_kernels && lowered.functions().empty()) throw FormatError("the front end's output is in an unknown form");
  }

  MappedFile ptx_text;
  MappedFile lowered_text;
  std::vector<ptx::Symbol> ptx;
  LoweredCode lowered;
  std::vector<RegisteredVariable> variables;
};

std::string module_id(const Transcript& transcript) {
  std::string id(trim(read_file(transcript.device_passes()[0].module_id)));
  if (id.empty() || !is_plain(id)) throw FormatError("the module ID is in an unknown form");
  return id;
}

void add_classes(const PassFiles& files, PointerFacts& pointers) {
  pointers.knows_classes = true;
  for (const ptx::Symbol& symbol : files.ptx) {
    const std::string_view name = without_static_prefix(symbol.name);
    if (name.starts_with("_ZTV")) append(pointers.made_classes, files.lowered.polymorphic_roots(name));
  }
  const auto is_call = [](const std::string& prototype) { return prototype != kKernelPrototype; };
  if (std::ranges::any_of(pointers.called_prototypes, is_call))
    append(pointers.called_classes, files.lowered.polymorphic_roots());
}

// Constants and the toolkit's own tables are no reason to join files: cuRAND's would join them all.
void discount_constants(const LoweredCode& lowered, Module& module) {
  for (DeviceSymbol& symbol : module.symbols) {
    const LoweredVariable* variable = lowered.variable(symbol.name);
    if (variable == nullptr || !(variable->is_const || variable->from_toolkit)) continue;
    symbol.shared_state = false;
    const bool is_own_copy = symbol.linkage == Linkage::Private || symbol.linkage == Linkage::Weak;
    if (!is_own_copy || !symbol.uses.empty() || symbol.kind != SymbolKind::Variable) continue;
    symbol.kind = SymbolKind::Literal;
    symbol.is_named_constant = true;
  }
}

class WholeProgramReader {
 public:
  WholeProgramReader(const Transcript& transcript, std::string_view object)
      : object_(object), transcript_(transcript), headers_(transcript) {
    for (const HostSymbol& symbol : read_host_symbols(object)) {
      if (symbol.defined) host_linkage_[symbol.name] = symbol.weak ? Linkage::Weak : Linkage::Strong;
      names_variables_to_runtime_ |= is_symbol_function(symbol.name);
    }
  }

  WholeProgramEvidence read() {
    ModuleBuilder loaded;
    for (const DevicePass& pass : transcript_.device_passes()) {
      const PassFiles files(pass, headers_);
      loaded.add_ptx(files.ptx);
      add_classes(files, loaded.module().pointers);
      add_kernels(files);
      add_functions(files.lowered);
      add_variables(files);
      add_onward_needs(files);
    }
    evidence_.module = builder_.finish();
    evidence_.module.id = module_id(transcript_);
    evidence_.module.pointers = loaded.finish().pointers;
    return std::move(evidence_);
  }

 private:
  [[nodiscard]] Linkage host_linkage(std::string_view name) const {
    if (const auto found = host_linkage_.find(name); found != host_linkage_.end()) return found->second;
    const std::string_view start = name.substr(0, name.find("sr"));
    for (auto own = host_linkage_.lower_bound(start); own != host_linkage_.end() && own->first.starts_with(start);
         ++own) {
      if (is_same_function(name, own->first)) return own->second;
    }
    return Linkage::Private;
  }

  void add_kernels(const PassFiles& files) {
    for (const ptx::Symbol& symbol : files.ptx) {
      if (symbol.linkage != ptx::Linkage::Extern && symbol.kind == ptx::Kind::Kernel) {
        const auto stub = host_linkage_.find(symbol.name);
        const Linkage visible = stub != host_linkage_.end() ? stub->second : Linkage::Weak;
        const bool is_private = symbol.linkage == ptx::Linkage::Private || is_private_name(symbol.name);
        builder_.add({std::string(symbol.name), SymbolKind::Kernel, is_private ? Linkage::Private : visible, true});
      }
    }
  }

  // An inline function is emitted for others only if it is instantiated explicitly, and then it has a host copy too.
  // A function with no host copy is for the device pass only: strong, unless it comes from a template.
  void add_functions(const LoweredCode& lowered) {
    std::set<std::string_view> stubs;
    for (const LoweredFunction& function : lowered.functions()) {
      if (is_stubbed_runtime_function(function.name)) stubs.insert(function.name);
      if (function.is_kernel || function.name.empty() || function.from_toolkit) continue;
      Linkage linkage = host_linkage(function.name);
      if (function.is_inline && linkage == Linkage::Private) continue;
      if (linkage == Linkage::Private)
        linkage = contains(demangle(function.name), "<") ? Linkage::Weak : Linkage::Strong;
      builder_.add({std::string(function.name), SymbolKind::Function,
                    is_private_name(function.name) ? Linkage::Private : linkage});
    }
    evidence_.calls_runtime_stubs |= lowered.reaches(stubs);
  }

  // Whole-program mode makes every variable static, so only a twin can tell which of them are provided.
  void add_variables(const PassFiles& files) {
    for (const RegisteredVariable& variable : files.variables) {
      if (variable.is_extern && !is_used_on_device(variable.name, files) && !is_used_on_host(variable, files)) continue;
      const LoweredVariable* lowered = files.lowered.variable(variable.name);
      const bool is_private = is_private_name(variable.name) || (lowered != nullptr && lowered->from_toolkit);
      const Linkage defined = is_private ? Linkage::Private : Linkage::Strong;
      const bool is_own_const =
          lowered != nullptr && lowered->is_const && !lowered->from_toolkit && builder_.find(variable.name) == nullptr;
      builder_.add(
          {.name = variable.name,
           .kind = SymbolKind::Variable,
           .linkage = variable.is_extern ? Linkage::Imported : defined,
           .registered = true,
           .may_be_set_by_host = is_own_const && names_variables_to_runtime_ && is_used_on_host(variable, files)});
    }
    // One that is declared extern inside a function is not registered at all.
    for (const std::string& name : files.lowered.uninitialised_variables()) {
      const bool is_registered =
          std::ranges::find(files.variables, name, &RegisteredVariable::name) != files.variables.end();
      if (!is_registered && is_used_on_device(name, files))
        builder_.add({name, SymbolKind::Variable, Linkage::Imported});
    }
  }

  void add_onward_needs(const PassFiles& files) {
    std::set<std::string_view> ends;
    for (const RegisteredVariable& variable : files.variables) {
      if (variable.is_extern) ends.insert(variable.name);
    }
    for (const DeviceSymbol& symbol : builder_.module().symbols) {
      if (symbol.kind == SymbolKind::Function && symbol.is_provided()) ends.insert(symbol.name);
    }

    for (const LoweredFunction& function : files.lowered.functions()) {
      if (!ends.contains(function.name)) continue;
      Strings& needs = builder_.find(std::string(function.name))->leads_to;
      append(needs, files.lowered.ends_reached(function, ends));
      sort_unique(needs);
    }
  }

  static bool is_used_on_device(const std::string& name, const PassFiles& files) {
    const auto is_it = [&](uint32_t index) { return files.ptx[index].name == name; };
    if (std::ranges::any_of(files.ptx,
                            [&](const ptx::Symbol& user) { return std::ranges::any_of(user.mentions, is_it); }))
      return true;
    // The optimiser takes a private constant for zero, which leaves no trace in the PTX.
    const LoweredVariable* lowered = files.lowered.variable(name);
    return lowered != nullptr && lowered->is_const && files.lowered.reaches({name});
  }

  // Where the object cannot tell, any second mention of the identifier counts, which errs towards joining.
  bool is_used_on_host(const RegisteredVariable& variable, const PassFiles& files) {
    if (const std::optional<bool> is_used = is_shadow_used(object_, variable.name)) return *is_used;
    const LoweredVariable* lowered = files.lowered.variable(variable.name);
    const size_t declarations = lowered != nullptr && lowered->from_toolkit ? 0 : 1;
    return count_in_host_code(MappedFile(transcript_.host_text()).bytes(), variable.identifier, headers_) >
           declarations;
  }

  std::string_view object_;
  const Transcript& transcript_;
  ToolkitHeaders headers_;
  std::map<std::string_view, Linkage> host_linkage_;
  bool names_variables_to_runtime_ = false;
  ModuleBuilder builder_;
  WholeProgramEvidence evidence_;
};

}  // namespace

Module relocatable_module(const Transcript& transcript) {
  ToolkitHeaders headers(transcript);
  ModuleBuilder builder;
  for (const DevicePass& pass : transcript.device_passes()) {
    const PassFiles files(pass, headers);
    builder.add_ptx(files.ptx);
    add_classes(files, builder.module().pointers);
    discount_constants(files.lowered, builder.module());
    for (const RegisteredVariable& variable : files.variables) {
      if (DeviceSymbol* symbol = builder.find(variable.name)) symbol->registered = symbol->linkage != Linkage::Imported;
    }
  }
  Module module = builder.finish();
  module.id = module_id(transcript);
  for (DeviceSymbol& symbol : module.symbols) {
    symbol.registered |= symbol.kind == SymbolKind::Kernel && symbol.linkage != Linkage::Imported;
  }
  return module;
}

WholeProgramEvidence whole_program_evidence(const Transcript& transcript, std::string_view object) {
  return WholeProgramReader(transcript, object).read();
}

// One image speaks for each fatbin, as vendors' libraries are large. PTX tells more than a cubin.
Module foreign_module(const std::vector<std::string_view>& fatbins, std::string (*ptx_of_ir)(std::string_view)) {
  ModuleBuilder builder;
  for (const std::string_view bytes : fatbins) {
    const std::vector<fatbin::Image> images = fatbin::images(bytes);
    const auto newest = [&images](fatbin::Kind kind) {
      return std::ranges::find_if(images.rbegin(), images.rend(),
                                  [kind](const auto& image) { return image.kind == kind; });
    };
    if (const auto image = newest(fatbin::Kind::Ptx); image != images.rend()) {
      builder.add_ptx(ptx::parse(image->contents()));
    } else if (const auto cubin = newest(fatbin::Kind::Cubin); cubin != images.rend()) {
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
  std::vector<bool> seen(module.symbols.size());
  std::vector<uint32_t> pending;
  for (uint32_t index = 0; index < module.symbols.size(); ++index) {
    if (module.symbols[index].kind == SymbolKind::Kernel && module.symbols[index].registered) pending.push_back(index);
  }
  Strings imports;
  while (!pending.empty()) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    if (module.symbols[index].linkage == Linkage::Imported) imports.push_back(module.symbols[index].name);
    append(pending, module.symbols[index].uses);
  }
  return imports;
}

}  // namespace autordc
