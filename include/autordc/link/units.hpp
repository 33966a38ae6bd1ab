// The device code in a link's objects.
#pragma once

#include "autordc/link/inputs.hpp"
#include "autordc/plan/plan.hpp"
#include "autordc/record/record.hpp"

namespace autordc {

struct DeviceUnit {
  size_t object = 0;
  plan::Build build = plan::Build::WholeProgram;
  std::optional<Record> record{};
  bool keeps_dead_code = false;
  bool is_merged = false;  // ld -r put it in one object with other whole-program code.

  // Of relocatable code.
  std::vector<std::string_view> fatbins{};
  std::vector<std::string_view> register_functions{};
  std::optional<Module> foreign{};  // For want of a record; read only when it is needed.

  // Of whole-program code.
  std::optional<Twin> recalled_twin{};
  std::string twin_error{};
  bool may_join_by_pointer = true;

  [[nodiscard]] const Twin* twin() const;
  [[nodiscard]] const Module& own() const;
  [[nodiscard]] const Module* code() const;
  [[nodiscard]] const Module& best_known() const { return code() != nullptr ? *code() : own(); }
  void read_foreign();
};

// The units of one object: one for each whole-program record, and one for all its relocatable code.
std::vector<DeviceUnit> read_units(LinkInputs& inputs, size_t object);

}  // namespace autordc
