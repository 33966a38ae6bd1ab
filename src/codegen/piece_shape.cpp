#include "autordc/codegen/piece_shape.hpp"

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "autordc/ptx/linker.hpp"
#include "autordc/ptx/numbered_functions.hpp"

namespace autordc::ptx {
namespace {

using plan::Holding;
using SharedByName = std::unordered_map<std::string_view, const plan::SharedSymbol*>;

// A declaration stays one, unless nothing defines the variable. A static symbol must become visible if the module has
// other pieces, as they may name it.
void apply_holding(Definition& definition, const plan::SharedSymbol& symbol, bool is_alone) {
  if (definition.is_extern() && symbol.bytes > 0) definition.give_size(symbol.bytes);
  if (symbol.holding == Holding::Extern) return definition.make_extern();
  if (definition.is_extern() && !symbol.is_defined_nowhere) return;

  if (symbol.holding == Holding::Weak) definition.linkage = Linkage::Weak;
  if (definition.linkage == Linkage::Private && !is_alone) definition.linkage = Linkage::Visible;
}

// Another piece may have its own copy of anything that is not shared, and the two must not clash. ptxas can also treat
// a function better if it knows all the callers. An extern __shared__ variable is defined here too, as each launch has
// its own shared memory, unless the piece calls other code that may use the same variable.
void make_copies_private(Program& program, const SharedByName& shared, bool calls_out) {
  for (Definition& definition : program.definitions) {
    if (shared.contains(definition.name) || definition.kind == Kind::Kernel) continue;
    const bool can_be_defined = definition.kind == Kind::Shared && !definition.is_dynamic_shared() && !calls_out;
    if (!definition.is_extern() || can_be_defined) definition.linkage = Linkage::Private;
  }
}

// LTO keeps the first declaration of a name, with its alignment, though another file's code may need a larger one.
void align_dynamic_memory(Program& program, const std::vector<plan::DynamicArray>& arrays) {
  for (Definition& definition : program.definitions) {
    if (!definition.is_dynamic_shared()) continue;
    const auto array = std::ranges::find(arrays, definition.name, &plan::DynamicArray::name);
    if (array != arrays.end()) definition.raise_alignment(array->alignment);
  }
}

}  // namespace

Strings number_as_planned(Program& program, const plan::Contents& contents) {
  if (contents.row_length > 0)
    return {number_functions_in_row(program, contents.pointer_targets, contents.place_in_row, contents.row_length)};
  number_functions(program, contents.pointer_targets);
  return {};
}

Program shape_piece(std::vector<Program> parts, const plan::Contents& contents) {
  SharedByName shared;
  Strings roots = contents.lent;
  Renames renames;
  for (const plan::SharedSymbol& symbol : contents.symbols) {
    shared[symbol.name] = &symbol;
    if (symbol.holding != Holding::Extern) roots.push_back(symbol.name);
    if (symbol.name_in_module != symbol.name) renames[symbol.name] = symbol.name_in_module;
  }

  for (Program& part : parts) {
    for (Definition& definition : part.definitions) {
      if (const auto* symbol = find_in(shared, definition.name)) apply_holding(definition, **symbol, contents.is_alone);
    }
  }

  // A function is kept for its number only if some call may mean it.
  if (contents.numbers_functions) {
    Strings all_roots = roots;
    append(all_roots, contents.pointer_targets);
    Program whole = link(std::exchange(parts, {}), all_roots);
    append(roots, number_as_planned(whole, contents));
    parts.push_back(std::move(whole));
  }

  Program program = link(std::move(parts), roots);
  if (contents.method == plan::Method::Optimised) {
    make_copies_private(program, shared, contents.calls_out);
    align_dynamic_memory(program, contents.dynamic_arrays);
  }

  program.rename(renames);
  return program;
}

Strings undefined_variables(const Program& program, const plan::Contents& contents) {
  std::unordered_set<std::string_view> owned_elsewhere;
  for (const plan::SharedSymbol& symbol : contents.symbols) {
    if (symbol.holding == Holding::Extern) owned_elsewhere.insert(symbol.name_in_module);
  }

  Strings names;
  for (const Definition& definition : program.definitions) {
    const bool is_variable = definition.kind == Kind::Global || definition.kind == Kind::Constant;
    if (is_variable && definition.is_extern() && !owned_elsewhere.contains(definition.name))
      names.push_back(definition.name);
  }
  return names;
}

}  // namespace autordc::ptx
