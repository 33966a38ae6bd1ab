// What a module calls the kernels and variables that an object registers.
//
//     in the object   in the module
//     k               __nv_static_<id>_k   a static symbol of a promoted file, as its twin has it
//     k               k$own<unit>          a guessed join must not merge it: see own_definitions.hpp
//     k               k$file<n>            two files of the module each have their own: see plan/modules.hpp
//     table                                the module leaves it out, as nothing uses it
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

using Names = std::map<std::string, std::optional<std::string>>;

// The names of the unit's relocatable code that the module changes.
Names names_changed_by(const plan::DeviceModule& module, size_t unit);

// Of a promoted owner, all its names. Of a relocatable one, those that change. Throws Error.
Names names_in_module(const LinkContext& context, const plan::DeviceModule& module, size_t unit);

// The name without $file, which is the unit's; and without $own too, which is the user's.
std::string_view name_before_module(std::string_view name);
std::string_view name_before_link(std::string_view name);

std::string own_name(std::string_view name, size_t unit);

}  // namespace autordc
