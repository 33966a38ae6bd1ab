#include "autordc/link/inputs/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/record/record.hpp"
#include "autordc/record/tripwires.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

constexpr size_t kMostScripts = 10'000;

std::pair<dev_t, ino_t> identity_of(const fs::path& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

bool is_readable(const fs::path& path) { return access(path.c_str(), R_OK) == 0; }

// The class, byte order and processor of any ELF file. Empty for other files.
std::string format_of(std::string_view bytes) {
  if (!bytes.starts_with(ELFMAG) || bytes.size() < sizeof(Elf32_Ehdr)) return {};
  return fmt::format("{}{}", bytes.substr(EI_CLASS, 2),
                     bytes.substr(offsetof(Elf64_Ehdr, e_machine), sizeof(Elf64_Half)));
}

// Copies the names into `pool`, so that the file's pages need not stay in memory.
void move_names(std::vector<HostSymbol>& symbols, std::string& pool) {
  for (const HostSymbol& symbol : symbols) pool += symbol.name;

  size_t offset = 0;
  for (HostSymbol& symbol : symbols) {
    symbol.name = std::string_view(pool).substr(offset, symbol.name.size());
    offset += symbol.name.size();
  }
}

}  // namespace

LinkInputs::LinkInputs(const LinkerCommand& command, FileSearch::LinkerFolders linker_folders)
    : search_(command, std::move(linker_folders)) {
  for (const LinkerInput& input : command.inputs) {
    if (input.is_script_option) note_folders_of_main_script(input);
  }

  for (const LinkerInput& input : command.inputs) {
    if (find_and_open({input})) continue;

    // Any other word may be the value of an option that is not in our table.
    if (input.is_library || is_one_of(fs::path(input.name).extension().native(), {".o", ".a", ".so"}))
      not_found_.push_back(fmt::format("{}{}", input.is_library ? "-l" : "", input.name));
  }
}

// The linker reads a -T script before it looks for any library.
void LinkInputs::note_folders_of_main_script(const LinkerInput& input) {
  const std::optional<fs::path> path = search_.find(input, is_readable);
  for (const ScriptEntry& entry : read_linker_script(path ? read_file(*path) : "")) {
    if (entry.kind == ScriptEntry::Kind::Folder) search_.add_folder(entry.name);
  }
}

void LinkInputs::add_library(const std::string& path) { open({{.name = path, .word_count = 0}}, path); }

bool LinkInputs::can_find_library(const std::string& name) {
  return search_.find({.name = name, .is_library = true}, is_readable).has_value();
}

void LinkInputs::replace(size_t object, std::string bytes) {
  Object& changed = objects_[object];
  changed.bytes = replacements_.emplace_back(std::move(bytes));
  changed.is_replaced = true;
  changed.is_armed = true;
  changed.private_names.clear();
  symbols_[object].reset();
}

std::optional<fs::path> LinkInputs::find_and_open(const Mention& mention) {
  const auto opens = [&](const fs::path& path) { return open(mention, path); };
  return search_.find(mention.argument, opens, mention.script ? scripts_[*mention.script].path : "");
}

bool LinkInputs::open(const Mention& mention, const fs::path& path) {
  if (const auto known = path.extension() != ".o" ? libraries_.find(identity_of(path)) : libraries_.end();
      known != libraries_.end()) {
    InputFile& file = files_[known->second];
    file.mentions.push_back(mention);
    if (mention.argument.whole_archive) file.argument = mention.argument;
    return true;
  }

  try {
    return add_file(mention, path);
  } catch (const Error& error) {
    unreadable_.push_back(fmt::format("{}: {}", path.native(), error.what()));
    return true;
  }
}

bool LinkInputs::is_for_other_machine(const Mention& mention, std::string_view bytes) {
  const std::string machine = format_of(bytes);
  if (machine_.empty() && !mention.argument.is_library) machine_ = machine;
  const bool is_searched_for = mention.argument.is_library || mention.script;
  return is_searched_for && !machine.empty() && !machine_.empty() && machine != machine_;
}

bool LinkInputs::add_file(const Mention& mention, const fs::path& path) {
  const MappedFile& mapping = mappings_.emplace_back(path);
  const std::string_view bytes = mapping.bytes();
  InputFile file{
      .path = path, .argument = mention.argument, .mentions = {mention}, .first_object = objects_.size(), .index = {}};
  if (is_for_other_machine(mention, bytes)) return false;

  if (ar::is_archive(bytes)) {
    ar::Archive archive = ar::read(bytes);
    const std::vector<Object> members = members_of(mention, path, archive);
    if (!members.empty() && is_for_other_machine(mention, members[0].bytes)) return false;
    for (const Object& member : members) add_object(fmt::format("{}({})", file.path, member.member_name), member);
    file.kind = InputKind::Archive;
    file.index = std::move(archive.index);
  } else if (elf::is_elf(bytes) || is_llvm_bitcode(bytes)) {
    if (elf::is_elf(bytes) && elf::File(bytes).header().e_type == ET_DYN) file.kind = InputKind::SharedLibrary;
    add_object(path, {.bytes = bytes, .own_mapping = &mapping});
  } else if (!contains(bytes, {"\0", 1})) {
    add_script(mention, path, bytes);
    return true;
  }

  file.object_count = objects_.size() - file.first_object;
  if (file.kind != InputKind::Object) libraries_[identity_of(path)] = files_.size();
  InputFile& added = files_.emplace_back(std::move(file));

  // lld and mold search an archive that has no index, too.
  if (added.is_searched() && added.index.empty()) index_objects(added);

  if (added.kind == InputKind::Object && added.object_count == 1 && objects_.back().has_device_code) {
    symbols(objects_.size() - 1);  // While its pages are at hand.
  } else if (added.kind != InputKind::SharedLibrary) {
    mapping.release_pages();
  }
  return true;
}

