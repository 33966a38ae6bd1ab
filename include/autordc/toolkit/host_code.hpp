// Reads *.cudafe1.cpp, the host code as the front end hands it to the host compiler.
#pragma once

#include <unordered_map>

#include "autordc/ptx/addresses.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

// A place where the code has an identifier.
struct HostMention {
  std::string_view file;
  std::string_view before;  // Its statement up to there, as far as that is on its line.
  std::string_view after;

  // Of a device variable: not if it is only declared or measured.
  [[nodiscard]] bool is_use() const;
  [[nodiscard]] ptx::Access access_to_managed() const;
  // What the runtime's call does with it, if `compiled` has that too. Nothing if it goes to a function of the user's.
  [[nodiscard]] std::optional<ptx::Access> access_by_call(const ptx::Access& compiled) const;

  // Of a kernel: it loads if it may launch that, and stores if it may set an attribute of it.
  [[nodiscard]] ptx::Access access_to_kernel() const;
};

// An index of the identifiers. It holds views of the text.
class HostCode {
 public:
  HostCode(std::string_view text, const FileTest& is_skipped);

  const std::vector<HostMention>& mentions_of(std::string_view identifier);

 private:
  std::unordered_map<std::string_view, std::vector<HostMention>> places_;
  std::set<std::string_view> asked_for_;  // Only their mentions are cut down from whole lines.
};

}  // namespace autordc
