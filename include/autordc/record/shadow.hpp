// A device variable has a shadow in the host object, whose address stands for it in host code.
#pragma once

#include "autordc/binary/elf.hpp"

namespace autordc {

// The shadow of this device variable, or the stub of this kernel. Null if there is none.
const elf::Symbol* find_host_symbol(const std::vector<elf::Symbol>& symbols, std::string_view device_name);

// Whether anything but the registration refers to the shadow. Nothing if the object's relocations cannot tell.
std::optional<bool> is_shadow_used(std::string_view object, std::string_view device_name);

}  // namespace autordc
