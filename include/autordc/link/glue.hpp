// The host object that carries an island's device code, and registers its members' kernels and variables with it.
#pragma once

#include <map>

#include "autordc/link/device_link.hpp"

namespace autordc {

// The runtime functions that a whole-program object calls. In a promoted copy, it calls the glue's versions.
const Strings& redirected_functions();

struct GlueMember {
  std::string marker;             // A symbol of the member, which keeps it in the link.
  bool marker_registers = false;  // The marker is the member's registration constructor.
  Strings register_functions;     // Of a relocatable member.

  // Of a promoted member. The glue defines each redirected function with this suffix.
  std::string suffix;
  std::string open_function;
  std::map<std::string, std::string> island_names;  // By whole-program name. What is not here is not registered.
};

// Returns the object's bytes.
std::string compile_glue(const std::vector<GlueMember>& members, const IslandCode& code,
                         const std::vector<std::string_view>& parts);

}  // namespace autordc
