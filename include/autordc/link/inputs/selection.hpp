// Which objects are in the link, and what they define and lack.
//
// A member of an archive is in the link only if something needs it, and only code that is in the link may be joined.
// But the linker sees only host symbols:
//
//     main.o              calls run()
//     libgpu.a(run.o)     defines run(); its kernel calls the device function f()
//     libgpu.a(f.o)       defines f(); no host code needs it
//
// The linker takes run.o alone. The plan then finds that f.o is needed too, and take() adds it, with whatever its own
// host code needs.
//
// For archives with device code, the linker's own answer decides. Other archives, and members that only device code
// brings in later, are searched here as if all were in one group.
#pragma once

#include <set>
#include <unordered_map>

#include "autordc/binary/dynamic_symbols.hpp"
#include "autordc/link/inputs/files.hpp"

namespace autordc {

// What the real linker said that it takes of these files. See linker_choice.cpp.
struct LinkerChoice {
  std::set<size_t> files;
  std::set<size_t> objects;
};

class Selection {
 public:
  Selection(LinkInputs& inputs, const Strings& required_symbols, const std::optional<LinkerChoice>& choice = {});

  // Takes these objects too, and what they need.
  void take(const std::vector<size_t>& objects);

  [[nodiscard]] bool is_linked(size_t object) const { return object < linked_.size() && linked_[object]; }

  // The linked object that defines the name, or else a shared library that does.
  [[nodiscard]] std::optional<size_t> definer(std::string_view name) const;

  // What is still undefined, each with an object that refers to it.
  [[nodiscard]] const std::unordered_map<std::string_view, size_t>& undefined() const { return undefined_; }

 private:
  void link(size_t object);
  void link_shared_library(size_t object);

  // Links the archive's members that define something undefined. True if there were any.
  bool search(size_t file);

  LinkInputs& inputs_;
  bool has_device_archives_ = false;
  std::set<size_t> decided_files_;  // Those for which the linker has answered.
  std::vector<bool> linked_;
  std::vector<bool> is_late_;  // The linker has not seen what the object needs.
  std::vector<std::pair<size_t, elf::DynamicSymbols>> shared_libraries_;
  std::unordered_map<std::string_view, size_t> defined_;
  std::unordered_map<std::string_view, size_t> undefined_;
};

}  // namespace autordc
