// Which objects are in the link, and what they define and lack.
//
// For archives with device code, the linker's own answer decides. Other archives, and members that only device code
// brings in later, are searched here as if all were in one group.
#pragma once

#include <set>
#include <unordered_map>

#include "autordc/binary/dynamic_symbols.hpp"
#include "autordc/link/inputs/files.hpp"

namespace autordc {

// What the real linker said that it takes of these files. See linker_choice.hpp.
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

  // An object for choice, else a shared library.
  [[nodiscard]] std::optional<size_t> definer(std::string_view name) const;

  // What is still undefined, each with an object that refers to it.
  [[nodiscard]] const std::unordered_map<std::string_view, size_t>& undefined() const { return undefined_; }

 private:
  void link(size_t object);
  void link_shared_library(size_t object);
  bool search(size_t file);
  void search_all();

  LinkInputs& inputs_;
  bool has_device_archives_ = false;
  std::set<size_t> decided_files_;
  std::vector<bool> linked_;
  std::vector<bool> is_late_;  // The linker has not seen what the object needs.
  std::vector<std::pair<size_t, elf::DynamicSymbols>> shared_libraries_;
  std::unordered_map<std::string_view, size_t> defined_;
  std::unordered_map<std::string_view, size_t> undefined_;
};

}  // namespace autordc
