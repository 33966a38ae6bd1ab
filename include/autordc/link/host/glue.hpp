// The host object that carries a module's device code, and registers its files' kernels and variables with it.
#pragma once

#include <map>

#include "autordc/codegen/job.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// The runtime functions that a whole-program object calls. In a promoted copy, it calls the glue's versions.
const Strings& redirected_functions();

struct GlueMember {
  std::string symbol;             // A symbol of the member.
  bool pulls_member = false;      // The glue's reference to the symbol takes the member out of its archive.
  bool symbol_registers = false;  // The symbol is the member's registration constructor.
  Strings register_functions;     // Of a relocatable member.

  Strings compiler_options;  // What the glue must be compiled with to stand beside the member.

  std::string open_function;  // Of a promoted member.

  // If it has a suffix, the glue defines each redirected function with that, to register its symbols under these
  // names. A name that is not here stays as it is for a relocatable member, and is not registered for a promoted one.
  std::string suffix;
  std::map<std::string, std::string> module_names;
};

// These return the object's bytes. That of the roll call does nothing but refer to the members' symbols.
std::string compile_roll_call(const Context& context, const std::vector<GlueMember>& members);
std::string compile_glue(const Context& context, const std::vector<GlueMember>& members,
                         const codegen::ModuleCode& code, const std::vector<std::string_view>& parts);

}  // namespace autordc
