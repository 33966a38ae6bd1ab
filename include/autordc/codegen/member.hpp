// One file's relocatable device code, and which of its images serves which target.
//
// A module is built for one list of targets, but its files, the members, may each have been compiled for another. So
// for each target, each member must say which of its architectures is to supply the code. That one is called the
// source.
//
// What can serve depends on what the member holds. A file of ours normally has PTX and IR and is assembled at the link,
// so it serves any GPU that its PTX can be assembled for. Machine code that exists already, as with -G or in someone
// else's object, serves only its own generation. With both files compiled for arch=compute_80,code=sm_80:
//
//     target   a.cu, assembled at the link   b.o, from nvcc -dc
//     sm_75    nothing                       nothing
//     sm_86    80                            80
//     sm_90    80                            nothing
//
// A member that was compiled for the very target uses that code. Otherwise the target's own architecture is best, and
// then the newest that can serve. A member with no source is left out for that target, which fails the link only if its
// code is needed there.
#pragma once

#include "autordc/binary/fatbin.hpp"
#include "autordc/codegen/ptx/program.hpp"
#include "autordc/plan/pieces.hpp"
#include "autordc/support/memo.hpp"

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
  Strings dropped_kernels{};                              // Sorted. Nothing launches them.
  std::string digest{};                                   // Of all that shapes code made from it.
  ptx::Renames own_names{};                               // What its PTX is read with. `code` has the new names.
  Strings weak_in_ir{};                                   // Its strong variables that were compiled as weak ones.
  std::shared_ptr<Memo> memo = std::make_shared<Memo>();  // Of its finished PTX, which many pieces may need at once.

  // The architecture whose code serves `target`, if any does.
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

// The targets of a member that has no record to list them, as its images show.
std::vector<Target> targets_in(const Member& member);

// What a module is built for. `asked` are the link line's targets.
std::vector<Target> module_targets(const plan::DeviceModule& module, const Members& members,
                                   const std::vector<Target>& asked);

}  // namespace autordc::codegen
