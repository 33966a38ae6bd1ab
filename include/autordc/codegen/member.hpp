// One file's relocatable device code, and which of its images serves which target.
#pragma once

#include "autordc/binary/fatbin.hpp"
#include "autordc/codegen/ptx/program.hpp"
#include "autordc/plan/pieces.hpp"

namespace autordc::codegen {

struct Member {
  std::string name;
  plan::Build build = plan::Build::WholeProgram;
  plan::Mode mode = plan::Mode::Lender;
  const Module* code = nullptr;
  bool has_record = false;
  CodeOptions options{};
  std::vector<Target> targets{};
  std::vector<std::string_view> fatbins{};
  std::string_view object{};
  Strings dropped_kernels{};  // Sorted. Nothing launches them.
  std::string digest{};       // Of all that shapes code made from it.
  ptx::Renames own_names{};   // What its PTX is read with. `code` has the new names.
  Strings weak_in_ir{};       // Its strong variables that were compiled as weak ones.

  // Which of its architectures gives it code for `target`, if any does.
  [[nodiscard]] std::optional<Architecture> source_for(const Target& target) const;

  // The same among its images of LTO IR.
  [[nodiscard]] std::optional<Architecture> ir_source_for(const Target& target) const;

  // PTX of this file, with the names and the linkage that the plan knows.
  [[nodiscard]] std::string as_planned(std::string ptx) const;

  [[nodiscard]] std::vector<fatbin::Image> images() const;
  [[nodiscard]] std::optional<fatbin::Image> image(fatbin::Kind kind, const Architecture& architecture) const;

  // As with -dc -dlto and code=lto_90 alone.
  [[nodiscard]] bool has_only_ir() const;
  [[nodiscard]] bool has_debug_code() const;
};

// By unit.
using Members = std::map<size_t, Member>;

// What the twin calls the kernels and variables that the whole-program module `own` registers. Throws Error.
std::map<std::string, std::string> names_in_twin(const Module& own, const Member& member);

Strings variables_weak_in_ir(const Module& module);

// Those of its images, for want of a record.
std::vector<Target> targets_in(const Member& member);

// What a module is built for. `asked` are the link line's targets.
std::vector<Target> module_targets(const plan::DeviceModule& module, const Members& members,
                                   const std::vector<Target>& asked);

}  // namespace autordc::codegen
