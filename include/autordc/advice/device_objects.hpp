// Host links that fail for the device code in their objects: the build's own device links, host options, and size.
#pragma once

#include "autordc/advice/advice.hpp"
#include "autordc/advice/name.hpp"
#include "autordc/advice/note.hpp"

namespace autordc::advice {

// Two objects of nvcc -dlink were made with the same file.
std::vector<Note> overlapping_device_links(const Link& link, const LinkerErrors& errors);

// An object of nvcc -dlink was made with a file that has since been compiled again, or left out of the link.
std::vector<Note> stale_device_links(const Link& link, const LinkerErrors& errors);

// Objects that plain nvcc, or an earlier autordc, compiled with host LTO. See options/host_options.hpp.
std::vector<Note> device_code_in_host_ir(const Link& link, const LinkerErrors& errors);

std::vector<Note> device_code_without_pic(const Link& link, const LinkerErrors& errors);

std::vector<Note> too_much_device_code(const Link& link, const LinkerErrors& errors);

}  // namespace autordc::advice
