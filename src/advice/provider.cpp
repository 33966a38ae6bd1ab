// Files that have the missing symbol under its right name, and cannot supply it.
#include "autordc/advice/missing.hpp"
#include "autordc/advice/sources.hpp"

namespace autordc::advice {
namespace {

template <class Test>
const File* find_host_copy(const Missing& missing, const Test& test) {
  for (const Definition& definition : missing.namesakes) {
    const bool is_same_symbol = definition.name.symbol == missing.name.symbol && !definition.name.is_private;
    if (is_same_symbol && definition.side == Side::Host && test(*definition.file)) return definition.file;
  }
  return nullptr;
}

// The host's copy of a __device__ function only calls exit().
bool may_have_device_functions(const File& file) { return file.has_device_code() && file.refers_to("exit"); }

bool has_string(std::string_view table, std::string_view text) {
  return contains(table, fmt::format("{}{}", text, '\0'));
}

// A registered variable's name is among the strings that its file hands to the runtime.
bool registers_variable(const File& file, const Name& name) {
  if (name.is_function()) return false;
  return std::ranges::any_of(Strings{".rodata", ".rodata.str1.1", ".rodata.str1.8"}, [&](const std::string& section) {
    const std::string_view strings = file.section(section);
    return strings.starts_with(fmt::format("{}{}", name.symbol, '\0')) ||
           has_string(strings, fmt::format("{}{}", '\0', name.symbol));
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
  return definition.says("__device__") || definition.says("__global__") || definition.says("__constant__") ||
         definition.says("__managed__") ||
         std::ranges::any_of(split(replace_all(definition.head, "\n", " "), ' '), is_macro);
}

}  // namespace

// A library may export no host copy, and still name the symbol in its full symbol table, or in a file that it lends.
// The table of names is searched as text, where one name may be the end of another.
std::optional<Note> in_shared_library(const Missing& missing) {
  const std::string& symbol = missing.name.symbol;
  const auto is_its_definition = [&symbol](const DeviceSymbol& own) { return own.is_provided() && own.name == symbol; };
  const auto has_it = [&](const File& file) {
    if (!file.is_shared_library || !file.has_device_code()) return false;
    for (const Summary* code : file.lent_code) {
      if (std::ranges::any_of(code->symbols, is_its_definition)) return true;
    }
    const std::string entry = missing.name.is_mangled() ? symbol : fmt::format("{}{}", '\0', symbol);
    if (has_string(file.section(".strtab"), entry) || has_string(file.section(".dynstr"), entry)) return true;
    return !missing.name.is_mangled() &&
           has_string(file.section(".strtab"), fmt::format("_ZL{}{}", symbol.size(), symbol));
  };

  const auto library = std::ranges::find_if(missing.link.files, has_it);
  if (library == missing.link.files.end()) return std::nullopt;

  const std::string name = fs::path(library->name).filename();
  if (missing.name.is_function() && !has_string(library->section(".dynstr"), symbol)) {
    return missing.note("is inside a shared library that does not export it",
                        fmt::format("{} hides it, by its visibility or by a version script", library->name),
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
  const auto is_on_device = [&missing](const Definition& definition) {
    return definition.side == Side::Device && definition.name.symbol == missing.name.symbol;
  };
  const File* provider = find_host_copy(
      missing, [](const File& file) { return !file.records.empty() || !may_have_device_functions(file); });
  if (provider == nullptr || std::ranges::any_of(missing.namesakes, is_on_device)) return std::nullopt;

  const bool is_function = missing.name.is_function();
  const std::string change = fmt::format("mark its definition in {}{}", provider->origin(),
                                         is_function ? " __host__ __device__" : " __device__");

  if (is_plain_nvcc_object(*provider)) {
    return missing.note(
        "is defined for the host only",
        fmt::format("{} has no device version of it; plain nvcc, which compiled it, would have discarded one",
                    provider->label()),
        fmt::format("{} if it is not yet, and compile that file with autordc, or with nvcc -dc", change));
  }

  if (provider->has_device_code())
    return missing.note("is defined for the host only",
                        fmt::format("{} has no device version of it", provider->label()), change);
  return missing.note("is defined for the host only",
                      fmt::format("{} has it, and was built by the host compiler", provider->label()),
                      fmt::format("{}, and compile that file as CUDA: rename it to .cu, or pass -x cu", change));
}

std::optional<Note> file_left_out(const Missing& missing) {
  Strings places;
  std::string likeliest;
  for (const SourceDefinition& definition : definitions_nearby(missing.link, missing.user, missing.name)) {
    if (definition.says("static") || definition.says("inline")) continue;
    if (missing.side == Side::Device && !may_be_for_device(definition)) continue;
    if (places.empty()) likeliest = definition.path;
    places.push_back(definition.place());
  }
  if (places.empty()) return std::nullopt;

  return missing.note("is not defined in this link",
                      fmt::format("{}{} not in the link", some_of(places, 3),
                                  places.size() == 1 ? " seems to define it, and is" : " seem to define it, and are"),
                      fmt::format("add {} to the build", likeliest));
}

}  // namespace autordc::advice
