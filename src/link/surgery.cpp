#include "autordc/link/surgery.hpp"

#include <set>

#include "autordc/binary/fatbin.hpp"
#include "autordc/record/shadow.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

const elf::Symbol* find_symbol(const elf::Editor& editor, const std::function<bool(const elf::Symbol&)>& wanted) {
  const auto found = std::ranges::find_if(editor.symbols(), wanted);
  return found == editor.symbols().end() ? nullptr : &*found;
}

// Not an inline copy or a cold part, whose names have a dot. Stripping may have removed it, and ld -r may have brought
// more.
const elf::Symbol* registration_constructor(const elf::Editor& editor) {
  const auto is_it = [](const elf::Symbol& symbol) {
    return symbol.type() == STT_FUNC && contains(symbol.name, kRegistrationConstructor) && is_plain(symbol.name);
  };
  return std::ranges::count_if(editor.symbols(), is_it) == 1 ? find_symbol(editor, is_it) : nullptr;
}

bool is_slim_lto_object(std::string_view bytes) {
  const std::vector<elf::Symbol> symbols = elf::File(bytes).symbols(elf::Scope::Global);
  return std::ranges::any_of(symbols, [](const elf::Symbol& symbol) { return symbol.name == "__gnu_lto_slim"; });
}

// Stays the same from one link to the next, which lets the glue be cached.
std::string island_tag(const Analysis& analysis, const IslandJob& job) {
  Hasher tag;
  for (const Member& member : job.members) {
    tag.add(member.code->id);
    for (const std::string_view function : analysis.units()[member.unit].register_functions) tag.add(function);
    for (const std::string_view bytes : member.fatbins) tag.add(bytes);
  }
  return '_' + tag.digest().substr(0, 12);
}

std::map<std::string, std::string> island_names(const Module& own, const Member& member) {
  std::set<std::string_view> in_twin;
  for (const DeviceSymbol& symbol : member.code->symbols) in_twin.insert(symbol.name);
  std::map<std::string, std::string> names;
  for (const DeviceSymbol& symbol : own.symbols) {
    if (!symbol.registered) continue;
    const Strings candidates = relocatable_names(symbol.name, own.id, member.code->id);
    const auto found =
        std::ranges::find_if(candidates, [&in_twin](const std::string& name) { return in_twin.contains(name); });
    if (found == candidates.end() && symbol.kind == SymbolKind::Kernel) {
      throw Error("the relocatable form of ", member.name, " lacks its kernel ", demangle(symbol.name),
                  "\nfix: compile it with -dc");
    }
    if (found != candidates.end() || symbol.linkage == Linkage::Imported)
      names[symbol.name] = found != candidates.end() ? *found : symbol.name;
  }
  return names;
}

}  // namespace

std::string surgery_obstacle(const Analysis& analysis, const IslandJob& job) {
  for (const Member& member : job.members) {
    const DeviceUnit& unit = analysis.units()[member.unit];
    if (member.mode == plan::Mode::Promoted && unit.is_merged) {
      return cat(member.name, " must join a device link, but a partial link (ld -r) merged it with other files\n",
                 "fix: link its own object, or compile it with -dc");
    }
    if (!member.only_lends() && is_slim_lto_object(analysis.inputs().objects()[unit.object].bytes)) {
      return cat(member.name, " must join a device link, but holds only the host compiler's IR\n",
                 "fix: compile it with -Xcompiler -fno-lto");
    }
  }
  return {};
}

elf::Editor& Surgery::editor(size_t object) {
  const Object& original = analysis_.inputs().objects()[object];
  const auto [place, is_new] = editors_.try_emplace(object, original.bytes);
  elf::Editor& editor = place->second;
  if (!is_new) return editor;
  if (original.has_warning) editor.discard_section(kWarningSection);
  // The linker would take a fat LTO object's IR, which has none of our changes.
  for (const elf::Section& section :
       is_slim_lto_object(original.bytes) ? std::vector<elf::Section>() : editor.file().sections()) {
    if (section.name.starts_with(".gnu.lto_")) editor.discard_section(section.name);
  }
  return editor;
}

std::string Surgery::marker(size_t object) {
  if (const auto known = markers_.find(object); known != markers_.end()) return known->second;
  elf::Editor& copy = editor(object);
  const elf::Symbol* anchor = registration_constructor(copy);
  const auto is_in_plain_section = [&copy](const elf::Symbol& symbol) {
    const std::vector<elf::Section>& sections = copy.file().sections();
    return symbol.is_defined() && symbol.entry.st_shndx < std::min<size_t>(sections.size(), SHN_LORESERVE) &&
           (sections[symbol.entry.st_shndx].header.sh_flags & (SHF_ALLOC | SHF_GROUP | SHF_TLS)) == SHF_ALLOC;
  };
  if (anchor == nullptr) anchor = find_symbol(copy, is_in_plain_section);
  if (anchor == nullptr)
    throw Error(analysis_.object_name(object),
                " holds only the host compiler's IR\nfix: compile it with -Xcompiler -fno-lto");
  return markers_[object] = [&] {
    const std::string name =
        cat("__autordc_member_", digest_of(copy.file().bytes(), analysis_.object_name(object)).substr(0, 16));
    copy.add_alias(*anchor, name, STV_HIDDEN);
    return name;
  }();
}

