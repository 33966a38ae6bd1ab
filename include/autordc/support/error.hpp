// The ways in which work stops early.
#pragma once

#include <stdexcept>

#include "autordc/support/text.hpp"

namespace autordc {

// A failure that the user can act on. Lines after the first explain it.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(std::string_view first, const Parts&... parts) : std::runtime_error(cat(first, parts...)) {}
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
