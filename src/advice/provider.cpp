// Files that have the missing symbol under its right name, and cannot supply it.
#include "autordc/advice/findings.hpp"

namespace autordc::advice {
namespace {

const File* find_host_copy(const Missing& missing, bool (*test)(const File&)) {
  for (const Definition& definition : missing.namesakes) {
    const bool is_same_symbol = definition.name.symbol == missing.name.symbol && !definition.name.is_private;
    if (is_same_symbol && definition.side == Side::Host && test(*definition.file)) return definition.file;
  }
  return nullptr;
}

// The host's copy of a __device__ function only calls exit().
bool may_have_device_functions(const File& file) { return file.has_device_code() && file.refers_to("exit"); }

bool has_string(std::string_view table, const std::string& text) { return contains(table, text + '\0'); }

// A registered variable's name is among the strings that its file hands to the runtime.
bool registers_variable(const File& file, const Name& name) {
  if (name.is_function()) return false;
  return std::ranges::any_of(Strings{".rodata", ".rodata.str1.1", ".rodata.str1.8"}, [&](const std::string& section) {
    const std::string_view strings = file.section(section);
    return strings.starts_with(name.symbol + '\0') || has_string(strings, '\0' + name.symbol);
  });
}

bool is_plain_nvcc_object(const File& file) {
  return !file.is_shared_library && !file.is_relocatable && file.records.empty() && file.has_device_code();
}

// Code that is shared with a host compiler hides __device__ in a macro.
bool may_be_for_device(const SourceDefinition& definition) {
  const auto is_macro = [](const std::string& word) {
    return word.size() > 1 && is_plain(word) && std::ranges::none_of(word, [](char c) { return c >= 'a' && c <= 'z'; });
  };
  for (const char* word : {"__device__", "__global__", "__constant__", "__managed__"}) {
    if (definition.says(word)) return true;
  }
  return std::ranges::any_of(split(replace_all(definition.head, "\n", " "), ' '), is_macro);
}

// A library may export no host copy, and still name the symbol in its full symbol table, or in a file that it lends.
// The table of names is searched as text, where one name may be the end of another.
bool is_library_with(const File& file, const Name& name) {
  if (!file.is_shared_library || !file.has_device_code()) return false;
  for (const Summary* summary : file.lent_code) {
    const DeviceSymbol* symbol = symbol_in(*summary, name.symbol);
    if (symbol != nullptr && symbol->is_provided()) return true;
  }

  const std::string entry = name.is_mangled() ? name.symbol : '\0' + name.symbol;
  if (has_string(file.section(".strtab"), entry) || has_string(file.section(".dynstr"), entry)) return true;
  const std::string as_static = fmt::format("_ZL{}{}", name.symbol.size(), name.symbol);
  return !name.is_mangled() && has_string(file.section(".strtab"), as_static);
}

}  // namespace

std::optional<Note> in_shared_library(const Missing& missing) {
  const auto library =
      std::ranges::find_if(missing.link.files, [&](const File& file) { return is_library_with(file, missing.name); });
  if (library == missing.link.files.end()) return std::nullopt;

  const std::string name = fs::path(library->name).filename();
  if (missing.name.is_function() && !has_string(library->section(".dynstr"), missing.name.symbol)) {
    return missing.note("is inside a shared library that does not export it",
                        library->name + " hides it, by its visibility or by a version script",
                        fmt::format("export it from {}, or add the file that defines it to this link", name));
  }
  return missing.note("is inside a shared library that does not lend it",
                      fmt::format("{} has it. By default a library lends only if autordc links it, if it ships PTX, "
                                  "and what a header declares or no kernel of the same file uses",
                                  library->name),
                      fmt::format("link {} with autordc and AUTORDC_SHARED=on, or build it as a static library", name));
}

std::optional<Note> built_by_plain_nvcc(const Missing& missing) {
  const File* provider = find_host_copy(
      missing, [](const File& file) { return is_plain_nvcc_object(file) && may_have_device_functions(file); });
  for (const Definition& definition : missing.namesakes) {
    if (provider == nullptr && is_plain_nvcc_object(*definition.file) &&
        registers_variable(*definition.file, missing.name))
      provider = definition.file;
  }
  if (provider == nullptr) return std::nullopt;

  return missing.note(
      "is in a file that plain nvcc compiled whole-program",
      fmt::format("{} has it, but holds neither relocatable code nor a record from which autordc could make that\n"
                  "autordc too leaves a file to plain nvcc if it is given -dw or -rdc=false",
                  provider->label()),
      fmt::format("compile the source of {} with autordc, or with nvcc -dc", provider->name));
}

std::optional<Note> defined_for_host_only(const Missing& missing) {
  for (const Definition& definition : missing.namesakes) {
    if (definition.side == Side::Device && definition.name.symbol == missing.name.symbol) return std::nullopt;
  }
  const File* provider = find_host_copy(
      missing, [](const File& file) { return !file.records.empty() || !may_have_device_functions(file); });
  if (provider == nullptr) return std::nullopt;

  const char* mark = missing.name.is_function() ? "__host__ __device__" : "__device__";
  std::string fix = fmt::format("mark its definition in {} {}", provider->origin(), mark);
  std::string found = provider->label() + " has no device version of it";
  if (is_plain_nvcc_object(*provider)) {
    found += "; plain nvcc, which compiled it, would have discarded one";
    fix += " if it is not yet, and compile that file with autordc, or with nvcc -dc";
  } else if (!provider->has_device_code()) {
    found = provider->label() + " has it, and was built by the host compiler";
    fix += ", and compile that file as CUDA: rename it to .cu, or pass -x cu";
  }
  return missing.note("is defined for the host only", found, fix);
}

std::optional<Note> file_left_out(const Missing& missing) {
  std::vector<SourceDefinition> definitions = definitions_nearby(missing.link, missing.user, missing.name);
  std::erase_if(definitions, [&missing](const SourceDefinition& definition) {
    if (definition.says("static") || definition.says("inline")) return true;
    return missing.side == Side::Device && !may_be_for_device(definition);
  });
  if (definitions.empty()) return std::nullopt;

  Strings places;
  for (const SourceDefinition& definition : definitions) places.push_back(definition.place());
  const char* seem = places.size() == 1 ? "seems to define it, and is" : "seem to define it, and are";
  return missing.note("is not defined in this link", fmt::format("{} {} not in the link", some_of(places, 3), seem),
                      fmt::format("add {} to the build", definitions[0].path));
}

}  // namespace autordc::advice
