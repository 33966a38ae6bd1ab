// Finds where a file's host code names each of its device variables.
//
// Host code can set a variable only if it names it, as in cudaMemcpyToSymbol. The object's relocations tell whether
// anything but the registration refers to the variable's shadow. They cannot always be read, and never tell in which
// source file the use stands. For those questions, the identifier is counted in the preprocessed host code.
#pragma once

#include "autordc/record/module.hpp"
#include "autordc/record/shadow.hpp"
#include "autordc/toolkit/lowered.hpp"
#include "autordc/toolkit/stub.hpp"

namespace autordc {

class HostUses {
 public:
  // All three arguments must outlive this.
  HostUses(const Transcript& transcript, std::string_view object, ToolkitHeaders& headers)
      : transcript_(transcript), shadows_(object), headers_(headers) {}

  // `definition` may be null. In doubt, the variable is used.
  HostUse of(const RegisteredVariable& variable, const LoweredVariable* definition, bool is_from_header);

 private:
  // How often the user's host code has the variable's identifier, by source file.
  std::map<std::string, size_t> mentions(const RegisteredVariable& variable, std::string_view defining_file);

  const Transcript& transcript_;
  ShadowUses shadows_;
  ToolkitHeaders& headers_;
  std::map<std::string, HostUse> known_;  // Each architecture's pass asks again.
};

}  // namespace autordc
