#include "autordc/record/evidence.hpp"

#include <deque>

#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/record/copy_use.hpp"
#include "autordc/record/host_use.hpp"
#include "autordc/record/pass_files.hpp"
#include "autordc/record/pointer_facts.hpp"
#include "autordc/record/signs.hpp"
#include "autordc/record/summary_builder.hpp"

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
void discount_constants(const std::deque<PassFiles>& passes, Summary& summary) {
  for (DeviceSymbol& symbol : summary.symbols) {
    if (symbol.kind != SymbolKind::Variable) continue;
    const LoweredVariable* variable = lowered_variable(passes, symbol.name);
    symbol.is_mutable = variable != nullptr && !variable->is_const;
    const bool is_named = variable != nullptr && (variable->is_const || is_table(symbol, *variable));
    if (!is_named && !is_initial_value(symbol, variable)) continue;

    const bool may_be_copied = symbol.linkage == Linkage::Private || symbol.linkage == Linkage::Weak;
    if (!may_be_copied || !symbol.uses.empty()) continue;
    symbol.kind = SymbolKind::Literal;
    symbol.is_named_constant = is_named;
  }
}

// A constant pointer to a string has one value, but the optimiser puts the string in its place, and each copy of the
// function would have its own. So a function that hands such a value on counts as one that takes an address.
void note_string_pointers(const PassFiles& files, SummaryBuilder& builder) {
  const std::set<std::string_view> pointers = files.lowered.string_pointers();
  if (pointers.empty()) return;

  const auto is_shown_string = [&builder](uint32_t index) {
    const DeviceSymbol& used = builder.summary().symbols[index];
    const ptx::Access access = builder.access(used.name);
    return used.kind == SymbolKind::Literal && (access.leaks || access.compares);
  };
  const auto is_printing = [&builder](uint32_t index) {
    return is_one_of(builder.summary().symbols[index].name, {"vprintf", "__assertfail"});
  };

  for (const LoweredFunction& function : files.lowered.functions()) {
    DeviceSymbol* symbol = builder.find(std::string(function.name));
    if (symbol == nullptr || std::ranges::none_of(symbol->uses, is_shown_string)) continue;
    const auto is_pointer = [&pointers](const std::string& name) { return pointers.contains(name); };
    if (std::ranges::none_of(files.lowered.ends_reached(function, pointers), is_pointer)) continue;
    symbol->touches_pointers = true;
    symbol->shows_string = std::ranges::none_of(symbol->uses, is_printing);
  }
}

// A file may have many small constants, and it may take a search of all its host code to tell which of them that names.
bool is_host_use_needed(const DeviceSymbol& symbol, const LoweredVariable* variable) {
  return variable == nullptr || !variable->is_const || symbol.is_blank || !symbol.uses.empty() ||
         symbol.bytes >= kLargeVariableBytes;
}

Summary read_relocatable(const Transcript& transcript, ToolkitHeaders& headers, HostUses* host_uses) {
  SummaryBuilder builder;
  std::deque<PassFiles> passes;

  for (const DevicePass& pass : transcript.device_passes()) {
    const PassFiles& files = passes.emplace_back(pass, headers);
    builder.add_ptx(files.ptx);
    note_string_pointers(files, builder);
    for (const LoweredFunction& function : files.lowered.functions()) {
      DeviceSymbol* symbol = function.is_never_inlined() ? builder.find(std::string(function.name)) : nullptr;
      if (symbol != nullptr) symbol->is_never_inlined = true;
    }

    for (const RegisteredVariable& variable : files.variables) {
      DeviceSymbol* symbol = builder.find(variable.name);
      if (symbol == nullptr || symbol->linkage == Linkage::Imported) continue;
      symbol->registered = true;
      files.describe(*symbol);
      const LoweredVariable* lowered = files.lowered.variable(variable.name);
      if (host_uses != nullptr && is_host_use_needed(*symbol, lowered))
        symbol->host_use = host_uses->of(variable, lowered, symbol->is_from_header);
    }
  }

  describe_copies(builder.summary(), builder, passes, host_uses);
  builder.summary().pointers = pointer_facts(builder.summary(), builder, passes);
  discount_constants(passes, builder.summary());
  if (host_uses != nullptr) note_meant_for_others(transcript, passes, headers, builder);
  Summary summary = builder.finish();
  summary.id = read_module_id(transcript);
  for (DeviceSymbol& symbol : summary.symbols) {
    symbol.registered |= symbol.kind == SymbolKind::Kernel && symbol.linkage != Linkage::Imported;
  }
  return summary;
}

}  // namespace

Summary relocatable_summary(const Context& context, const Transcript& transcript, const fs::path& object) {
  const MappedFile file(object);
  ToolkitHeaders headers(transcript);
  HostUses host_uses(context, transcript, file.bytes(), headers);
  return read_relocatable(transcript, headers, &host_uses);
}

Summary twin_summary(const Transcript& transcript) {
  ToolkitHeaders headers(transcript);
  return read_relocatable(transcript, headers, nullptr);
}

// Vendors' libraries are large, so only one image of each fatbin is read. PTX is preferred, as it tells more than a
// cubin.
Summary foreign_summary(const std::vector<std::string_view>& fatbins, std::string_view object,
                        const std::function<std::string(std::string_view)>& ptx_of_ir) {
  SummaryBuilder builder;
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
  for (DeviceSymbol& symbol : builder.summary().symbols) {
    symbol.registered = symbol.linkage != Linkage::Imported &&
                        (symbol.kind == SymbolKind::Kernel || symbol.kind == SymbolKind::Variable);
  }
  describe_foreign_copies(builder.summary(), builder, object);
  return builder.finish();
}

Strings imports_of_kernels(const Summary& summary) {
  std::vector<uint32_t> kernels;
  for (uint32_t index = 0; index < summary.symbols.size(); ++index) {
    if (summary.symbols[index].kind == SymbolKind::Kernel && summary.symbols[index].registered)
      kernels.push_back(index);
  }

  Strings imports;
  for (const uint32_t index : reached_from(summary, kernels)) {
    if (summary.symbols[index].linkage == Linkage::Imported) imports.push_back(summary.symbols[index].name);
  }
  return imports;
}

}  // namespace autordc
