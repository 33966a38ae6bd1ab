// Finds where a file's host code names each of its device variables.
#pragma once

#include "autordc/record/module.hpp"
#include "autordc/record/shadow.hpp"
#include "autordc/toolkit/lowered.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {

class HostUses {
 public:
  // A view of all three.
  HostUses(const Transcript& transcript, std::string_view object, ToolkitHeaders& headers)
      : transcript_(transcript), shadows_(object), headers_(headers) {}

  // `definition` may be null. In doubt, the variable is used.
  HostUse of(const RegisteredVariable& variable, const LoweredVariable* definition, bool is_from_header);

 private:
  // Of the user's code, by file.
  std::map<std::string, size_t> mentions(const RegisteredVariable& variable, std::string_view defining_file);

  const Transcript& transcript_;
  ShadowUses shadows_;
  ToolkitHeaders& headers_;
  std::map<std::string, HostUse> known_;  // Each architecture's pass asks again.
};

}  // namespace autordc
