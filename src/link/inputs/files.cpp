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
  // The linker reads a -T script before it looks for any library.
  for (const LinkerInput& input : command.inputs) {
    if (!input.is_script_option) continue;
    const std::optional<fs::path> path = search_.find(input, is_readable);
    if (!path) continue;
    for (const ScriptEntry& entry : read_linker_script(read_file(*path))) {
      if (entry.kind == ScriptEntry::Kind::Folder) search_.add_folder(entry.name);
    }
  }

  for (const LinkerInput& input : command.inputs) {
    if (find_and_open({input})) continue;

    // Any other word may be the value of an option that is not in our table.
    const bool is_binary = is_one_of(fs::path(input.name).extension().native(), {".o", ".a", ".so"});
    if (input.is_library || is_binary) not_found_.push_back(input.is_library ? "-l" + input.name : input.name);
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
  changed.has_tripwire = true;
  changed.private_names.clear();
  symbols_[object].reset();
}

std::optional<fs::path> LinkInputs::find_and_open(const Mention& mention) {
  const auto opens = [&](const fs::path& path) { return open(mention, path); };
  return search_.find(mention.argument, opens, mention.script ? scripts_[*mention.script].path : "");
}

bool LinkInputs::open(const Mention& mention, const fs::path& path) {
  const size_t* known = path.extension() == ".o" ? nullptr : find_in(libraries_, identity_of(path));
  if (known != nullptr) {
    InputFile& file = files_[*known];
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

// By the class, the byte order and the processor of any ELF file.
bool LinkInputs::is_for_other_machine(const Mention& mention, std::string_view bytes) {
  if (!bytes.starts_with(ELFMAG) || bytes.size() < sizeof(Elf32_Ehdr)) return false;

  std::string format(bytes.substr(EI_CLASS, 2));
  format += bytes.substr(offsetof(Elf64_Ehdr, e_machine), sizeof(Elf64_Half));
  if (!format_ && !mention.argument.is_library) format_ = format;
  const bool is_searched_for = mention.argument.is_library || mention.script;
  return is_searched_for && format_ && format != *format_;
}

bool LinkInputs::add_file(const Mention& mention, const fs::path& path) {
  const MappedFile& mapping = mappings_.emplace_back(path);
  const std::string_view bytes = mapping.bytes();
  if (is_for_other_machine(mention, bytes)) return false;

  InputFile file{.path = path, .argument = mention.argument, .mentions = {mention}, .first_object = objects_.size()};
  std::vector<Object> objects;
  if (ar::is_archive(bytes)) {
    ar::Archive archive = ar::read(bytes);
    objects = members_of(mention, path, archive);
    if (!objects.empty() && is_for_other_machine(mention, objects[0].bytes)) return false;
    file.kind = InputKind::Archive;
    file.index = std::move(archive.index);
  } else if (elf::is_elf(bytes) || is_llvm_bitcode(bytes)) {
    if (elf::is_elf(bytes) && elf::File(bytes).header().e_type == ET_DYN) file.kind = InputKind::SharedLibrary;
    objects.push_back({.bytes = bytes, .own_mapping = &mapping});
  } else if (!contains(bytes, {"\0", 1})) {
    add_script(mention, path, bytes);
    return true;
  }

  file.object_count = objects.size();
  if (file.kind != InputKind::Object) libraries_[identity_of(path)] = files_.size();
  InputFile& added = files_.emplace_back(std::move(file));

  // lld and mold search an archive that has no index, too.
  const bool needs_index = added.is_searched() && added.index.empty();
  for (size_t member = 0; member < objects.size(); ++member) {
    add_object(std::move(objects[member]));
    if (!needs_index) continue;
    for (const HostSymbol& symbol : symbols(added.first_object + member)) {
      if (symbol.defined) added.index.push_back({symbol.name, member});
    }
  }

  if (added.kind == InputKind::Object && added.object_count == 1 && objects_.back().has_device_code) {
    symbols(added.first_object);  // While its pages are at hand.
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
  LinkerScript& script = scripts_.emplace_back(LinkerScript{path, text, mention, read_linker_script(text)});
  if (script.entries.empty() && is_one_of(path.extension().native(), {".o", ".a"}))
    throw Error(text.empty() ? "it is empty" : "it is text, not an object or an archive");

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
    const std::optional<fs::path> found = find_and_open(named);
    if (found && entry.kind == ScriptEntry::Kind::File) script.found[entry_index] = *found;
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
    ar::Member held{member.name, mapping->bytes()};
    if (member.nested_at != 0) held = ar::member_at(mapping->bytes(), member.nested_at);
    members.push_back({.member_name = held.name,
                       .bytes = held.bytes,
                       .own_mapping = mapping,
                       .own_path = name_pools_.emplace_back(own_path)});
  }
  return members;
}

// To the last file.
void LinkInputs::add_object(Object object) {
  object.file = files_.size() - 1;
  Object& added = objects_.emplace_back(std::move(object));
  symbols_.emplace_back();
  if (!elf::is_elf(added.bytes)) return;

  const auto holds_device_code = [](const elf::Section& section) {
    return is_one_of(section.name, {kRecordSection, fatbin::kRelocatableSection});
  };
  try {
    const elf::File file(added.bytes);
    added.has_device_code = file.header().e_type == ET_REL && std::ranges::any_of(file.sections(), holds_device_code);
    added.has_tripwire = added.has_device_code && is_armed(file);
  } catch (const FormatError& error) {
    unreadable_.push_back(fmt::format("{}: {}", name(objects_.size() - 1), error.what()));
  }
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

// In an object that nvcc made, the symbol table names only a scratch file.
std::optional<std::string> LinkInputs::source_name(size_t object) const {
  if (is_shared_library(object) || !elf::is_elf(bytes(object))) return std::nullopt;
  try {
    const std::string_view source = elf::File(bytes(object)).source_name();
    if (source.empty() || contains(source, "cudafe1") || source.starts_with("tmpxft_")) return std::nullopt;
    return std::string(source);
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

const std::vector<HostSymbol>& LinkInputs::symbols(size_t object) {
  std::optional<std::vector<HostSymbol>>& symbols = symbols_[object];
  if (symbols) return *symbols;

  try {
    symbols = read_host_symbols(objects_[object].bytes);
    std::erase_if(*symbols, [](const HostSymbol& symbol) { return is_tripwire(symbol.name); });
  } catch (const FormatError&) {
    symbols.emplace();
  }

  if (is_shared_library(object)) return *symbols;
  move_names(*symbols, name_pools_.emplace_back());
  release_pages(object);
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
  if (!objects_[object].has_device_code) return false;
  const InputFile& file = file_of(object);
  return !(file.is_searched() && file.object_count == 1 && is_device_runtime(object));
}

void LinkInputs::release_pages(size_t object) const {
  if (objects_[object].own_mapping != nullptr) objects_[object].own_mapping->release_pages();
}

}  // namespace autordc
