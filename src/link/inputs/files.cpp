#include "autordc/link/inputs/files.hpp"

#include <sys/stat.h>

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/record/record.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

constexpr size_t kMostScriptDepth = 8;

std::pair<dev_t, ino_t> identity_of(const fs::path& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

// Copies the names into `pool`, so that the file's pages need not stay in memory.
void move_names(std::vector<HostSymbol>& symbols, std::string& pool) {
  for (const HostSymbol& symbol : symbols) pool += symbol.name;
  size_t at = 0;
  for (HostSymbol& symbol : symbols) {
    symbol.name = std::string_view(pool).substr(at, symbol.name.size());
    at += symbol.name.size();
  }
}

}  // namespace

LinkInputs::LinkInputs(const LinkerCommand& command) : command_(command) {
  for (const LinkerInput& input : command.inputs) {
    if (const std::optional<fs::path> path = locate(input, command)) {
      add(input, *path, {});
    } else if (input.is_library || is_one_of(fs::path(input.name).extension().native(), {".o", ".a", ".so"})) {
      // Any other word may be the value of an option that is not in our table.
      not_found_.push_back(cat(input.is_library ? "-l" : "", input.name));
    }
  }
}

void LinkInputs::add_library(const std::string& path) { add({.name = path, .word_count = 0}, path, {}); }

void LinkInputs::replace(size_t object, std::string bytes) {
  Object& changed = objects_[object];
  changed.bytes = replacements_.emplace_back(std::move(bytes));
  changed.has_warning = true;
  changed.private_names.clear();
  symbols_[object].reset();
}

// Scripts nest, to a bounded depth.
void LinkInputs::add(const LinkerInput& argument, const fs::path& path, Strings scripts) {
  const bool may_repeat = path.extension() != ".o";
  if (const auto known = may_repeat ? libraries_.find(identity_of(path)) : libraries_.end();
      known != libraries_.end()) {
    if (argument.whole_archive && known->second < files_.size()) files_[known->second].argument = argument;
    return;
  }
  try {
    const MappedFile& mapping = mappings_.emplace_back(path);
    const std::string_view bytes = mapping.bytes();
    InputFile file{
        .path = path, .argument = argument, .scripts = scripts, .first_object = objects_.size(), .index = {}};
    if (ar::is_archive(bytes)) {
      add_archive(file, bytes);
    } else if (elf::is_elf(bytes) || is_llvm_bitcode(bytes)) {
      if (elf::is_elf(bytes) && elf::File(bytes).header().e_type == ET_DYN) file.kind = InputKind::SharedLibrary;
      add_object(path, {.bytes = bytes, .own_mapping = &mapping});
    } else if (scripts.size() < kMostScriptDepth && !contains(bytes, {"\0", 1})) {
      libraries_[identity_of(path)] = SIZE_MAX;
      scripts.push_back(path);
      const std::vector<LinkerInput> named_inputs = linker_script_inputs(bytes, argument);
      if (named_inputs.empty() && is_one_of(path.extension().native(), {".o", ".a"}))
        throw Error(bytes.empty() ? "it is empty" : "it is text, not an object or an archive");
      for (const LinkerInput& named : named_inputs) {
        const fs::path beside = path.parent_path() / named.name;
        if (const auto found = !named.is_library && is_file(beside) ? beside : locate(named, command_))
          add(named, *found, scripts);
      }
      return;
    }
    file.object_count = objects_.size() - file.first_object;
    if (may_repeat && file.kind != InputKind::Object) libraries_[identity_of(path)] = files_.size();
    files_.push_back(std::move(file));
    if (files_.back().kind == InputKind::Object && argument.is_lazy) index_objects(files_.back());
    if (files_.back().kind == InputKind::Object && files_.back().object_count == 1 && objects_.back().has_device_code) {
      symbols(objects_.size() - 1);  // While its pages are at hand.
    } else if (files_.back().kind != InputKind::SharedLibrary) {
      mapping.release_pages();
    }
  } catch (const Error& error) {
    unreadable_.push_back(cat(path.native(), ": ", error.what()));
  }
}

void LinkInputs::add_archive(InputFile& file, std::string_view bytes) {
  ar::Archive archive = ar::read(bytes);
  std::vector<Object> members;
  for (const ar::Member& member : archive.members) {
    const MappedFile* mapping =
        archive.thin ? &mappings_.emplace_back(fs::path(file.path).parent_path() / member.name) : nullptr;
    members.push_back(
        {.member_name = member.name, .bytes = archive.thin ? mapping->bytes() : member.bytes, .own_mapping = mapping});
  }
  for (const Object& member : members) add_object(cat(file.path, '(', member.member_name, ')'), member);
  file.kind = InputKind::Archive;
  file.index = std::move(archive.index);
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
      object.has_warning = object.has_device_code && file.contents(kWarningSection).starts_with("autordc");
    }
  } catch (const FormatError& error) {
    unreadable_.push_back(cat(name, ": ", error.what()));
  }
  objects_.push_back(std::move(object));
  symbols_.emplace_back();
}

std::string LinkInputs::name(size_t object) const {
  const InputFile& file = file_of(object);
  return file.kind == InputKind::Archive ? cat(file.path, '(', objects_[object].member_name, ')') : file.path;
}

const std::vector<HostSymbol>& LinkInputs::symbols(size_t object) {
  std::optional<std::vector<HostSymbol>>& symbols = symbols_[object];
  if (symbols) return *symbols;
  try {
    symbols = read_host_symbols(objects_[object].bytes);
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
