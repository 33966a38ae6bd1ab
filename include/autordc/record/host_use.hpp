// Finds where a file's host code names each of its device variables and kernel templates, and what for.
//
// Host code can set a variable only if it names it, as in cudaMemcpyToSymbol. The object's relocations tell whether
// anything but the registration refers to the variable's shadow. They cannot always be read, and never tell in which
// source file the use stands. For those questions, the identifier is counted in the preprocessed host code.
//
// On Arm, relocations tell only in an object without section anchors. So if the text leaves a doubt, the host code is
// compiled once more without them, into an object that is only read.
#pragma once

#include "autordc/record/shadow.hpp"
#include "autordc/record/summary.hpp"
#include "autordc/toolkit/context.hpp"
#include "autordc/toolkit/host_code.hpp"
#include "autordc/toolkit/lowered.hpp"
#include "autordc/toolkit/stub.hpp"

namespace autordc {

// What an object may do with device symbols, by the functions of the runtime that it calls.
struct RuntimeCalls {
  explicit RuntimeCalls(std::string_view object);

  ptx::Access to_variables;
  bool configures_kernels = false;
};

class HostUses {
 public:
  // All arguments must outlive this.
  HostUses(const Context& context, const Transcript& transcript, std::string_view object, ToolkitHeaders& headers)
      : context_(context),
        transcript_(transcript),
        object_(object),
        shadows_(object),
        calls_(object),
        headers_(headers) {}

  // `definition` may be null. In doubt, the variable is used.
  HostUse of(const RegisteredVariable& variable, const LoweredVariable* definition, bool is_from_header);

  // Of a variable that it names, once `of` has seen all variables. It leaks if it may do more than that says.
  ptx::Access access_to(const RegisteredVariable& variable, const LoweredVariable& definition);

  // It loads if it may launch the kernel, and stores if it may set an attribute of it.
  ptx::Access access_to_kernel(std::string_view name);

 private:
  HostUse find_use(const RegisteredVariable& variable, const LoweredVariable* definition, bool is_from_header);
  ptx::Access find_access(const RegisteredVariable& variable, const LoweredVariable& definition);

  // Where the user's host code has the identifier.
  const std::vector<HostMention>& mentions(std::string_view identifier, std::string_view defining_file);

  void read_object_without_anchors();

  const Context& context_;
  const Transcript& transcript_;
  std::string_view object_;
  std::string object_without_anchors_;
  ShadowUses shadows_;
  RuntimeCalls calls_;
  ToolkitHeaders& headers_;
  std::map<std::string, HostUse> known_;        // Each architecture's pass asks again.
  std::map<std::string, ptx::Access> kernels_;  // By identifier, which all instances of a template have.
  std::map<std::string, size_t> named_;         // How many variables that host code names have each identifier.
  size_t named_count_ = 0;
  std::map<std::tuple<std::string, std::string_view, bool>, ptx::Access> accesses_;
  std::optional<MappedFile> text_;
  std::map<bool, HostCode> code_;  // With the system's headers, and without.
};

}  // namespace autordc
