// PTX as a list of definitions that can be added, dropped, renamed and written out again. Nothing here does I/O.
#pragma once

#include <map>

#include "autordc/ptx/parser.hpp"

namespace autordc::ptx {

using Renames = std::map<std::string, std::string, std::less<>>;

// A function, kernel or variable, or the declaration of one that is extern. Symbol describes its parts.
struct Definition {
  std::string name;
  Kind kind = Kind::Function;
  Linkage linkage = Linkage::Private;
  std::string signature;
  std::string directives;
  std::string body;
  std::string prototype;
  uint64_t bytes = 0;
  Strings callees;   // Those that it calls by name.
  Strings mentions;  // Those that it names in any other way.
  bool calls_through_pointers = false;
  size_t origin = 0;  // In a linked program, which of the linker's inputs it comes from.

  [[nodiscard]] bool is_code() const { return kind == Kind::Function || kind == Kind::Kernel; }
  [[nodiscard]] bool is_extern() const { return linkage == Linkage::Extern; }
  [[nodiscard]] bool is_dynamic_shared() const { return kind == Kind::Shared && is_extern() && bytes == 0; }

  [[nodiscard]] Strings uses() const {
    Strings names = callees;
    append(names, mentions);
    return names;
  }

  // Of a variable: the size of one element, or of all of it if it is no array.
  [[nodiscard]] uint64_t element_bytes() const;

  // Changes the names in its body, other than in calls. The caller mends `mentions`.
  void rename_addresses(const Renames& renames);

  // Turns a definition into a declaration.
  void make_extern();

  // Makes a variable's alignment at least this, if it declares one.
  void raise_alignment(size_t alignment);

  // Gives a size in bytes to an array that is declared with none, which only relocatable assembly accepts.
  void give_size(uint64_t size);

  // Caps a kernel's registers. As with -maxrregcount, a kernel that has its own launch bounds or cap keeps those.
  void cap_registers(size_t count);

  // The same, but a higher cap of its own gives way.
  void lower_register_cap(size_t count);
};

struct Program {
  std::string version;  // Such as "8.0".
  std::string target;   // Such as "sm_90a".
  Strings directives;   // Those that nothing here needs to understand, such as pragmas.

  // The line information: what follows each number in a .file directive, and what each section holds.
  std::map<size_t, std::string> files;
  std::map<std::string, std::string> sections;

  std::vector<Definition> definitions;

  // Changes the names wherever they stand.
  void rename(const Renames& renames);
};

// Throws FormatError if `text` is not PTX.
Program read(std::string_view text);

std::string write(const Program& program);

// `text` with each name that is in `renames` replaced.
std::string with_names(std::string_view text, const Renames& renames);

}  // namespace autordc::ptx
