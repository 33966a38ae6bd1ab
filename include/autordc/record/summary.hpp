// What a file's device code defines and needs. These structs are part of the record format.
#pragma once

#include <cstdint>
#include <tuple>

#include "autordc/support/text.hpp"

namespace autordc {

enum class SymbolKind : uint8_t {
  Function,
  Kernel,
  Variable,
  Literal,  // Data of which a second copy does no harm: strings, private constants, shared memory.
};

enum class Linkage : uint8_t { Private, Weak, Strong, Imported };

// What a file's device code does with a variable. Older records do not know.
enum class DeviceUse : uint8_t {
  Unknown,
  None,
  Loads,
  Exposes,  // It writes to the variable, or lets its address be seen.
};

// Where a file's host code names a device variable.
enum class HostUse : uint8_t { Unknown, None, OnlyInItsHeader, Some };

// What a file's host and device code do with their copy of something that other files may have too. To set a kernel is
// to configure it, and to read one is to launch it. To set a constant or a function is to let its address out, and to
// read one is to compare that.
enum class CopyUse : uint8_t {
  None,
  Unknown,  // It may read or set it. Formats 1 and 2 have only this and None, and only for what rdc merges.
  Reads,
  Sets,
  StandsAlone,  // It does both.
};

// Of a definition with __attribute__((weak)): what else in its file uses it.
enum class WeakDefault : uint8_t { No, Unused, UsedByFunctions, UsedByKernels };

// From this size on, a module leaves out a variable that nothing uses.
constexpr uint64_t kLargeVariableBytes = 1024;

struct DeviceSymbol {
  std::string name;
  SymbolKind kind = SymbolKind::Function;
  Linkage linkage = Linkage::Private;
  bool registered = false;  // Host code can name it.
  CopyUse copy_use = CopyUse::None;
  bool touches_pointers = false;  // It takes a function's address, or calls through one.
  bool in_constant_bank = false;
  bool may_be_set_by_host = false;  // Host code names it, though device code takes it for a constant.
  uint64_t bytes = 0;               // Of a variable, or of a function's PTX.
  std::vector<uint32_t> uses{};     // Indices of other symbols in the summary.
  bool is_also_imported = false;    // It is defined for some of the file's architectures, and imported for others.
  uint32_t dynamic_alignment = 0;   // Of an array in the launch's dynamic shared memory.

  // Of a whole-program file's function: the names that its twin will probably need. They only let twins start early.
  Strings leads_to{};

  bool is_named_constant = false;  // A literal whose address the program can have.
  DeviceUse device_use = DeviceUse::Unknown;
  HostUse host_use = HostUse::Unknown;
  bool is_blank = false;        // A variable that starts as zero.
  bool is_from_header = false;  // A variable that an included file defines.
  bool is_weak_in_ir = false;   // A strong variable, compiled as a weak one. See compile/objects/header_variables.hpp.

  // Each of `uses` that it calls more than once, for each call after the first. Inlining copies a function that often.
  std::vector<uint32_t> repeated_calls{};
  bool is_never_inlined = false;  // A function with __noinline__.
  bool declares_state = false;    // A function whose inline PTX declares a variable.
  WeakDefault weak_default = WeakDefault::No;

  // The file name of the header that defines a strong variable. Those of two headers are two, whatever their names.
  std::string header{};

  bool is_for_others = false;  // A header declares it, or no kernel of its file reaches it.
  bool is_mutable = false;     // A variable that is known not to be const, so that no code holds its first value.
  bool shows_string = false;   // A function that hands on a constant pointer to a string, of which each copy has one.

  static auto fields(auto& self) {
    return std::tie(self.name, self.kind, self.linkage, self.registered, self.copy_use, self.touches_pointers,
                    self.in_constant_bank, self.may_be_set_by_host, self.bytes, self.uses, self.is_also_imported,
                    self.dynamic_alignment, self.leads_to, self.is_named_constant, self.device_use, self.host_use,
                    self.is_blank, self.is_from_header, self.is_weak_in_ir, self.repeated_calls, self.is_never_inlined,
                    self.declares_state, self.weak_default, self.header, self.is_for_others, self.is_mutable,
                    self.shows_string);
  }

