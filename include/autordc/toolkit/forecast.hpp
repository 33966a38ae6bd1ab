// A guess, from the preprocessed text, at whether a file calls into other files.
//
// The host's front end takes as long as the device's, and its output differs with rdc. To run it beside the device's,
// and only once, one must know the verdict before the device's has given it. So the declarations are skimmed for a
// device function without a body. The guess chooses only which step runs first: a wrong one costs time, and the object
// comes out the same.
#pragma once

#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

enum class Forecast {
  SelfContained,
  Unsure,    // It declares a device function that it may call, and does not define.
  Importer,  // The source file itself has a kernel, and device code that names such a function.
};

// `is_toolkits` says whether a file is one of the toolkit's headers, which are passed over.
Forecast forecast(std::string_view preprocessed, const FileTest& is_toolkits);

}  // namespace autordc
