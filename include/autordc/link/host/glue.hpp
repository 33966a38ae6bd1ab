// The host object that carries a module's device code, and registers its files' kernels and variables with it.
//
// The CUDA runtime finds a kernel by the address of its host stub, and a device variable by that of its shadow, a host
// variable that stands for it. Each object's constructor registers those addresses, each with the name that it has in
// the device code. A whole-program object opens a module from its own fatbin to do so. A relocatable object hands a
// callback to __cudaRegisterLinkedBinary_<id>, which `nvcc -dlink` would define.
//
// After a join, several objects must register with one module that none of them holds, and their host code is not
// compiled again. So their calls are renamed (see object_copies.hpp), and a small C file, the glue, defines the new
// names. With a relocatable a.o and a promoted b.o that has a static kernel k:
//
//     the copy calls                            the glue
//     a.o  __cudaRegisterLinkedBinary_<id>...   opens the module, and runs a.o's callback with it
//     b.o  __cudaRegisterFatBinary, renamed     returns the same module, in place of b.o's own fatbin
//     b.o  __cudaRegisterFunction...("k")       registers k as "__nv_static_..._k", its name in the twin
//     b.o  __cudaRegisterFatBinaryEnd...        counts b.o as done, and ends the registration after the last
//
// A global constructor in a.o may launch a kernel before b.o's constructor has run. So the glue has an early
// constructor of its own, which calls those of the members.
#pragma once

#include <map>

#include "autordc/link/context.hpp"

namespace autordc {

// Holds the parts that the driver may link. A linker puts it into .rodata, unless it is told otherwise.
constexpr std::string_view kPartsSection = ".rodata.nv_parts";

// What the glue must know of one of the module's objects.
struct GlueMember {
  size_t object;
  std::string symbol{};                        // Only the member's copy defines it. See ObjectCopies::member_symbol().
  bool symbol_registers = false;               // The symbol is the member's registration constructor.
  Strings register_functions{};                // What a relocatable member calls to register itself.
  std::optional<std::string> open_function{};  // What a promoted one calls in place of __cudaRegisterFatBinary.

  // If there is a suffix, the glue defines each redirected function with that at the end of its name. These translate a
  // symbol's name in the object to its name in the module. A name that is not in the map stays as it is for a
  // relocatable member, and is not registered for a promoted one. Nor is one that becomes empty.
  std::optional<std::string> suffix{};
  std::map<std::string, std::optional<std::string>> module_names{};
};

// A variable of the module that none of its objects registers. See link/libraries/glue.hpp, which defines the shadow.
struct AddedVariable {
  std::string shadow;
  std::string name;
  uint64_t bytes;
  bool is_constant;
};

// Both return the object's bytes. The first does nothing but refer to the members' symbols.
std::string compile_references(const LinkContext& context, const std::vector<GlueMember>& members);
std::string compile_glue(const LinkContext& context, const std::vector<GlueMember>& members,
                         const std::vector<AddedVariable>& variables, const BuiltModule& built);

}  // namespace autordc
