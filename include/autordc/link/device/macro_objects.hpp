// What each file of a link would be with __CUDACC_RDC__.
#pragma once

#include <map>

#include "autordc/link/context.hpp"

namespace autordc {

// A file's object with the macro.
struct MacroObject {
  std::optional<std::string> bytes{};  // Nothing if the file does not compile with the macro.
  Summary summary{};

  [[nodiscard]] bool has(std::string_view name, std::initializer_list<Linkage> linkages) const;
  [[nodiscard]] bool imports(std::string_view name) const { return has(name, {Linkage::Imported}); }
  [[nodiscard]] bool provides(std::string_view name) const { return has(name, {Linkage::Strong, Linkage::Weak}); }
};

class MacroObjects {
 public:
  explicit MacroObjects(const LinkContext& context) : context_(context) {}

  // Whether the macro may change the unit's code.
  [[nodiscard]] bool is_candidate(size_t unit) const {
    return context_.units[unit].record && context_.units[unit].record->may_need_rdc_macro;
  }
  [[nodiscard]] bool is_importer(size_t unit) const { return context_.units[unit].build == plan::Build::Relocatable; }

  // The first call may compile the unit's source. Throws Error if that cannot be done.
  const MacroObject& of(size_t index);

 private:
  const LinkContext& context_;
  std::map<size_t, MacroObject> made_;
};

// For each unit that needs the macro, the symbol that it needs it for.
using MacroCauses = std::map<size_t, std::string>;

}  // namespace autordc
