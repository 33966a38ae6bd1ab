#include "autordc/link/host/object_copies.hpp"

#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/record/tripwires.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

// The function that nvcc adds to register the object's device code, and not an inline copy or a cold part of it, whose
// names have a dot. Null unless there is just one: stripping may have removed it, and ld -r may have brought more.
const elf::Symbol* registration_constructor(const elf::Editor& editor) {
  const auto is_constructor = [](const elf::Symbol& symbol) {
    return symbol.type() == STT_FUNC && contains(symbol.name, kRegistrationConstructor) && is_plain(symbol.name);
  };
  if (std::ranges::count_if(editor.symbols(), is_constructor) != 1) return nullptr;
  return &*std::ranges::find_if(editor.symbols(), is_constructor);
}

// Any in a section that the linker neither folds nor treats as thread-local. Null if there is none.
const elf::Symbol* plain_symbol(const elf::Editor& editor) {
  const std::vector<elf::Section>& sections = editor.file().sections();
  for (const elf::Symbol& symbol : editor.symbols()) {
    const size_t section = symbol.entry.st_shndx;
    if (!symbol.is_defined() || section >= sections.size() || section >= SHN_LORESERVE) continue;
    if ((sections[section].header.sh_flags & (SHF_ALLOC | SHF_GROUP | SHF_TLS)) == SHF_ALLOC) return &symbol;
  }
  return nullptr;
}

// Tile code stays in the object, and is registered by the object's own constructor, which must then run only once.
bool has_tile_code(const elf::Editor& editor) { return !editor.file().contents(fatbin::kTileWrapperSection).empty(); }

// It stays the same from one link to the next, which lets the glue be cached.
std::string suffix_of(const LinkContext& context, const plan::DeviceModule& module) {
  Hasher hasher;
  for (const size_t unit : module.files) {
    hasher.add(context.units[unit].digest);
    for (const std::string_view function : context.units[unit].register_functions) hasher.add(function);
  }
  return '_' + hasher.digest().substr(0, 12);
}

void add_suffix(elf::Editor& copy, const elf::Symbol& symbol, const std::string& suffix) {
  copy.rename_symbol(symbol, std::string(symbol.name) + suffix);
}

// With the suffix in its names, a relocatable copy clashes with no other device link, even one of the same
// libcudadevrt.
void rename_for_module(elf::Editor& copy, const plan::Unit& unit, const std::string& module_suffix) {
  for (const elf::Symbol& symbol : copy.symbols()) {
    const bool is_runtimes =
        unit.build == plan::Build::DeviceRuntime && symbol.is_defined() && symbol.binding() == STB_GLOBAL;
    if (is_runtimes || has(unit.register_functions, symbol.name) || symbol.name.starts_with(kFatbinWrapperPrefix))
      add_suffix(copy, symbol, module_suffix);
  }
}

// Has the copy call the glue's versions of the runtime's functions.
void redirect_registration(elf::Editor& copy, const plan::Unit& unit, const GlueMember& glue) {
  for (const elf::Symbol& symbol : copy.symbols()) {
    if (symbol.is_defined()) continue;
    if (is_one_of(symbol.name, {"__cudaRegisterFunction", "__cudaRegisterVar", "__cudaRegisterManagedVar",
                                "__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary"})) {
      add_suffix(copy, symbol, *glue.suffix);
    } else if (glue.open_function && symbol.name == "__cudaRegisterFatBinary") {
      copy.rename_symbol(symbol, *glue.open_function);
    } else if (glue.open_function && symbol.name.starts_with("__cudaRegister")) {
      throw Error("{} must join a device link, but calls {}, which autordc does not know\nfix: compile it with -dc",
                  unit.name, symbol.name);
    }
  }
}

// The unit that defines each variable that the members share.
std::map<std::string_view, size_t> variable_definers(const LinkContext& context, const plan::DeviceModule& module) {
  std::map<std::string_view, size_t> definers;
  for (const size_t unit : module.owners) {
    if (context.units[unit].build >= plan::Build::ByHand) continue;
    const Names renamed = names_changed_by(module, unit);
    for (const DeviceSymbol& symbol : context.units[unit].code()->symbols) {
      const bool is_variable = symbol.registered && symbol.is_provided() && symbol.kind != SymbolKind::Kernel;
      if (is_variable && !renamed.contains(symbol.name)) definers.emplace(symbol.name, unit);
    }
  }
  return definers;
}

}  // namespace

