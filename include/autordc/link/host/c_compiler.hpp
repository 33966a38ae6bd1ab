// Compiles the little C that a link needs, for the link's own target.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

struct CJob {
  std::string source;
  Strings options{};
  std::vector<std::pair<std::string, std::string_view>> files{};  // By name, what the source embeds.
};

// The text of one of the files of src/runtime.
std::string_view runtime_file(std::string_view name);

// C that makes the contents of the job's file `name` an array of the same name.
std::string embed(std::string_view name, std::string_view section);

// Returns the object's bytes, from the cache if it has them. The source may include the files of src/runtime.
std::string compile_c(const LinkContext& context, const CJob& job);

// The options that give an object the control-flow protection that `object` has: CET on x86, BTI and PAC on Arm.
// The linker marks its output as protected only if every object is.
Strings protection_options(std::string_view object);

}  // namespace autordc
