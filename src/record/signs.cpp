#include "autordc/record/signs.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/ptx/call_graph.hpp"
#include "autordc/record/compiled_file.hpp"
#include "autordc/toolkit/declarations.hpp"

namespace autordc {
namespace {

// For each name, the file that defines it.
using Definitions = std::map<std::string, std::string_view>;

// What the file may be defining for others. Two kinds are no sign of that. An instance of a header's __host__
// __device__ template appears as soon as host code uses it, so it counts only in a file that instantiates explicitly.
// And a header's variable is most likely meant to be each file's own, as whole-program mode makes it.
Definitions external_definitions(const DevicePass& pass, const LoweredCode& lowered) {
  Definitions definitions;
  const MappedFile preprocessed(pass.preprocessed);
  const std::string source = source_of(preprocessed.bytes());
  const bool offers_templates = instantiates_explicitly(preprocessed.bytes());
  for (const LoweredFunction& function : lowered.functions()) {
    if (function.is_kernel || function.is_inline || function.from_toolkit) continue;
    if (function.file == source || offers_templates || !is_template_instance(function.name))
      definitions.emplace(function.name, function.file);
  }

  Strings variables = lowered.shared_variables();
  for (const RegisteredVariable& variable : registered_variables(read_file(pass.stub))) {
    if (!variable.is_extern) variables.push_back(variable.name);
  }
  for (const std::string& name : variables) {
    const LoweredVariable* variable = lowered.variable(name);
    if (variable != nullptr && variable->file == source) definitions.emplace(name, variable->file);
  }

  std::erase_if(definitions, [](const auto& entry) { return entry.first.empty() || is_private_name(entry.first); });
  return definitions;
}

// Such as "area", for "Shape::area(float) const".
std::string identifier_of(std::string_view name) {
  const std::string readable = replace_all(demangle(name), "[abi:cxx11]", "");
  if (count_word(readable, "operator") > 0) return "operator";
  const std::string scoped = readable.substr(0, readable.find('('));
  const std::string last = is_template_instance(name) ? template_identifier(name) : scoped;
  return last.substr(last.find_last_of(": ~") + 1);
}

}  // namespace

// A word in a header other than the defining one passes for a declaration.
void note_meant_for_others(CompiledFile& file, SummaryBuilder& builder) {
  const DevicePass pass = file.transcript.device_passes().back();
  const LoweredCode& lowered = file.passes.back().lowered;
  const Definitions definitions = external_definitions(pass, lowered);
  if (definitions.empty()) return;

  const MappedFile text(pass.preprocessed);
  std::optional<HeadersByWord> words;
  const auto is_declared = [&](const std::string& name, std::string_view defining_file) {
    if (!words) words = words_in_headers(text.bytes(), file.headers);
    const auto* headers = find_in(*words, identifier_of(name));
    return headers != nullptr && headers->size() > headers->count(defining_file);
  };

  const std::unordered_set<std::string_view> reached = lowered.reached_by_kernels();
  for (const auto& [name, defining_file] : definitions) {
    DeviceSymbol* symbol = builder.find(name);
    if (symbol == nullptr || !symbol->is_provided()) continue;
    symbol->is_for_others = !reached.contains(name) || is_declared(name, defining_file);
  }
}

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

    if (signs.is_meant_for_others) continue;
    const Definitions definitions = external_definitions(pass, lowered);
    if (definitions.empty()) continue;
    const std::unordered_set<std::string_view> reached = lowered.reached_by_kernels();
    for (const auto& [name, defining_file] : definitions) signs.is_meant_for_others |= !reached.contains(name);
  }
  return signs;
}

bool has_extern_functions(const Transcript& transcript) {
  return std::ranges::any_of(transcript.device_passes(),
                             [](const DevicePass& pass) { return ptx::has_extern_code(MappedFile(pass.ptx).bytes()); });
}

}  // namespace autordc
