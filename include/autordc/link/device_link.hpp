// Links an island's device code.
#pragma once

#include "autordc/link/island.hpp"
#include "autordc/support/error.hpp"

namespace autordc {

struct IslandCode {
  std::string fatbin;
  bool is_linked = false;  // From relocatable parts, which the driver links again on a newer GPU.
  Strings own_parts;       // Fatbins that stand for our members in that.

  static auto fields(auto& self) { return std::tie(self.fatbin, self.is_linked, self.own_parts); }
};

// what() is the tool's own output, with the user's files in place of scratch ones.
class DeviceLinkError : public Error {
 public:
  using Error::Error;
};

// With LTO where the job allows it and it works, else plainly. Prints the tools' warnings unless the cache had it.
IslandCode link_device_code(const IslandJob& job);

// The fatbins that the driver links if the GPU has no code in `code.fatbin`.
std::vector<std::string_view> parts_for_driver(const IslandJob& job, const IslandCode& code);

}  // namespace autordc
