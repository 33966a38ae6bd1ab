// The files of a link, opened.
#pragma once

#include <deque>
#include <map>
#include <unordered_set>

#include "autordc/binary/archive.hpp"
#include "autordc/binary/host_symbols.hpp"
#include "autordc/options/linker_command.hpp"

namespace autordc {

enum class InputKind { Object, Archive, SharedLibrary };

struct InputFile {
  std::string path;
  InputKind kind = InputKind::Object;
  LinkerInput argument;  // Its word_count is 0 for a file that autordc added.
  Strings scripts;       // The linker scripts that led to it, outermost first.
  size_t first_object = 0;
  size_t object_count = 0;
  std::vector<ar::IndexEntry> index;

  // Whether the linker takes from it only what is needed.
  [[nodiscard]] bool is_searched() const {
    return kind == InputKind::Archive ? !argument.whole_archive : kind == InputKind::Object && argument.is_lazy;
  }
};

// An object file, an archive member, or a shared library.
struct Object {
  size_t file = 0;
  std::string_view member_name{};
  std::string_view bytes;
  const MappedFile* own_mapping = nullptr;  // Null inside a regular archive.
  bool has_device_code = false;             // A record, or relocatable device code.
  bool has_warning = false;                 // The one for links that autordc does not see.

  // Host names that relocatable mode made global, and that the link makes private again.
  std::unordered_set<std::string_view> private_names{};
};

class LinkInputs {
 public:
  explicit LinkInputs(const LinkerCommand& command);

  // Adds a library that is not on the command line.
  void add_library(const std::string& path);

  // From now on the object has these bytes. The linker gets them only as a changed copy.
  void replace(size_t object, std::string bytes);

  [[nodiscard]] const std::vector<InputFile>& files() const { return files_; }
  [[nodiscard]] const std::vector<Object>& objects() const { return objects_; }
  [[nodiscard]] Object& object(size_t index) { return objects_[index]; }
  [[nodiscard]] const InputFile& file_of(size_t object) const { return files_[objects_[object].file]; }

  // "path: why" for each file that could not be read. Refusing them is left to the linker.
  [[nodiscard]] const Strings& unreadable() const { return unreadable_; }

  // As on the command line: "a.o" or "-lx".
  [[nodiscard]] const Strings& not_found() const { return not_found_; }

  // "a.o" or "libx.a(a.o)".
  [[nodiscard]] std::string name(size_t object) const;

  const std::vector<HostSymbol>& symbols(size_t object);

  // Whether it is libcudadevrt's object, under any name, with nothing merged into it.
  bool is_device_runtime(size_t object);

  // Whether it has device code that is a reason to plan the link. Most links name libcudadevrt, and take nothing of it.
  bool brings_device_code(size_t object);

  // Keeps memory flat over many objects.
  void release_pages(size_t object) const;

 private:
  void add(const LinkerInput& argument, const fs::path& path, Strings scripts);
  void add_archive(InputFile& file, std::string_view bytes);
  void index_objects(InputFile& file);
  void add_object(const std::string& name, Object object);

  const LinkerCommand& command_;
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