GlueMember Surgery::promote(const Member& member, const std::string& tag, size_t position) {
  const DeviceUnit& unit = analysis_.units()[member.unit];
  GlueMember glue;
  glue.suffix = cat(tag, '_', position);
  glue.open_function = cat(kRegisterLinkedPrefix, unit.own().id, glue.suffix);
  glue.island_names = island_names(unit.own(), member);
  elf::Editor& copy = editor(unit.object);
  copy.discard_section(fatbin::kLoadedSection);
  for (const elf::Symbol& symbol : copy.symbols()) {
    if (symbol.is_defined()) continue;
    if (symbol.name == "__cudaRegisterFatBinary") {
      copy.rename_symbol(symbol, glue.open_function);
    } else if (has(redirected_functions(), symbol.name)) {
      copy.rename_symbol(symbol, cat(symbol.name, glue.suffix));
    } else if (symbol.name.starts_with("__cudaRegister")) {
      throw Error(member.name, " must join a device link, but calls ", symbol.name,
                  ", which autordc does not know\nfix: compile it with -dc");
    }
  }
  return glue;
}

// With the tag in its names, the copy clashes with no other device link, even one of the same libcudadevrt.
GlueMember Surgery::adopt(const Member& member, const std::string& tag) {
  const DeviceUnit& unit = analysis_.units()[member.unit];
  GlueMember glue;
  for (const std::string_view function : unit.register_functions) glue.register_functions.push_back(cat(function, tag));
  elf::Editor& copy = editor(unit.object);
  copy.discard_section(fatbin::kRelocatableSection);
  for (const elf::Symbol& symbol : copy.symbols()) {
    const bool is_runtimes =
        member.build == plan::Build::DeviceRuntime && symbol.is_defined() && symbol.binding() == STB_GLOBAL;
    if (is_runtimes || has(unit.register_functions, symbol.name) || symbol.name.starts_with("__fatbinwrap")) {
      copy.rename_symbol(symbol, cat(symbol.name, tag));
    }
  }
  return glue;
}

std::vector<GlueMember> Surgery::join_island(const IslandJob& job) {
  if (const std::string obstacle = surgery_obstacle(analysis_, job); !obstacle.empty()) throw Error(obstacle);
  const std::string tag = island_tag(analysis_, job);
  std::vector<GlueMember> members;
  for (const Member& member : job.members) {
    if (member.only_lends()) continue;
    const size_t object = analysis_.units()[member.unit].object;
    GlueMember& glue = members.emplace_back(member.mode == plan::Mode::Promoted ? promote(member, tag, members.size())
                                                                                : adopt(member, tag));
    glue.marker = marker(object);
    glue.marker_registers = registration_constructor(editor(object)) != nullptr;
    editor(object).discard_section(kRecordSection);
    editor(object).rename_section(".nvFatBinSegment", ".data.unused");  // It points at code that is gone.
  }
  bind_shadows(job, tag);
  return members;
}

// In our relocatable members, the host names of device variables and kernel templates get the island's tag.
// They then meet each other, and nothing else in the program.
void Surgery::bind_shadows(const IslandJob& job, const std::string& tag) {
  std::map<std::string_view, const Member*> variables;
  for (const Member& member : job.members) {
    for (const DeviceSymbol& symbol : member.code->symbols) {
      const bool is_variable = symbol.registered && symbol.is_provided() && symbol.kind != SymbolKind::Kernel;
      if (is_variable && member.is_ours() && !member.only_lends()) variables.emplace(symbol.name, &member);
    }
  }
  for (const Member& member : job.members) {
    if (member.build != plan::Build::Relocatable) continue;
    const size_t object = analysis_.units()[member.unit].object;
    for (const elf::Symbol& symbol : editor(object).symbols()) {
      const auto owner = symbol.is_defined() ? variables.end() : variables.find(symbol.name);
      const bool is_private =
          symbol.binding() != STB_LOCAL && analysis_.inputs().objects()[object].private_names.contains(symbol.name);
      if (!is_private && owner == variables.end()) continue;
      editor(object).rename_symbol(symbol, cat(symbol.name, tag));
      if (owner != variables.end() && owner->second->mode == plan::Mode::Promoted &&
          !export_symbol(analysis_.units()[owner->second->unit].object, symbol.name, cat(symbol.name, tag))) {
        throw Error(
            "host code in ", member.name, " names ", demangle(symbol.name), ", but ", owner->second->name,
            " has been stripped of its local symbols\nfix: strip it with --strip-debug only, or compile it with -dc");
      }
      // A library's users may launch a kernel template that it instantiates.
      const bool is_exported = (analysis_.command().shared || analysis_.command().seals) && is_private &&
                               symbol.type() == STT_FUNC && !analysis_.selection().definer(symbol.name);
      if (is_exported) editor(object).add_alias(symbol, symbol.name, ELF64_ST_VISIBILITY(symbol.entry.st_other));
    }
  }
}

bool Surgery::export_symbol(size_t object, std::string_view device_name, std::string_view name) {
  elf::Editor& copy = editor(object);
  const elf::Symbol* symbol = find_host_symbol(copy.symbols(), device_name);
  if (symbol != nullptr) copy.add_alias(*symbol, name, STV_HIDDEN);
  return symbol != nullptr;
}

void Surgery::add_exports() {
  for (const Export& wanted : analysis_.exports())
    export_symbol(analysis_.units()[wanted.unit].object, wanted.name, wanted.name);
}

void Surgery::silence_warnings() {
  const std::vector<Object>& objects = analysis_.inputs().objects();
  for (size_t object = 0; object < objects.size(); ++object) {
    if (objects[object].has_warning && analysis_.selection().is_linked(object)) editor(object);
  }
}

std::vector<size_t> Surgery::changed_objects() const {
  std::vector<size_t> objects;
  for (const auto& [object, editor] : editors_) objects.push_back(object);
  return objects;
}

std::map<size_t, std::string> Surgery::finish() const {
  std::map<size_t, std::string> copies;
  for (const auto& [object, editor] : editors_) copies[object] = editor.finish();
  return copies;
}

}  // namespace autordc
