// One file's relocatable device code, and which of its images serves which target.
#pragma once

#include "autordc/binary/fatbin.hpp"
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

  // Which of its architectures gives it code for `target`, if any does.
  [[nodiscard]] std::optional<std::string> source_for(const Target& target) const;

  // The same among its images of LTO IR.
  [[nodiscard]] std::optional<std::string> ir_source_for(const Target& target) const;

  [[nodiscard]] std::vector<fatbin::Image> images() const;
  [[nodiscard]] std::optional<fatbin::Image> image(fatbin::Kind kind, std::string_view architecture) const;

  // As with -dc -dlto and code=lto_90 alone.
  [[nodiscard]] bool has_only_ir() const;
  [[nodiscard]] bool has_debug_code() const;
};

// By unit.
using Members = std::map<size_t, Member>;

// Those of its images, for want of a record.
std::vector<Target> targets_in(const Member& member);

// What a module is built for. `asked` are the link line's targets.
std::vector<Target> module_targets(const plan::DeviceModule& module, const Members& members,
                                   const std::vector<Target>& asked);

}  // namespace autordc::codegen
