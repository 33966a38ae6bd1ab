#include "autordc/plan/unit.hpp"

#include "autordc/binary/symbol_names.hpp"

namespace autordc::plan {

const Twin* Unit::twin() const {
  if (recalled_twin) return &*recalled_twin;
  return record && record->twin ? &*record->twin : nullptr;
}

const Summary& Unit::own() const {
  static const Summary unread;
  if (record) return record->summary;
  return foreign ? *foreign : unread;
}

bool Unit::is_library_variable(uint32_t symbol) const {
  if (!origin) return false;
  const DeviceSymbol& own = code()->symbols[symbol];
  return own.kind == SymbolKind::Variable && own.is_defined() && !is_class_data(own.name);
}

bool Unit::lends(std::string_view symbol) const {
  const auto is_that_one = [&](const auto& lent) {
    return lent.second.is_exported && code()->symbols[lent.first].name == symbol;
  };
  return origin && std::ranges::any_of(origin->lent, is_that_one);
}

const Summary* Unit::code() const {
  if (build != Build::WholeProgram) return &own();
  return twin() != nullptr ? &twin()->summary : nullptr;
}

}  // namespace autordc::plan
