// Reads *.stub.c, in which the device front end writes the host code that registers a file's kernels and variables.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc {

struct RegisteredVariable {
  std::string name;
  std::string identifier;  // As host code spells it, without scope.
  bool is_extern = false;  // The file only declares it, and whole-program mode gave it a private copy.
};

// Whether the front end has finished writing this text of *.stub.c.
bool is_whole_stub(std::string_view stub);

// The parameter that takes the fatbin's handle is named after the count of the device code's temporaries.
std::string without_count_of_temporaries(std::string_view stub);

// Throws FormatError for a form that it does not know.
std::vector<RegisteredVariable> registered_variables(std::string_view stub);

}  // namespace autordc
