// The steps of a link, between opening its files and running the real linker.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Runs the passes below. False if the link cannot be made, which it has then reported.
bool run_passes(LinkContext& context);

// Reads the records and the relocatable code of the objects that it has not read before.
void read_device_code(LinkContext& context);

// Asks the linker which archive members it takes, if that can matter to device code.
void ask_for_archive_members(LinkContext& context);

// Finds what the objects in the link define and lack.
void resolve_host_symbols(LinkContext& context);

// Puts `bytes`, a relocatable object of the same source, in the place of a unit's own. `need` says why, and follows the
// unit's name in an error.
void replace_object(LinkContext& context, size_t unit, std::string bytes, std::string_view need);

// Finds which files share what. False if that has shown more to be worth knowing, such as a twin, which it has then
// got.
bool plan_islands(LinkContext& context);

// The stubs and shadows that only another object's host code needs.
HostAliases find_aliases(const LinkContext& context);

// Cuts each island into pieces, and gathers them into modules.
void cut_islands(LinkContext& context);

// Optimises, assembles and links each module's code, or notes why that failed.
void make_modules(LinkContext& context);

// Adds overrides for the modules that failed, or that cost a kernel something. False if nothing is left to try.
bool add_overrides(LinkContext& context);

// Changes copies of the objects to register with the modules, and compiles the glue that holds those.
void register_modules(LinkContext& context);

// Prints an error for each fault of a project's own -dlink that no module has taken over. True if there are any.
bool report_broken_device_links(const LinkContext& context);

}  // namespace autordc
