// Host links that fail for the device code in their objects: the build's own device links, and the code's sheer size.
#pragma once

#include "autordc/advice/advice.hpp"
#include "autordc/advice/name.hpp"
#include "autordc/advice/note.hpp"

namespace autordc::advice {

// Two objects of nvcc -dlink were made with the same file.
std::vector<Note> overlapping_device_links(const Link& link, const LinkerErrors& errors);

// An object of nvcc -dlink was made with a file that has since been compiled again, or left out of the link.
std::vector<Note> stale_device_links(const Link& link, const LinkerErrors& errors);

std::vector<Note> too_much_device_code(const Link& link, const LinkerErrors& errors);

}  // namespace autordc::advice
