#include "autordc/record/signs.hpp"

#include "autordc/binary/ptx.hpp"
#include "autordc/toolkit/lowered.hpp"
#include "autordc/toolkit/stub.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {
namespace {

// Looks for `template` at the start of a declaration, with no `<` after it. In any other use, the keyword is followed
// by parameters, or follows a scope or an object.
bool instantiates_explicitly(std::string_view preprocessed, std::string_view source) {
  constexpr std::string_view kKeyword = "template";
  bool is_found = false;
  for_each_source_line(preprocessed, [&](std::string_view file, std::string_view line) {
    for (size_t at = file == source ? line.find(kKeyword) : std::string_view::npos; at != std::string_view::npos;
         at = line.find(kKeyword, at + 1)) {
      const std::string_view before = trim(line.substr(0, at));
      const bool starts_declaration = before.empty() || has(std::string_view(";{}"), before.back());
      is_found |= starts_declaration && !trim(line.substr(at + kKeyword.size())).starts_with('<');
    }
  });
  return is_found;
}

// The names that the file may be defining for others. Two kinds are no sign of that. An instance of a header's __host__
// __device__ template appears as soon as host code uses it, so it counts only in a file that instantiates explicitly.
// And a header's variable is most likely meant to be each file's own, as whole-program mode makes it.
Strings external_definitions(const DevicePass& pass, const LoweredCode& lowered) {
  Strings names;
  const MappedFile preprocessed(pass.preprocessed);
  const std::string source = source_of(preprocessed.bytes());
  const bool offers_templates = instantiates_explicitly(preprocessed.bytes(), source);
  for (const LoweredFunction& function : lowered.functions()) {
    if (function.is_kernel || function.is_inline || function.from_toolkit) continue;
    if (function.file == source || offers_templates || !is_template_instance(function.name))
      names.emplace_back(function.name);
  }

  for (const RegisteredVariable& variable : registered_variables(read_file(pass.stub))) {
    const LoweredVariable* definition = lowered.variable(variable.name);
    if (!variable.is_extern && definition != nullptr && definition->file == source) names.push_back(variable.name);
  }

  for (const std::string& name : lowered.shared_variables()) {
    if (lowered.variable(name)->file == source) names.push_back(name);
  }

  std::erase_if(names, [](const std::string& name) { return name.empty() || is_private_name(name); });
  return names;
}

}  // namespace

Signs read_signs(const Transcript& transcript) {
  ToolkitHeaders headers(transcript);
  Signs signs;
  for (const DevicePass& pass : transcript.device_passes()) {
    const MappedFile text(pass.lowered);
    const LoweredCode lowered(text.bytes(), headers);
    for (const LoweredFunction& function : lowered.functions()) {
      signs.has_runtime_stubs |= function.from_toolkit && is_stubbed_runtime_function(function.name) &&
                                 lowered.reaches({function.name}, From::AnyUserCode);
      signs.has_own_kernels |= function.is_kernel && !function.from_toolkit && !is_private_name(function.name);
    }

    const Strings names = signs.is_meant_for_others ? Strings() : external_definitions(pass, lowered);
    if (names.empty()) continue;
    const std::unordered_set<std::string_view> reached = lowered.reached_by_kernels();
    signs.is_meant_for_others = !std::ranges::all_of(names, [&](const auto& name) { return reached.contains(name); });
  }
  return signs;
}

bool has_extern_functions(const Transcript& transcript) {
  const auto is_extern_function = [](const ptx::Symbol& symbol) {
    const bool is_code = symbol.kind == ptx::Kind::Function || symbol.kind == ptx::Kind::Kernel;
    return is_code && symbol.linkage == ptx::Linkage::Extern && !is_driver_function(symbol.name);
  };

  return std::ranges::any_of(transcript.device_passes(), [&is_extern_function](const DevicePass& pass) {
    const MappedFile text(pass.ptx);
    return (contains(text.bytes(), ".extern .func") || contains(text.bytes(), ".extern .entry")) &&
           std::ranges::any_of(ptx::parse(text.bytes()), is_extern_function);
  });
}

}  // namespace autordc
