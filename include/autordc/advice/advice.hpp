// Turns a failure into its fix. Each function returns messages for say(), and only on evidence.
//
// The tools say what is missing, but rarely why. So a failed link is described as a Link, with every file's symbols and
// records, and searched for a cause. If a.o needs f(float) and b.o defines f(double), the linker reports an undefined
// reference, and the advice adds that b.o has another signature, and which file to change.
//
// Each finding is a Note (note.hpp). Where a new kind goes depends on what it explains:
//
//     why a symbol is undefined           an Explanation: see findings.hpp
//     another failure of a host link      a function that for_host_link() calls, in host_link.cpp
//     another failure of a device link    a function that for_device_link() calls, in device_link.cpp
#pragma once

#include "autordc/binary/host_symbols.hpp"
#include "autordc/record/record.hpp"
#include "autordc/support/files.hpp"

namespace autordc::advice {

// Empty if `object` has no such section, or is no ELF file that can be read.
std::string_view section_in(std::string_view object, std::string_view name);

// An object, an archive member or a shared library of a failed link.
struct File {
  std::string name;                   // As the user knows it: "a.o", "libx.a(a.o)", or the source of a scratch object.
  std::optional<std::string> source;  // From its record or its symbol table.
  std::optional<std::string> container;  // The archive that holds it, if one does.
  size_t position = 0;                   // Of its file or archive, in the order of the link line.
  bool is_shared_library = false;
  bool is_linked = false;  // As lld would have it, which does not mind the order of archives.
  bool is_relocatable = false;
  std::string_view bytes;
  std::vector<HostSymbol> symbols;
  std::vector<const Record*> records;
  std::vector<const Summary*> lent_code{};  // Of a shared library, with the names that it stored.

  // Such as "a.o (a.cu)".
  [[nodiscard]] std::string label() const;

  // What the user would edit: its source, if that is known.
  [[nodiscard]] const std::string& origin() const { return source ? *source : name; }

  // What stands for it on the link line: its archive, if it has one.
  [[nodiscard]] const std::string& path() const { return container ? *container : name; }

  [[nodiscard]] std::string_view section(std::string_view title) const { return section_in(bytes, title); }
  [[nodiscard]] bool is_linked_object() const { return is_linked && !is_shared_library; }
  [[nodiscard]] bool has_device_code() const;
  [[nodiscard]] bool refers_to(std::string_view symbol) const;
};

struct Link {
  std::vector<File> files;
  Strings library_folders;  // The linker's, and the toolkit's.
  size_t joined_code_bytes = 0;
  bool can_move_device_code = false;  // Under this linker, autordc puts it out of the host code's way.
};

struct IslandMember {
  std::string name;
  size_t file;  // Among the link's.
  const Summary* code;
  std::vector<Target> targets;
  std::vector<Target> missing_targets;         // Those of the island that it has no code for.
  std::optional<std::string> toolkit_version;  // Not known of someone else's object.
  bool is_device_runtime = false;
};

struct DeviceFailure {
  std::string errors;  // nvlink's or ptxas's, with mangled names.
  std::vector<IslandMember> members;
  std::string toolkit_version;  // Of the link.
};

// For a file that nvcc handed to the host compiler, which has failed.
Strings for_host_compile(const std::string& source, std::string_view errors);

// For -cubin and -fatbin, whose output no link follows. `option` is one of those.
Strings for_lone_module(const std::string& option, const std::string& source, std::string_view errors);

Strings for_host_link(const Link& link, std::string_view errors);
Strings for_device_link(const Link& link, const DeviceFailure& failure);

// The warning for an extern variable that nothing provides, of which the file `user` gets its own copy.
std::string for_private_copy(const Link& link, size_t user, std::string_view variable);

}  // namespace autordc::advice
