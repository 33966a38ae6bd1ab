// A device variable has a shadow in the host object, whose address stands for it in host code.
#pragma once

#include <map>
#include <set>

#include "autordc/binary/elf.hpp"

namespace autordc {

class HostSymbolIndex {
 public:
  // The symbols must outlive it.
  explicit HostSymbolIndex(const std::vector<elf::Symbol>& symbols);

  // The shadow of this device variable, or the stub of this kernel. Null if there is none.
  const elf::Symbol* find(std::string_view device_name);

 private:
  const std::vector<elf::Symbol>& symbols_;
  std::map<std::string_view, const elf::Symbol*> by_name_;
  std::optional<std::multimap<std::string, const elf::Symbol*>> by_readable_name_;
};

// Compilers for Arm reach several variables from one address, a section anchor, and only that has a relocation.
enum class Anchors { Possible, TurnedOff };

// Which shadows anything but the registration refers to.
class ShadowUses {
 public:
  // A view: the object must outlive it. Throws FormatError if it is damaged, or has relocations of an unknown form.
  explicit ShadowUses(std::string_view object, Anchors anchors = Anchors::Possible);

  // Whether only anchors keep it from telling.
  [[nodiscard]] bool is_hidden_by_anchors() const { return is_hidden_by_anchors_; }

  // Nothing if the object's relocations cannot tell.
  [[nodiscard]] std::optional<bool> is_used(std::string_view device_name) const;

 private:
  void add_relocations(const elf::File& file, size_t section);

  bool is_hidden_by_anchors_ = false;
  std::vector<elf::Symbol> symbols_;
  std::multimap<std::string, elf::Symbol> variables_;  // By demangled name, which is the same for a static one.
  std::vector<elf::Symbol> registration_;
  std::set<size_t> used_symbols_;
  std::set<std::pair<size_t, uint64_t>> used_places_;  // Each a section and an offset.
};

}  // namespace autordc