std::optional<std::string> why_object_cannot_join(const LinkContext& context, size_t index) {
  const plan::Unit& unit = context.units[index];
  if (context.plan.modes[index] == plan::Mode::Promoted && unit.is_merged) {
    return fmt::format(
        "{} must join a device link, but a partial link (ld -r) merged it with other files\n"
        "fix: link its own object, or compile it with -dc",
        unit.name);
  }
  if (is_slim_lto_object(unit.object_bytes)) {
    return fmt::format(
        "{} must join a device link, but holds only the host compiler's IR\n"
        "fix: compile it with -Xcompiler -fno-lto",
        unit.name);
  }
  return std::nullopt;
}

elf::Editor& ObjectCopies::editor(size_t object) {
  const Object& original = context_.inputs.objects()[object];
  const auto [place, is_new] = editors_.try_emplace(object, original.bytes);
  elf::Editor& editor = place->second;
  if (!is_new) return editor;

  if (original.has_tripwire) disarm_tripwires(editor);

  // The linker would take a fat LTO object's IR, which has none of our changes.
  if (is_slim_lto_object(original.bytes)) return editor;
  for (const elf::Section& section : editor.file().sections()) {
    if (section.name.starts_with(".gnu.lto_")) editor.discard_section(section.name);
  }
  return editor;
}

// The symbol is an alias of the registration constructor, so that the glue can call that. Without one, another will do.
std::string ObjectCopies::member_symbol(size_t object, std::string_view module_suffix) {
  if (const std::string* known = find_in(member_symbols_, object)) return *known;

  elf::Editor& copy = editor(object);
  const std::string object_name = context_.object_name(object);
  const elf::Symbol* anchor = registration_constructor(copy);
  if (anchor == nullptr) anchor = plain_symbol(copy);
  if (anchor == nullptr)
    throw Error("{} holds only the host compiler's IR\nfix: compile it with -Xcompiler -fno-lto", object_name);

  std::string& name = member_symbols_[object];
  name = fmt::format("__autordc_member_{:.16}{}", digest_of(copy.file().bytes(), object_name), module_suffix);
  copy.add_alias(*anchor, name, STV_HIDDEN);
  return name;
}

std::string ObjectCopies::redirect_variables(size_t object, const std::string& suffix) {
  elf::Editor& copy = editor(object);
  for (const elf::Symbol& symbol : copy.symbols()) {
    if (!symbol.is_defined() && is_one_of(symbol.name, {"__cudaRegisterVar", "__cudaRegisterManagedVar"}))
      add_suffix(copy, symbol, suffix);
  }
  return suffixes_[object];
}

GlueMember ObjectCopies::join(size_t index, Names names, const std::string& module_suffix, size_t position) {
  const plan::Unit& unit = context_.units[index];
  const std::string suffix = fmt::format("{}_{}", module_suffix, position);
  elf::Editor& copy = editor(unit.object);
  GlueMember glue{.object = unit.object, .module_names = std::move(names)};
  if (context_.plan.modes[index] == plan::Mode::Promoted) {
    glue.open_function = std::string(kRegisterLinkedPrefix) + unit.own().id + suffix;
    if (!has_tile_code(copy)) copy.discard_section(fatbin::kLoadedSection);
  } else {
    for (const std::string_view function : unit.register_functions)
      glue.register_functions.push_back(std::string(function) + module_suffix);
    copy.discard_section(fatbin::kRelocatableSection);
    rename_for_module(copy, unit, module_suffix);
  }

  // A relocatable file's calls to the runtime need the glue only if the module has other names for some of its symbols.
  if (glue.open_function || !glue.module_names.empty()) {
    glue.suffix = suffix;
    suffixes_[unit.object] = suffix;
    redirect_registration(copy, unit, glue);
  }

  glue.symbol = member_symbol(unit.object, module_suffix);
  glue.symbol_registers = registration_constructor(copy) != nullptr && !has_tile_code(copy);
  copy.discard_section(kRecordSection);
  copy.rename_section(".nvFatBinSegment", ".data.unused");  // It points at code that is gone.
  return glue;
}

