#include "autordc/record/signs.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/record/compiled_file.hpp"

namespace autordc {
namespace {

// Looks for `template` at the start of a declaration, with no `<` after it. In any other use, the keyword is followed
// by parameters, or follows a scope or an object.
bool instantiates_explicitly(std::string_view preprocessed, std::string_view source) {
  constexpr std::string_view kKeyword = "template";
  bool is_found = false;
  for_each_source_line(preprocessed, [&](std::string_view file, std::string_view line) {
    if (file != source) return;
    for (size_t at = line.find(kKeyword); at != std::string_view::npos; at = line.find(kKeyword, at + 1)) {
      const std::string_view before = trim(line.substr(0, at));
      const bool starts_declaration = before.empty() || has(std::string_view(";{}"), before.back());
      is_found |= starts_declaration && !trim(line.substr(at + kKeyword.size())).starts_with('<');
    }
  });
  return is_found;
}

// For each name, the file that defines it.
using Definitions = std::map<std::string, std::string_view>;

// What the file may be defining for others. Two kinds are no sign of that. An instance of a header's __host__
// __device__ template appears as soon as host code uses it, so it counts only in a file that instantiates explicitly.
// And a header's variable is most likely meant to be each file's own, as whole-program mode makes it.
Definitions external_definitions(const DevicePass& pass, const LoweredCode& lowered) {
  Definitions definitions;
  const MappedFile preprocessed(pass.preprocessed);
  const std::string source = source_of(preprocessed.bytes());
  const bool offers_templates = instantiates_explicitly(preprocessed.bytes(), source);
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

// For each word in the user's own headers, the headers that have it.
using HeadersByWord = std::unordered_map<std::string_view, std::set<std::string_view>>;

HeadersByWord words_in_headers(std::string_view preprocessed, ToolkitHeaders& headers) {
  std::set<std::string, std::less<>> own_headers;
  for (IncludedFile& file : included_files(preprocessed)) {
    if (!file.is_system_header && !headers.is_in_toolkit_folder(file.name)) own_headers.insert(std::move(file.name));
  }
  own_headers.erase(source_of(preprocessed));

  HeadersByWord words;
  for_each_source_line(preprocessed, [&](std::string_view file, std::string_view line) {
    if (!own_headers.contains(file)) return;
    for (const auto* start = line.begin(); start != line.end();) {
      const auto* const end = std::find_if_not(start, line.end(), is_identifier_character);
      if (end != start) words[std::string_view(start, end)].insert(file);
      start = std::find_if(end, line.end(), is_identifier_character);
    }
  });
  return words;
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
