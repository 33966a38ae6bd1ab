// What an nvcc command asks of its device link. The hook makes that link, and is told through the environment.
#pragma once

#include "autordc/binary/target.hpp"
#include "autordc/options/nvcc_command.hpp"

namespace autordc {

struct LinkRequest {
  Strings nvlink;
  Strings ignored_by_hook;  // nvlink's other options, which may choose inputs, outputs or kernels.
  Strings fatbinary;
  std::vector<Target> targets;  // Empty unless the command names each of them.
  bool shows_resource_usage = false;

  static auto fields(auto& self) { return std::tie(self.nvlink, self.fatbinary, self.shows_resource_usage); }
};

LinkRequest link_request(const NvccCommand& command);

// Has the hook that `link` starts see the request of `command`.
void pass_link_request(const NvccCommand& command, Command& link);

// In the hook. It is empty if a host compiler drives the link.
LinkRequest received_link_request();

}  // namespace autordc
