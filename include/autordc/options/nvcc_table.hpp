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
  NotOurs,     // It asks for something other than an object or a link.
};

struct NvccOption {
  std::string_view name;  // The long one, without dashes.
  std::string_view short_name;
  Takes takes;
  Role role;
};

std::span<const NvccOption> nvcc_options();

}  // namespace autordc
