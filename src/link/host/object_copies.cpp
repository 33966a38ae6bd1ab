#include "autordc/link/host/object_copies.hpp"

#include <set>

#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/host/c_compiler.hpp"
#include "autordc/record/shadow.hpp"
#include "autordc/record/tripwires.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

const elf::Symbol* find_symbol(const elf::Editor& editor, const std::function<bool(const elf::Symbol&)>& wanted) {
  const auto found = std::ranges::find_if(editor.symbols(), wanted);
  return found == editor.symbols().end() ? nullptr : &*found;
}

// The function that nvcc adds to register the object's device code, and not an inline copy or a cold part of it, whose
// names have a dot. Null unless there is just one: stripping may have removed it, and ld -r may have brought more.
const elf::Symbol* registration_constructor(const elf::Editor& editor) {
  const auto is_constructor = [](const elf::Symbol& symbol) {
    return symbol.type() == STT_FUNC && contains(symbol.name, kRegistrationConstructor) && is_plain(symbol.name);
  };
  return std::ranges::count_if(editor.symbols(), is_constructor) == 1 ? find_symbol(editor, is_constructor) : nullptr;
}

// Tile code stays in the object, and is registered by the object's own constructor, which must then run only once.
bool has_tile_code(const elf::Editor& editor) { return !editor.file().contents(fatbin::kTileWrapperSection).empty(); }

// The tag stays the same from one link to the next, which lets the glue be cached.
std::string module_tag(const LinkContext& context, const plan::DeviceModule& module) {
  Hasher tag;
  for (const size_t unit : module.files) {
    tag.add(context.units[unit].digest);
    for (const std::string_view function : context.units[unit].register_functions) tag.add(function);
  }
  return '_' + tag.digest().substr(0, 12);
}

// The names that a relocatable owner, or the twin of a promoted one, has otherwise in its module. A variable that the
// module leaves out still has its shadow, which must meet no other.
Names renamed_in(const plan::DeviceModule& module, size_t unit) {
  const auto found = module.renamed.find(unit);
  Names names = found == module.renamed.end() ? Names() : found->second;
  for (auto& [in_unit, in_module] : names) {
    if (in_module.empty()) in_module = own_name(in_unit, unit);
  }
  return names;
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

  if (original.is_armed) disarm_tripwires(editor);

  // The linker would take a fat LTO object's IR, which has none of our changes.
  for (const elf::Section& section :
       is_slim_lto_object(original.bytes) ? std::vector<elf::Section>() : editor.file().sections()) {
    if (section.name.starts_with(".gnu.lto_")) editor.discard_section(section.name);
  }
  return editor;
}

std::string ObjectCopies::member_symbol(size_t object, std::string_view tag) {
  if (const auto known = member_symbols_.find(object); known != member_symbols_.end()) return known->second;

  // The symbol is an alias of the registration constructor, so that the glue can call that. Without one, any symbol in
  // a section that the linker neither folds nor treats as thread-local will do.
  elf::Editor& copy = editor(object);
  const elf::Symbol* anchor = registration_constructor(copy);
  const auto is_in_plain_section = [&copy](const elf::Symbol& symbol) {
    const std::vector<elf::Section>& sections = copy.file().sections();
    return symbol.is_defined() && symbol.entry.st_shndx < std::min<size_t>(sections.size(), SHN_LORESERVE) &&
           (sections[symbol.entry.st_shndx].header.sh_flags & (SHF_ALLOC | SHF_GROUP | SHF_TLS)) == SHF_ALLOC;
  };
  if (anchor == nullptr) anchor = find_symbol(copy, is_in_plain_section);
  if (anchor == nullptr)
    throw Error("{} holds only the host compiler's IR\nfix: compile it with -Xcompiler -fno-lto",
                context_.object_name(object));

  return member_symbols_[object] = [&] {
    const std::string name = fmt::format(
        "__autordc_member_{}{}", digest_of(copy.file().bytes(), context_.object_name(object)).substr(0, 16), tag);
    copy.add_alias(*anchor, name, STV_HIDDEN);
    return name;
  }();
}

std::string ObjectCopies::redirect_variables(size_t object, const std::string& suffix) {
  elf::Editor& copy = editor(object);
  for (const elf::Symbol& symbol : copy.symbols()) {
    if (!symbol.is_defined() && is_one_of(symbol.name, {"__cudaRegisterVar", "__cudaRegisterManagedVar"}))
      copy.rename_symbol(symbol, fmt::format("{}{}", symbol.name, suffix));
  }
  return suffixes_[object];
}

