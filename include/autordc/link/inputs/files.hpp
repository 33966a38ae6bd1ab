// The files of a link, opened.
#pragma once

#include <deque>
#include <map>
#include <ranges>
#include <unordered_set>

#include "autordc/binary/archive.hpp"
#include "autordc/binary/host_symbols.hpp"
#include "autordc/link/inputs/file_search.hpp"
#include "autordc/options/linker_script.hpp"

namespace autordc {

enum class InputKind { Object, Archive, SharedLibrary };

// A place that names a file.
struct Mention {
  LinkerInput argument;  // For a name in a script, its word is the one that leads to that script.
  std::optional<size_t> script{};
  size_t entry = 0;  // Among that script's.
};

struct LinkerScript {
  std::string path;
  std::string_view text;
  Mention mention;
  std::vector<ScriptEntry> entries;
  std::map<size_t, std::string> found{};  // By entry, the file that a name without -l means.
};

struct InputFile {
  std::string path;
  InputKind kind = InputKind::Object;
  LinkerInput argument;  // Of the first mention, or of one that takes it whole. No words if autordc added the file.
  std::vector<Mention> mentions;
  size_t first_object = 0;
  size_t object_count = 0;
  std::vector<ar::IndexEntry> index{};

  [[nodiscard]] auto objects() const { return std::views::iota(first_object, first_object + object_count); }

  // Whether the linker takes from it only what is needed.
  [[nodiscard]] bool is_searched() const {
    if (kind == InputKind::Archive) return !argument.whole_archive;
    return kind == InputKind::Object && argument.is_lazy;
  }
};

// An object file, an archive member, or a shared library.
struct Object {
  size_t file = 0;
  std::string_view member_name{};
  std::string_view bytes;
  const MappedFile* own_mapping = nullptr;  // Null inside a regular archive.
  std::string_view own_path{};              // Of a thin archive's member: its file, or the archive that holds it.
  bool is_replaced = false;
  bool has_device_code = false;  // A record, or relocatable device code.
  bool has_tripwire = false;     // One that the link must disarm.

  // Host names that relocatable mode made global, and that the link makes private again.
  std::unordered_set<std::string_view> private_names{};
};

class LinkInputs {
 public:
  explicit LinkInputs(const LinkerCommand& command, FileSearch::LinkerFolders linker_folders = {});

  // Adds a library that is not on the command line.
  void add_library(const std::string& path);

  // From now on the object has these bytes. The linker gets them only as a changed copy.
  void replace(size_t object, std::string bytes);

  [[nodiscard]] const std::vector<InputFile>& files() const { return files_; }
  [[nodiscard]] const std::deque<LinkerScript>& scripts() const { return scripts_; }
  [[nodiscard]] const std::vector<Object>& objects() const { return objects_; }
  [[nodiscard]] Object& object(size_t index) { return objects_[index]; }
  [[nodiscard]] const InputFile& file_of(size_t object) const { return files_[objects_[object].file]; }
  [[nodiscard]] auto all_objects() const { return std::views::iota(size_t{0}, objects_.size()); }
  [[nodiscard]] std::string_view bytes(size_t object) const { return objects_[object].bytes; }
  [[nodiscard]] bool is_shared_library(size_t object) const { return file_of(object).kind == InputKind::SharedLibrary; }

  // "path: why" for each file that could not be read. Refusing them is left to the linker.
  [[nodiscard]] const Strings& unreadable() const { return unreadable_; }

  // As on the command line: "a.o" or "-lx".
  [[nodiscard]] const Strings& not_found() const { return not_found_; }

  // The processor that the link is for, as ELF numbers it.
  [[nodiscard]] uint16_t machine() const;

  // "a.o" or "libx.a(a.o)".
  [[nodiscard]] std::string name(size_t object) const;

  // The user's source file, if the symbol table names it.
  [[nodiscard]] std::optional<std::string> source_name(size_t object) const;

  const std::vector<HostSymbol>& symbols(size_t object);

  // Whether it is libcudadevrt's object, under any name, with nothing merged into it.
  bool is_device_runtime(size_t object);

  // Whether it has device code that is a reason to plan the link. Most links name libcudadevrt, and take nothing of it.
  bool brings_device_code(size_t object);

  // Whether the linker would find this library, which is not on the command line.
  bool can_find_library(const std::string& name);

  // Keeps memory flat over many objects.
  void release_pages(size_t object) const;

 private:
  std::optional<fs::path> find_and_open(const Mention& mention);

  // These are false for a library that the linker passes over, as it is for another machine.
  bool open(const Mention& mention, const fs::path& path);
  bool add_file(const Mention& mention, const fs::path& path);
  void add_script(const Mention& mention, const fs::path& path, std::string_view text);
  std::vector<Object> members_of(const Mention& mention, const fs::path& path, const ar::Archive& archive);
  bool is_for_other_machine(const Mention& mention, std::string_view bytes);
  void add_object(Object object);

  FileSearch search_;
  std::optional<std::string> format_;  // Of the first ELF file that is named by its path.
  std::deque<LinkerScript> scripts_;
  std::vector<InputFile> files_;
  std::vector<Object> objects_;
  std::deque<MappedFile> mappings_;
  std::map<std::pair<dev_t, ino_t>, size_t> libraries_;
  std::deque<std::optional<std::vector<HostSymbol>>> symbols_;
  std::deque<std::string> name_pools_;
  std::deque<std::string> replacements_;
  Strings unreadable_;
  Strings not_found_;
};

}  // namespace autordc
