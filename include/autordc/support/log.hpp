// The log that AUTORDC_LOG names.
#pragma once

#include <optional>

#include "autordc/support/text.hpp"

namespace autordc {

// The file is opened for the first line. Until then, a later call takes the place of this one.
void log_to(std::optional<std::string> path);

bool logging();
void log_line(std::string_view text);

template <class... Values>
void log(fmt::format_string<const Values&...> format, const Values&... values) {
  if (logging()) log_line(fmt::format(format, values...));
}

}  // namespace autordc