void ObjectCopies::redirect_registration(size_t unit, const GlueMember& glue) {
  suffixes_[context_.units[unit].object] = glue.suffix;
  elf::Editor& copy = editor(context_.units[unit].object);
  for (const elf::Symbol& symbol : copy.symbols()) {
    if (symbol.is_defined()) continue;
    if (has(redirected_functions(), symbol.name)) {
      copy.rename_symbol(symbol, fmt::format("{}{}", symbol.name, glue.suffix));
    } else if (glue.open_function.empty()) {
      continue;
    } else if (symbol.name == "__cudaRegisterFatBinary") {
      copy.rename_symbol(symbol, glue.open_function);
    } else if (symbol.name.starts_with("__cudaRegister")) {
      throw Error(
          "{} must join a device link, but calls {}, which autordc does not know\n"
          "fix: compile it with -dc",
          context_.units[unit].name, symbol.name);
    }
  }
}

GlueMember ObjectCopies::join_promoted(size_t unit, const std::string& suffix, const Names& names) {
  const Summary& own = context_.units[unit].own();
  GlueMember glue;
  glue.suffix = suffix;
  glue.open_function = fmt::format("{}{}{}", kRegisterLinkedPrefix, own.id, suffix);
  glue.module_names = names;

  elf::Editor& copy = editor(context_.units[unit].object);
  if (!has_tile_code(copy)) copy.discard_section(fatbin::kLoadedSection);
  redirect_registration(unit, glue);
  return glue;
}

// With the tag in its names, the copy clashes with no other device link, even one of the same libcudadevrt.
GlueMember ObjectCopies::join_relocatable(size_t unit, const std::string& tag, const std::string& suffix,
                                          const Names& renamed) {
  const plan::Unit& own = context_.units[unit];
  GlueMember glue;
  for (const std::string_view function : own.register_functions)
    glue.register_functions.push_back(fmt::format("{}{}", function, tag));

  elf::Editor& copy = editor(own.object);
  copy.discard_section(fatbin::kRelocatableSection);
  for (const elf::Symbol& symbol : copy.symbols()) {
    const bool is_device_runtime_symbol =
        own.build == plan::Build::DeviceRuntime && symbol.is_defined() && symbol.binding() == STB_GLOBAL;
    if (is_device_runtime_symbol || has(own.register_functions, symbol.name) ||
        symbol.name.starts_with(kFatbinWrapperPrefix)) {
      copy.rename_symbol(symbol, fmt::format("{}{}", symbol.name, tag));
    }
  }

  // Its calls to the runtime need the glue only if the module has other names for some of its symbols.
  if (renamed.empty()) return glue;
  glue.suffix = suffix;
  glue.module_names = renamed;
  redirect_registration(unit, glue);
  return glue;
}

std::vector<GlueMember> ObjectCopies::join_module(const plan::DeviceModule& module) {
  const std::string tag = module_tag(context_, module);

  std::vector<GlueMember> members;
  for (const size_t unit : module.owners) {
    const std::string suffix = fmt::format("{}_{}", tag, members.size());
    if (const auto obstacle = why_object_cannot_join(context_, unit)) throw Error(*obstacle);
    const Names renamed = names_in_module(context_, module, unit);
    const bool is_promoted = context_.plan.modes[unit] == plan::Mode::Promoted;
    GlueMember& glue = members.emplace_back(is_promoted ? join_promoted(unit, suffix, renamed)
                                                        : join_relocatable(unit, tag, suffix, renamed));

    const size_t object = context_.units[unit].object;
    glue.symbol = member_symbol(object, tag);
    glue.pulls_member = context_.command.seals;
    glue.compiler_options = protection_options(context_.inputs.objects()[object].bytes);
    glue.symbol_registers = registration_constructor(editor(object)) != nullptr && !has_tile_code(editor(object));

    editor(object).discard_section(kRecordSection);
    editor(object).rename_section(".nvFatBinSegment", ".data.unused");  // It points at code that is gone.
  }

  bind_shadows(module, tag);
  return members;
}

