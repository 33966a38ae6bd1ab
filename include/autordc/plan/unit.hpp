// One source file's device code in a link, and what failed attempts have taught about it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/record/lending.hpp"
#include "autordc/support/memo.hpp"

namespace autordc::plan {

// How a file's device code was compiled.
enum class Build {
  WholeProgram,
  Relocatable,    // By autordc, because whole-program mode could not build it.
  ByHand,         // With -dc. These stay together, as in nvcc's one device link.
  DeviceRuntime,  // libcudadevrt.
};

// Of a file that a shared library lends. Others copy its functions, and its variables stay in the library.
struct Origin {
  std::string library;  // As LentFile has these three.
  bool numbers_functions = false;
  bool may_need_rdc_macro = false;
  std::map<uint32_t, LentSymbol> lent{};    // By symbol.
  std::vector<LibraryPointers> pointers{};  // One of each library's files has them.
};

// The link fills it in as far as a plan shows to be worth while. An object has several units if ld -r merged it.
struct Unit {
  // From its object.
  size_t object = 0;
  std::string name{};  // Such as "b.o (b.cu)".
  std::string_view object_bytes{};
  Build build = Build::WholeProgram;
  std::optional<Record> record{};
  std::vector<std::string_view> register_functions{};
  bool is_merged = false;  // ld -r put it in one object with other whole-program code.

  std::optional<Origin> origin{};  // If its object is a shared library.

  // From the host link.
  bool is_linked = true;                // False for an archive member that it does not take.
  std::optional<size_t> users_dlink{};  // The object of the user's own device link, if that holds it.
  bool is_finished = false;             // That object is a library's own, and nothing but an import may undo it.

  // For the sake of shared libraries. See link/libraries/.
  std::optional<size_t> replaced_dlink{};             // The user's own device link, which a module must stand for.
  Strings kept_variables{};                           // Sorted. It lends them, and no object registers them.
  std::map<uint32_t, std::string> pointer_targets{};  // By symbol, the prototype of each that a number may mean.

  // What takes time to learn.
  std::optional<Summary> foreign{};  // For want of a record.
  bool is_ir_read = false;
  std::optional<Twin> recalled_twin{};
  std::optional<std::string> twin_error{};
  bool is_replaced = false;       // Its object is another, which was compiled as relocatable.
  std::string rdc_macro_cause{};  // The symbol for which that one has __CUDACC_RDC__.
  std::string unset_variable{};   // It reads this, which nothing sets, and which is extern with that macro.

  // Its relocatable code, which is its twin's if it is whole-program. Complete once it is in an island.
  std::vector<std::string_view> fatbins{};
  CodeOptions options{};
  std::vector<Target> targets{};
  std::vector<Architecture> lent_architectures{};               // Of someone else's object whose IR may be copied from.
  std::map<std::string, std::string, std::less<>> own_names{};  // See link/device/own_definitions.hpp.
  std::string object_path{};                                    // Absolute. Its recipe is looked for from there.
  Strings weakened{};    // Its strong variables that are one with other files'. See copies.hpp.
  std::string digest{};  // Of all that shapes code made from it.
  std::shared_ptr<Memo> memo = std::make_shared<Memo>();  // Of its finished PTX, which many pieces may need at once.

  // The twin that the link has made, or else the one in the record. Null if there is neither.
  [[nodiscard]] const Twin* twin() const {
    if (recalled_twin) return &*recalled_twin;
    return record && record->twin ? &*record->twin : nullptr;
  }
  // The symbols of the device code in the object itself. Empty for someone else's until they are read.
  [[nodiscard]] const Summary& own() const {
    static const Summary unread;
    if (record) return record->summary;
    return foreign ? *foreign : unread;
  }
  // The symbols of its relocatable code. Null for a whole-program file that has no twin yet.
  [[nodiscard]] const Summary* code() const {
    if (build != Build::WholeProgram) return &own();
    return twin() != nullptr ? &twin()->summary : nullptr;
  }
  [[nodiscard]] const Summary& best_known() const { return code() != nullptr ? *code() : own(); }

  [[nodiscard]] bool is_unread() const { return !record && own().symbols.empty(); }
  [[nodiscard]] bool has_rdc_meaning() const { return record && record->has_rdc_meaning; }
  [[nodiscard]] bool forbids_rdc_macro() const { return record && record->forbids_rdc_macro; }
  // Whether plain nvcc builds it, and that is what the user asked for.
  [[nodiscard]] bool is_plain() const { return build == Build::WholeProgram && !has_rdc_meaning(); }
  // The entries are what host code can name. Code that was compiled with -dc may tell us too little to find what is
  // dead in it, so there every symbol counts.
  [[nodiscard]] bool is_entry(const DeviceSymbol& symbol) const {
    return symbol.registered || build == Build::ByHand || is_kept(symbol);
  }
  [[nodiscard]] bool is_kept(const DeviceSymbol& symbol) const {
    return std::ranges::binary_search(kept_variables, symbol.name);
  }

  // Whether that symbol of its code is a variable in a shared library, which only an address can stand for.
  [[nodiscard]] bool is_library_variable(uint32_t index) const {
    if (!origin) return false;
    const DeviceSymbol& symbol = code()->symbols[index];
    return symbol.kind == SymbolKind::Variable && symbol.is_defined() && !is_class_data(symbol.name);
  }

  // Whether its library lets others name this symbol.
  [[nodiscard]] bool lends(std::string_view symbol) const {
    const auto is_that_one = [&](const auto& lent) {
      return lent.second.is_exported && code()->symbols[lent.first].name == symbol;
    };
    return origin && std::ranges::any_of(origin->lent, is_that_one);
  }

  [[nodiscard]] bool is_relocatable_by_user() const { return build == Build::ByHand || users_dlink; }
};

using Units = std::deque<Unit>;

// A plan is a function of the units and of this. The keys are units.
struct Overrides {
  std::map<size_t, std::string> left_apart{};   // No guess joins it. The text says why.
  std::map<size_t, std::string> as_compiled{};  // Its code is linked unchanged, after these errors.
  std::set<size_t> keeps_dead_code{};           // nvlink wants all its imports, as it does with -G.
  std::map<size_t, Strings> dropped_kernels{};  // Sorted. Nothing launches them.
  // By the kernel's name in the object. 0 if a cap has been tried, and cannot be set.
  std::map<size_t, std::map<std::string, size_t>> register_caps{};

  // Of a shared library's own link.
  std::set<std::string, std::less<>> copies_made_one{};  // What it lends leads to them.
  bool numbers_functions = false;                        // All its pointers can cross to other links.
  std::map<size_t, std::string> not_lent{};              // Its variables are not. The text says why.
};

}  // namespace autordc::plan
