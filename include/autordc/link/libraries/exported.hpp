// Tells which symbols a shared library will export, before it is linked.
//
// An object's symbol table is read here. A version script has patterns in two languages, on whose order linkers differ,
// so the real linker is asked: it links a small object that defines the names in question.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// What the object defines with a visibility that lets a library export it.
std::unordered_set<std::string_view> visible_definitions(const LinkContext& context, size_t object);

// Removes the names that a version script makes local.
void apply_version_scripts(LinkContext& context, std::set<std::string>& names);

// A version script that exports these names too, in its first version.
std::string with_exports(std::string_view script, const Strings& names);

}  // namespace autordc