  [[nodiscard]] bool is_code() const { return kind == SymbolKind::Function || kind == SymbolKind::Kernel; }
  [[nodiscard]] bool is_only_read() const {
    return device_use == DeviceUse::Loads || (device_use == DeviceUse::Exposes && in_constant_bank);
  }
  [[nodiscard]] bool is_unused() const { return device_use == DeviceUse::None && host_use == HostUse::None; }
  // Whether its file uses it, and other files may have their own of it. See plan/copies.hpp. An extern variable is such
  // a copy only if nothing defines it. A header that forbids rdc, and sets its variable itself, means one for each
  // file.
  [[nodiscard]] bool is_copy(bool forbids_rdc_macro) const {
    if (copy_use == CopyUse::None || linkage == Linkage::Private) return false;
    const bool is_frameworks = forbids_rdc_macro && host_use == HostUse::OnlyInItsHeader;
    return linkage != Linkage::Strong || (is_from_header && !is_frameworks);
  }
  [[nodiscard]] bool is_defined() const { return linkage != Linkage::Imported; }
  [[nodiscard]] bool is_provided() const { return linkage == Linkage::Weak || linkage == Linkage::Strong; }
};

// The prototype of every launch from the device, and of every kernel whose address device code has.
constexpr std::string_view kKernelPrototype = "kernel";

// Stands for every prototype in machine code, which does not tell them.
constexpr std::string_view kAnyPrototype = "any";

// A function whose address is taken outside vtables.
struct PointerTarget {
  std::string prototype;
  std::string type;         // See toolkit/function_types.hpp. Empty if it is not known.
  bool is_let_out = false;  // Its address may get to another file.

  static auto fields(auto& self) { return std::tie(self.prototype, self.type, self.is_let_out); }
  auto operator<=>(const PointerTarget&) const = default;
};

// Calls that no symbol shows. A prototype holds only sizes, such as "(32)(64,32)". The lists are sorted.
struct PointerFacts {
  Strings called_prototypes;
  Strings taken_prototypes;  // Of functions whose address is taken outside vtables.
  Strings vtable_prototypes;
  bool knows_classes = false;
  Strings made_classes;  // The polymorphic roots of the classes whose objects it makes, as mangled types.
  Strings called_classes;

  bool knows_types = false;   // The next three are filled in.
  Strings open_prototypes{};  // Of the calls whose pointer comes from outside their function.
  Strings pointer_types{};    // Of the functions to which a file with such calls has pointers.
  std::vector<PointerTarget> targets{};

  static auto fields(auto& self) {
    return std::tie(self.called_prototypes, self.taken_prototypes, self.vtable_prototypes, self.knows_classes,
                    self.made_classes, self.called_classes, self.knows_types, self.open_prototypes, self.pointer_types,
                    self.targets);
  }

  void sort();

  // The prototypes of the calls that can mean no function of the file, alone and after each class that may be meant.
  [[nodiscard]] Strings lacked_targets() const;

  [[nodiscard]] bool has_target(const std::string& prototype) const {
    return has(taken_prototypes, prototype) || has(vtable_prototypes, prototype);
  }
  [[nodiscard]] bool has_any_prototype() const {
    return has(called_prototypes, kAnyPrototype) || has(taken_prototypes, kAnyPrototype);
  }

  [[nodiscard]] bool empty() const {
    return called_prototypes.empty() && taken_prototypes.empty() && vtable_prototypes.empty();
  }
};

// That of relocatable code lists all its symbols, with their uses. Whole-program code has dropped its functions, so
// its summary lists only what a twin may provide, what is registered, and the extern variables that are used.
struct Summary {
  std::string id;  // nvcc's module ID.
  std::vector<DeviceSymbol> symbols;
  PointerFacts pointers;

  static auto fields(auto& self) { return std::tie(self.id, self.symbols, self.pointers); }
};

// These symbols, and all that they lead to, depth first.
std::vector<uint32_t> reached_from(const Summary& summary, std::vector<uint32_t> symbols);

bool has_kernels(const Summary& summary);

}  // namespace autordc
