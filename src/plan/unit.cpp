#include "autordc/plan/unit.hpp"

namespace autordc::plan {

const Twin* Unit::twin() const {
  if (recalled_twin) return &*recalled_twin;
  return record && record->twin ? &*record->twin : nullptr;
}

const Module& Unit::own() const {
  static const Module unread;
  if (record) return record->module;
  return foreign ? *foreign : unread;
}

const Module* Unit::code() const {
  if (build != Build::WholeProgram) return &own();
  return twin() != nullptr ? &twin()->module : nullptr;
}

}  // namespace autordc::plan