std::vector<GlueMember> ObjectCopies::join_module(const plan::DeviceModule& module) {
  const std::string module_suffix = suffix_of(context_, module);
  std::vector<GlueMember> members;
  for (const size_t unit : module.owners) {
    if (const auto obstacle = why_object_cannot_join(context_, unit)) throw Error(*obstacle);
    members.push_back(join(unit, names_in_module(context_, module, unit), module_suffix, members.size()));
  }

  const std::map<std::string_view, size_t> definers = variable_definers(context_, module);
  for (const size_t unit : module.owners) {
    if (context_.units[unit].build == plan::Build::Relocatable) bind_shadows(module, unit, module_suffix, definers);
  }
  return members;
}

// Makes the members' host code agree on each device variable's shadow, and hides the shadows from all other code.
//
// Host code names a device variable by its shadow, as in cudaMemcpyToSymbol(total, ...), and only the shadow that the
// defining file registers will do. Whole-program mode makes a shadow local, so no other file can reach it. Relocatable
// mode makes it global, so it could take the place of an unrelated host symbol, or meet the shadow of another module.
// The stubs of kernel templates have the same trouble, as the linker would keep one for all modules.
//
// So in the relocatable members that autordc compiled, these names get the module's suffix. They then meet each other,
// and nothing else in the program. A promoted owner's local shadow gets a global alias with that name:
//
//                                                         before             after
//     a.cu  relocatable  extern __device__ int total;     total, undefined   total_<module>, undefined
//     b.cu  promoted     __device__ int total;            total, local       also total_<module>, global
//     c.cpp              int total;                       total, global      unchanged
//
// A symbol that the module keeps as one file's own has another name there. That gets the suffix, so it meets nothing.
void ObjectCopies::bind_shadows(const plan::DeviceModule& module, size_t index, const std::string& module_suffix,
                                const std::map<std::string_view, size_t>& definers) {
  const plan::Unit& unit = context_.units[index];
  const auto& private_names = context_.inputs.objects()[unit.object].private_names;
  const Names renamed = names_changed_by(module, index);
  elf::Editor& copy = editor(unit.object);
  for (const elf::Symbol& symbol : copy.symbols()) {
    const size_t* definer = symbol.is_defined() ? nullptr : find_in(definers, symbol.name);
    const bool is_private = symbol.binding() != STB_LOCAL && private_names.contains(symbol.name);
    if (!is_private && definer == nullptr) continue;

    // A variable that the module leaves out still has its shadow, which must meet no other.
    std::string name(symbol.name);
    if (renamed.contains(name)) name = renamed.at(name).value_or(own_name(name, index));
    name += module_suffix;
    copy.rename_symbol(symbol, name);
    if (has(unit.weakened, symbol.name)) copy.set_binding(symbol, STB_WEAK);

    const bool needs_alias = definer != nullptr && context_.plan.modes[*definer] == plan::Mode::Promoted;
    if (needs_alias && !add_alias(context_.units[*definer].object, symbol.name, name)) {
      throw Error(
          "host code in {} names {}, but {} has been stripped of its local symbols\n"
          "fix: strip it with --strip-debug only, or compile it with -dc",
          unit.name, demangle(symbol.name), context_.units[*definer].name);
    }

    // A library's users may launch a kernel template that it instantiates.
    const bool is_library = context_.command.shared || context_.command.seals;
    const bool is_template_stub = is_private && symbol.type() == STT_FUNC;
    if (is_library && is_template_stub && !context_.selection->definer(symbol.name))
      copy.add_alias(symbol, symbol.name, ELF64_ST_VISIBILITY(symbol.entry.st_other));
  }
}

bool ObjectCopies::add_alias(size_t object, std::string_view device_name, std::string_view name) {
  elf::Editor& copy = editor(object);
  HostSymbolIndex& index = indexes_.try_emplace(object, copy.symbols()).first->second;
  const elf::Symbol* symbol = index.find(device_name);
  if (symbol != nullptr) copy.add_alias(*symbol, name, STV_HIDDEN);
  return symbol != nullptr;
}

}  // namespace autordc
