// The ways in which work stops early.
#pragma once

#include <stdexcept>

#include "autordc/support/text.hpp"

namespace autordc {

// A failure that the user can act on. Lines after the first explain it.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view message) : std::runtime_error(std::string(message)) {}

  template <class First, class... Rest>
  Error(fmt::format_string<const First&, const Rest&...> format, const First& first, const Rest&... rest)
      : std::runtime_error(fmt::format(format, first, rest...)) {}
};

// A file or text that is not in the format it should have.
class FormatError : public Error {
 public:
  using Error::Error;
};

// autordc, or a tool that it stands in for, got a signal. It unwinds to main, which raises the signal again.
struct Interrupted {
  int signal;
};

}  // namespace autordc
