// Reads the payload of record format 1, whose fields have no tags.
#pragma once

#include "autordc/record/record.hpp"

namespace autordc {

Record read_format_1(std::string_view fields);

}  // namespace autordc
