// Host links that fail for the device code in their objects: the build's own device links, and the code's sheer size.
#pragma once

#include "autordc/advice/advice.hpp"
#include "autordc/advice/name.hpp"
#include "autordc/advice/note.hpp"

namespace autordc::advice {

// Two objects of nvcc -dlink cover one file.
std::vector<Note> overlapping_device_links(const Link& link, const LinkerErrors& errors);

// One covers a file that is no longer in the link as it was then.
std::vector<Note> stale_device_links(const Link& link, const LinkerErrors& errors);

std::vector<Note> too_much_device_code(const Link& link, const LinkerErrors& errors);

}  // namespace autordc::advice