// Scripts nest, and each is read again wherever it is named, so their number must be bounded.
void LinkInputs::add_script(const Mention& mention, const fs::path& path, std::string_view text) {
  for (auto outer = mention.script; outer; outer = scripts_[*outer].mention.script) {
    if (is_same_file(scripts_[*outer].path, path)) throw Error("it is a linker script that names itself");
  }
  if (scripts_.size() == kMostScripts) throw Error("the link reads more than {} linker scripts", kMostScripts);

  const size_t index = scripts_.size();
  LinkerScript& script = scripts_.emplace_back(LinkerScript{path, text, mention, read_linker_script(text), {}});
  if (script.entries.empty() && is_one_of(path.extension().native(), {".o", ".a"}))
    throw Error(text.empty() ? "it is empty" : "it is text, not an object or an archive");

  script.found.resize(script.entries.size());
  for (size_t entry_index = 0; entry_index < script.entries.size(); ++entry_index) {
    const ScriptEntry& entry = script.entries[entry_index];
    if (entry.kind == ScriptEntry::Kind::Folder) {
      search_.add_folder(entry.name);
      continue;
    }

    Mention named{mention.argument, index, entry_index};
    named.argument.name = entry.name;
    named.argument.is_library = entry.kind == ScriptEntry::Kind::Library;
    named.argument.is_script_option = false;
    script.found[entry_index] = find_and_open(named).value_or("");
  }
}

std::vector<Object> LinkInputs::members_of(const Mention& mention, const fs::path& path, const ar::Archive& archive) {
  std::vector<Object> members;
  const MappedFile* mapping = nullptr;
  for (const ar::Member& member : archive.members) {
    if (!archive.thin) {
      members.push_back({.member_name = member.name, .bytes = member.bytes});
      continue;
    }

    // GNU ld and lld miss a member's file only if they need it.
    const std::string own_path = path.parent_path() / member.name;
    if (!mention.argument.whole_archive && !is_file(own_path)) {
      unreadable_.push_back(fmt::format("{}: its member {} is gone", path.native(), own_path));
      members.push_back({.member_name = member.name, .bytes = {}});
      continue;
    }

    // The members of one nested archive follow each other, so they can share a mapping.
    const bool is_mapped = mapping != nullptr && members.back().own_path == own_path;
    if (!is_mapped) mapping = &mappings_.emplace_back(own_path);
    const ar::Member held = member.nested_at == 0 ? ar::Member{member.name, mapping->bytes()}
                                                  : ar::member_at(mapping->bytes(), member.nested_at);
    members.push_back({.member_name = held.name,
                       .bytes = held.bytes,
                       .own_mapping = mapping,
                       .own_path = name_pools_.emplace_back(own_path)});
  }
  return members;
}

void LinkInputs::index_objects(InputFile& file) {
  for (size_t member = 0; member < file.object_count; ++member) {
    for (const HostSymbol& symbol : symbols(file.first_object + member)) {
      if (symbol.defined) file.index.push_back({symbol.name, member});
    }
  }
}

void LinkInputs::add_object(const std::string& name, Object object) {
  object.file = files_.size();
  try {
    if (elf::is_elf(object.bytes)) {
      const elf::File file(object.bytes);
      for (const elf::Section& section : file.sections()) {
        object.has_device_code |=
            file.header().e_type == ET_REL && is_one_of(section.name, {kRecordSection, fatbin::kRelocatableSection});
      }
      object.is_armed = object.has_device_code && is_armed(file);
    }
  } catch (const FormatError& error) {
    unreadable_.push_back(fmt::format("{}: {}", name, error.what()));
  }

  objects_.push_back(std::move(object));
  symbols_.emplace_back();
}

uint16_t LinkInputs::machine() const {
  for (const Object& object : objects_) {
    if (const std::optional<uint16_t> found = elf::machine_of(object.bytes)) return *found;
  }
  return EM_NONE;
}

std::string LinkInputs::name(size_t object) const {
  const InputFile& file = file_of(object);
  return file.kind == InputKind::Archive ? fmt::format("{}({})", file.path, objects_[object].member_name) : file.path;
}

const std::vector<HostSymbol>& LinkInputs::symbols(size_t object) {
  std::optional<std::vector<HostSymbol>>& symbols = symbols_[object];
  if (symbols) return *symbols;

  try {
    symbols = read_host_symbols(objects_[object].bytes);
    std::erase_if(*symbols, [](const HostSymbol& symbol) { return is_tripwire(symbol.name); });
    if (file_of(object).kind != InputKind::SharedLibrary) move_names(*symbols, name_pools_.emplace_back());
  } catch (const FormatError&) {
    symbols.emplace();
  }

  if (file_of(object).kind != InputKind::SharedLibrary) release_pages(object);
  return *symbols;
}

bool LinkInputs::is_device_runtime(size_t object) {
  const auto is_registration = [](const HostSymbol& symbol) { return symbol.name.starts_with(kRegisterLinkedPrefix); };
  const auto is_version = [](const HostSymbol& symbol) {
    return symbol.defined && symbol.name == kDeviceRuntimeVersion;
  };
  return std::ranges::any_of(symbols(object), is_version) &&
         std::ranges::count_if(symbols(object), is_registration) == 1;
}

bool LinkInputs::brings_device_code(size_t object) {
  const InputFile& file = file_of(object);
  return objects_[object].has_device_code &&
         !(file.is_searched() && file.object_count == 1 && is_device_runtime(object));
}

void LinkInputs::release_pages(size_t object) const {
  if (objects_[object].own_mapping != nullptr) objects_[object].own_mapping->release_pages();
}

}  // namespace autordc
