// Takes archive members as the linker will.
#pragma once

#include <unordered_map>

#include "autordc/binary/dynamic_symbols.hpp"
#include "autordc/link/inputs/files.hpp"

namespace autordc {

class Selection {
 public:
  Selection(LinkInputs& inputs, const Strings& required_symbols);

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
  bool search(const InputFile& archive);
  void search_all();

  LinkInputs& inputs_;
  bool has_device_archives_ = false;
  std::vector<bool> linked_;
  std::vector<std::pair<size_t, elf::DynamicSymbols>> shared_libraries_;
  std::unordered_map<std::string_view, size_t> defined_;
  std::unordered_map<std::string_view, size_t> undefined_;
};

}  // namespace autordc
