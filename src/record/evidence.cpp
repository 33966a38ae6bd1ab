#include "autordc/record/evidence.hpp"

#include "autordc/binary/fatbin.hpp"
#include "autordc/record/compiled_file.hpp"

namespace autordc {
namespace {

// The optimiser keeps a local variable's initial value in one that the front end knows nothing of: FUNCTION$N.
bool is_initial_value(const DeviceSymbol& symbol, const LoweredVariable* variable) {
  if (variable != nullptr || symbol.linkage != Linkage::Weak || !contains(symbol.name, "$")) return false;
  return is_digit(symbol.name.back()) || symbol.device_use == DeviceUse::Loads;
}

// A header's private table of values that nothing writes to, such as cuRAND's. It lacks `const`, and as a variable it
// would promote every file that lends a function which reads it.
bool is_table(const DeviceSymbol& symbol, const LoweredVariable& variable) {
  const bool may_change = symbol.is_blank || variable.is_managed || symbol.device_use == DeviceUse::Exposes;
  return symbol.linkage == Linkage::Private && symbol.is_from_header && !may_change;
}

// PTX does not say which variables are constant, but the front end's output does. A constant is no reason to join or
// promote files, so it becomes a literal where a copy is as good as the original. This must wait for the passes of all
// architectures, as any of them may expose its address.
void discount_constants(const CompiledFile& file, Summary& summary) {
  for (DeviceSymbol& symbol : summary.symbols) {
    if (symbol.kind != SymbolKind::Variable) continue;
    const LoweredVariable* variable = file.variable(symbol.name);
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
void note_string_pointers(const PassFiles& pass, SummaryBuilder& builder) {
  const std::set<std::string_view> pointers = pass.lowered.string_pointers();
  if (pointers.empty()) return;

  const auto is_shown_string = [&builder](uint32_t index) {
    const DeviceSymbol& used = builder.summary().symbols[index];
    const ptx::Access access = builder.access(used.name);
    return used.kind == SymbolKind::Literal && (access.leaks || access.compares);
  };
  const auto is_printing = [&builder](uint32_t index) {
    return is_one_of(builder.summary().symbols[index].name, {"vprintf", "__assertfail"});
  };

  for (const LoweredFunction& function : pass.lowered.functions()) {
    DeviceSymbol* symbol = builder.find(function.name);
    if (symbol == nullptr || std::ranges::none_of(symbol->uses, is_shown_string)) continue;
    const auto is_pointer = [&pointers](const std::string& name) { return pointers.contains(name); };
    if (std::ranges::none_of(pass.lowered.ends_reached(function, pointers), is_pointer)) continue;
    symbol->touches_pointers = true;
    symbol->shows_string = std::ranges::none_of(symbol->uses, is_printing);
  }
}

// A file may have many small constants, and it may take a search of all its host code to tell which of them that names.
bool is_host_use_needed(const DeviceSymbol& symbol, const LoweredVariable* variable) {
  if (variable == nullptr || !variable->is_const) return true;
  return symbol.is_blank || !symbol.uses.empty() || symbol.bytes >= kLargeVariableBytes;
}

Summary read_relocatable(CompiledFile& file, HostUses* host_uses) {
  SummaryBuilder& builder = file.in_ptx;
  for (const PassFiles& pass : file.passes) {
    builder.add_ptx(pass.ptx);
    note_string_pointers(pass, builder);
    for (const LoweredFunction& function : pass.lowered.functions()) {
      if (DeviceSymbol* symbol = builder.find(function.name)) symbol->is_never_inlined |= function.is_never_inlined();
    }

    for (const RegisteredVariable& variable : pass.variables) {
      DeviceSymbol* symbol = builder.find(variable.name);
      if (symbol == nullptr || !symbol->is_defined()) continue;
      symbol->registered = true;
      pass.describe(*symbol);
      const LoweredVariable* lowered = pass.lowered.variable(variable.name);
      if (host_uses != nullptr && is_host_use_needed(*symbol, lowered))
        symbol->host_use = host_uses->of(variable, lowered, symbol->is_from_header);
    }
  }

  Summary& summary = builder.summary();
  describe_copies(summary, file, host_uses);
  summary.pointers = pointer_facts(summary, file);
  discount_constants(file, summary);
  if (host_uses != nullptr) note_meant_for_others(file, builder);
  for (DeviceSymbol& symbol : summary.symbols)
    symbol.registered |= symbol.kind == SymbolKind::Kernel && symbol.is_defined();
  summary.id = file.module_id;
  return builder.finish();
}

}  // namespace

Summary relocatable_summary(const Context& context, const Transcript& transcript, const fs::path& object) {
  const MappedFile host_object(object);
  CompiledFile file(transcript, ptx::Callers::AnyFile);
  HostUses host_uses(context, transcript, host_object.bytes(), file.headers);
  return read_relocatable(file, &host_uses);
}

Summary twin_summary(const Transcript& transcript) {
  CompiledFile file(transcript, ptx::Callers::AnyFile);
  return read_relocatable(file, nullptr);
}

// Vendors' libraries are large, so only one image of each fatbin is read. PTX is preferred, as it tells more than a
// cubin.
Summary foreign_summary(const std::vector<std::string_view>& fatbins, std::string_view object,
                        const std::function<std::string(std::string_view)>& ptx_of_ir) {
  SummaryBuilder builder;
  for (const std::string_view bytes : fatbins) {
    const std::vector<fatbin::Image> images = fatbin::images(bytes);
    const auto text = std::ranges::find(images.rbegin(), images.rend(), fatbin::Kind::Ptx, &fatbin::Image::kind);
    const auto cubin = std::ranges::find(images.rbegin(), images.rend(), fatbin::Kind::Cubin, &fatbin::Image::kind);
    if (text != images.rend()) {
      builder.add_ptx(ptx::parse(text->contents()));
    } else if (cubin != images.rend()) {
      builder.add_cubin(cubin->contents());
    } else if (ptx_of_ir != nullptr && fatbin::has_only_ir(bytes)) {
      builder.add_ptx(ptx::parse(ptx_of_ir(bytes)));
    }
  }
  for (DeviceSymbol& symbol : builder.summary().symbols) {
    symbol.registered =
        symbol.is_defined() && (symbol.kind == SymbolKind::Kernel || symbol.kind == SymbolKind::Variable);
  }
  describe_foreign_copies(builder, object);
  return builder.finish();
}

bool kernels_reach_import(const Summary& summary) {
  std::vector<uint32_t> kernels;
  for (uint32_t index = 0; index < summary.symbols.size(); ++index) {
    if (summary.symbols[index].kind == SymbolKind::Kernel && summary.symbols[index].registered)
      kernels.push_back(index);
  }

  const auto is_import = [&summary](uint32_t index) { return summary.symbols[index].linkage == Linkage::Imported; };
  return std::ranges::any_of(reached_from(summary, kernels), is_import);
}

}  // namespace autordc
