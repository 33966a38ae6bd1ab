// The search for the files of a link that need __CUDACC_RDC__. See rdc_macro.hpp for what becomes of those.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// A file's object with the macro.
struct MacroObject {
  std::optional<std::string> bytes{};  // Nothing if the file does not compile with the macro.
  Summary summary{};

  [[nodiscard]] std::optional<Linkage> linkage_of(std::string_view name) const;
};

struct MacroSearch {
  LinkContext& context;
  std::map<size_t, std::string> causes{};  // For each unit that needs the macro, the symbol that it needs it for.
  std::map<size_t, MacroObject> objects{};
  std::set<std::string> settled_variables{};

  // Whether the macro may change the unit's code.
  [[nodiscard]] bool may_need_macro(size_t unit) const {
    return context.units[unit].record && context.units[unit].record->may_need_rdc_macro;
  }
  [[nodiscard]] bool is_importer(size_t unit) const { return context.units[unit].build == plan::Build::Relocatable; }

  // The first call may compile the unit's source. Throws Error if that cannot be done.
  const MacroObject& with_macro(size_t index);
  void log_failure(size_t unit, const Error& error) const;
};

// The checks of variables, in macro_variables.cpp. All but the last add to `causes`.
void check_copies(MacroSearch& search);
void check_owned_elsewhere(MacroSearch& search, size_t unit);
void check_lent(MacroSearch& search, size_t lender);
void check_lent_variable(MacroSearch& search, size_t lender, const DeviceSymbol& symbol);
void check_unset(MacroSearch& search, size_t index);

}  // namespace autordc