// Makes the members' host code agree on each device variable's shadow, and hides the shadows from all other code.
//
// Host code names a device variable by its shadow, as in cudaMemcpyToSymbol(total, ...), and only the shadow that the
// defining file registers will do. Whole-program mode makes a shadow local, so no other file can reach it. Relocatable
// mode makes it global, so it could take the place of an unrelated host symbol, or meet the shadow of another module.
// The stubs of kernel templates have the same trouble, as the linker would keep one for all modules.
//
// So in the relocatable members that autordc compiled, these names get the module's tag. They then meet each other, and
// nothing else in the program. A promoted owner's local shadow gets a global alias with that name:
//
//                                                         before             after
//     a.cu  relocatable  extern __device__ int total;     total, undefined   total_<tag>, undefined
//     b.cu  promoted     __device__ int total;            total, local       also total_<tag>, global
//     c.cpp              int total;                       total, global      unchanged
//
// A symbol that the module keeps as one file's own has another name there, and is tagged under that, so it meets
// nothing.
void ObjectCopies::bind_shadows(const plan::DeviceModule& module, const std::string& tag) {
  // The unit that defines each variable that the members share.
  std::map<std::string_view, size_t> definers;
  for (const size_t unit : module.owners) {
    const Names renamed = renamed_in(module, unit);
    for (const DeviceSymbol& symbol : context_.units[unit].code()->symbols) {
      const bool is_variable = symbol.registered && symbol.is_provided() && symbol.kind != SymbolKind::Kernel;
      if (is_variable && context_.units[unit].build < plan::Build::ByHand && !renamed.contains(symbol.name))
        definers.emplace(symbol.name, unit);
    }
  }

  for (const size_t unit : module.owners) {
    if (context_.units[unit].build != plan::Build::Relocatable) continue;

    const size_t object = context_.units[unit].object;
    const Names renamed = renamed_in(module, unit);
    for (const elf::Symbol& symbol : editor(object).symbols()) {
      const auto definer = symbol.is_defined() ? definers.end() : definers.find(symbol.name);
      const bool is_private =
          symbol.binding() != STB_LOCAL && context_.inputs.objects()[object].private_names.contains(symbol.name);
      if (!is_private && definer == definers.end()) continue;

      const auto own_name = renamed.find(std::string(symbol.name));
      const std::string tagged_name =
          fmt::format("{}{}", own_name != renamed.end() ? own_name->second : symbol.name, tag);
      editor(object).rename_symbol(symbol, tagged_name);
      if (has(context_.units[unit].weakened, symbol.name)) editor(object).set_binding(symbol, STB_WEAK);
      if (definer != definers.end() && context_.plan.modes[definer->second] == plan::Mode::Promoted &&
          !export_symbol(context_.units[definer->second].object, symbol.name, tagged_name)) {
        throw Error(
            "host code in {} names {}, but {} has been stripped of its local symbols\n"
            "fix: strip it with --strip-debug only, or compile it with -dc",
            context_.units[unit].name, demangle(symbol.name), context_.units[definer->second].name);
      }

      // A library's users may launch a kernel template that it instantiates.
      const bool is_exported = (context_.command.shared || context_.command.seals) && is_private &&
                               symbol.type() == STT_FUNC && !context_.selection->definer(symbol.name);
      if (is_exported) editor(object).add_alias(symbol, symbol.name, ELF64_ST_VISIBILITY(symbol.entry.st_other));
    }
  }
}

bool ObjectCopies::export_symbol(size_t object, std::string_view device_name, std::string_view name) {
  elf::Editor& copy = editor(object);
  const elf::Symbol* symbol = indexes_.try_emplace(object, copy.symbols()).first->second.find(device_name);
  if (symbol != nullptr) copy.add_alias(*symbol, name, STV_HIDDEN);
  return symbol != nullptr;
}

void ObjectCopies::add_exports() {
  for (const Export& wanted : context_.exports)
    export_symbol(context_.units[wanted.unit].object, wanted.name, wanted.name);
}

void ObjectCopies::disarm_linked_objects() {
  const std::vector<Object>& objects = context_.inputs.objects();
  for (size_t object = 0; object < objects.size(); ++object) {
    if (objects[object].is_armed && context_.selection->is_linked(object)) editor(object);
  }
}

std::vector<size_t> ObjectCopies::changed_objects() const {
  std::vector<size_t> objects;
  for (const auto& [object, editor] : editors_) objects.push_back(object);
  return objects;
}

std::map<size_t, std::string> ObjectCopies::finish() const {
  std::map<size_t, std::string> copies;
  for (const auto& [object, editor] : editors_) copies[object] = editor.finish();
  return copies;
}

}  // namespace autordc
