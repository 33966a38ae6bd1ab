// nvcc's options, and what each means to autordc.
#pragma once

#include <span>
#include <string_view>

namespace autordc {

enum class Takes {
  Nothing,
  Value,        // "-name value" or "-name=value".
  JoinedValue,  // Those, or "-Nvalue".
};

enum class Role {
  Neutral,     // A twin does not depend on it, or sees its effect in the preprocessor's or ptxas's own options.
  Replayed,    // It shapes device code, and is harmless to repeat.
  Opaque,      // It shapes device code in ways that cannot be repeated from a record.
  Target,      // It chooses architectures.
  DeviceLink,  // It asks for nvcc's own device link.
  InsideNvcc,  // As Neutral, but nvcc acts on it between its steps, so it must run them itself.
  NotOurs,     // It asks for something other than an object or a link.
};

// How the option reaches the device code that a link makes.
enum class Route {
  None,       // It does not shape device code.
  Ir,         // It has done its work on the preprocessed text, the IR or the PTX.
  Optimiser,  // The IR does not hold it, so libnvvm is told again.
  Ptxas,      // It shows in ptxas's options, which the record keeps.
  Fatbinary,  // These two are taken from the compile and from the link line.
  Nvlink,
  BarsLto,  // No IR can carry it, so the file gets its machine code when it is compiled.
};

struct NvccOption {
  std::string_view name;  // The long one, without dashes.
  std::string_view short_name;
  Takes takes;
  Role role;
  Route route = Route::None;
};

std::span<const NvccOption> nvcc_options();

}  // namespace autordc
