// The device code in a link's objects.
#pragma once

#include "autordc/codegen/ptx/program.hpp"
#include "autordc/link/inputs/files.hpp"
#include "autordc/plan/pieces.hpp"
#include "autordc/record/record.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// Reading code that is only IR takes as long as optimising it. Code that is skipped shows no symbols.
enum class ForeignIr { Skip, Read };

// One file's device code, which is what the planner decides about. An object has several units if ld -r merged it.
struct DeviceUnit {
  size_t object = 0;
  plan::Build build = plan::Build::WholeProgram;
  std::optional<Record> record{};
  bool keeps_dead_code = false;
  bool is_merged = false;  // ld -r put it in one object with other whole-program code.

  // Of relocatable code.
  std::string rdc_macro_cause{};  // The symbol for which the link has taken the file's object with __CUDACC_RDC__.
  bool is_replaced = false;
  std::vector<std::string_view> fatbins{};
  std::vector<std::string_view> register_functions{};
  std::optional<Module> foreign{};  // For want of a record; read only when it is needed.
  bool is_ir_read = false;

  // Of whole-program code.
  std::optional<Twin> recalled_twin{};
  std::optional<std::string> twin_error{};
  bool may_join_by_pointer = true;
  ptx::Renames own_names{};      // Of the definitions that a guessed join must not merge. The twin has the new names.
  std::string unset_variable{};  // It reads this, which nothing sets, and which is extern with __CUDACC_RDC__.

  // What failed links have taught.
  std::optional<std::string> failure{};  // The errors for which its code is linked as it was compiled.
  Strings dropped_kernels{};

  // The twin that the link has made, or else the one in the record. Null if there is neither.
  [[nodiscard]] const Twin* twin() const;

  // The symbols of the device code in the object itself. Empty for someone else's until read_foreign().
  [[nodiscard]] const Module& own() const;

  // The symbols of its relocatable code. Null for a whole-program file that has no twin yet.
  [[nodiscard]] const Module* code() const;
  [[nodiscard]] const Module& best_known() const { return code() != nullptr ? *code() : own(); }
  [[nodiscard]] bool is_unread() const { return !record && own().symbols.empty(); }

  void read_foreign(const Context& context, ForeignIr ir);
};

// The units of one object: one for each whole-program record, and one for all its relocatable code.
std::vector<DeviceUnit> read_units(LinkInputs& inputs, size_t object);

}  // namespace autordc
