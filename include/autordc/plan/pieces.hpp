// Cuts islands into pieces, and gathers the pieces into modules. Nothing here reads a file or runs a tool.
//
// A function has no identity as long as nobody takes its address, so each file that calls it may have a copy. A piece
// is one file's kernels and variables with copies of all the functions that they reach. It is optimised, assembled
// and cached alone, so an edit or an option touches only the pieces that hold that file's code.
//
// A variable or a kernel must exist once. The pieces that reach the same one form a module: one of them owns it, and
// it is extern in the others.
//
//     a.cu  kernel -> f() -> total        piece a: kernel, f'     total is extern  -+
//     b.cu  kernel -> f() -> total        piece b: kernel, f''    total is extern   +- one module
//     f.cu  f(), total                    piece f: total                           -+
//     c.cu  kernel -> g()                 piece c: kernel, g'                      --- a module of its own
//
// An address means nothing outside the code that took it, and no rule finds every pointer that crosses files. So all
// the files of an island that take an address, or call through one, form a single piece.
#pragma once

#include "autordc/plan/plan.hpp"

namespace autordc::plan {

// How a piece's machine code is made, from the best way to the plainest.
enum class Method : uint8_t {
  Optimised,  // With copies of the functions that it reaches.
  Separate,   // From one file's PTX, as relocatable code that calls the other files' functions.
  Given,      // From one file's relocatable code, unchanged. Nothing can be copied from it.
};

// Why a piece, or some of the code in it, has no LTO.
struct NoLto {
  enum class Reason : uint8_t {
    None,
    ByHand,
    CompiledWithout,  // The file's own options barred it.
    Setting,
    NoLibnvvm,
    Failed,
    DefinedTwice,
    SameName,  // The two files each have a symbol of one name.
    FloatingPoint,
    PtxasOptions,
    CalledBack,  // Code that it cannot copy calls a function that it would have copied.
    OnlyLends,   // It holds functions for code without LTO to call.
    OwnNames,    // Some of its definitions are kept apart from another file's.
    StateInPtx,  // Each copy of a function would have its own of a variable that inline PTX declares.
    Numbers,     // Its pointers are numbers, and may mean code that cannot be optimised with it.
  };

  Reason reason = Reason::None;
  size_t unit = 0;
  size_t other = 0;

  explicit operator bool() const { return reason != Reason::None; }
};

// What a piece does with a symbol that it shares with the rest of its module.
enum class Holding : uint8_t {
  Own,     // It has the definition.
  Weak,    // Each piece that has its definition keeps it, and nvlink takes one.
  Extern,  // It has only a declaration.
};

// A kernel or a variable that something outside the piece can name.
struct SharedSymbol {
  std::string name;
  std::string name_in_module;  // Another, if two files of the module each have their own of this name.
  bool is_kernel = false;
  bool registered = false;
  Holding holding = Holding::Own;
  bool is_defined_nowhere = false;  // It is declared extern, and nothing defines it.
  bool is_state = true;             // If not, it is a constant that is shared only to save room.
  uint64_t bytes = 0;               // Of a variable.
  std::optional<uint64_t> group{};  // The one of its piece's groups that may name it, unless all may.
  std::optional<uint64_t> slot{};   // Of a shared library's variable: its place in the module's table of addresses.

  static auto fields(auto& self) {
    return std::tie(self.name, self.name_in_module, self.is_kernel, self.registered, self.holding,
                    self.is_defined_nowhere, self.is_state, self.bytes, self.group, self.slot);
  }

  [[nodiscard]] size_t holding_group() const { return group.value_or(0); }
  [[nodiscard]] bool is_kept_kernel() const { return is_kernel && holding != Holding::Extern; }
};

struct DynamicArray {
  std::string name;
  uint32_t alignment = 0;  // The largest that any of the piece's code declares.

  static auto fields(auto& self) { return std::tie(self.name, self.alignment); }
};

// The uses of a lender's per-file variable go to the first file's own copy. See header_variables.hpp.
struct Redirect {
  std::string from;
  std::string to;

  static auto fields(auto& self) { return std::tie(self.from, self.to); }
  auto operator<=>(const Redirect&) const = default;
};

// All that shapes a piece's code, other than its files. It has no unit's number, so it can be part of a cache key.
struct Contents {
  Method method = Method::Optimised;
  std::vector<SharedSymbol> symbols{};
  Strings lent{};  // Of a separate piece: what other pieces call.
  std::vector<DynamicArray> dynamic_arrays{};
  bool is_alone = false;         // In its module.
  bool calls_out = false;        // Set for each part that is made of it. See KernelGroup.
  bool has_all_targets = false;  // No other code in the module takes a function's address.
  std::vector<Redirect> redirects{};
  Strings dropped_kernels{};  // Of a given piece: those that nothing launches.

  uint64_t table_size = 0;  // How many variables of shared libraries its module names.
  bool numbers_functions = false;
  Strings pointer_targets{};  // What a number may mean, beyond the addresses that it takes.

  // Of the pieces that are not optimised, and find each other's functions by their numbers.
  uint64_t place_in_row = 0;
  uint64_t row_length = 0;

  static auto fields(auto& self) {
    return std::tie(self.method, self.symbols, self.lent, self.dynamic_arrays, self.is_alone, self.calls_out,
                    self.has_all_targets, self.redirects, self.dropped_kernels, self.table_size, self.numbers_functions,
                    self.pointer_targets, self.place_in_row, self.row_length);
  }

  [[nodiscard]] bool borrows_variables() const { return !slots(&SharedSymbol::name).empty(); }

  // Of the shared libraries' variables, by one of their two names.
  [[nodiscard]] std::map<std::string, uint64_t> slots(std::string SharedSymbol::*name) const {
    std::map<std::string, uint64_t> by_name;
    for (const SharedSymbol& symbol : symbols) {
      if (symbol.slot) by_name[symbol.*name] = *symbol.slot;
    }
    return by_name;
  }

  [[nodiscard]] bool has_kernels() const { return std::ranges::any_of(symbols, &SharedSymbol::is_kept_kernel); }
};

// Some of an optimised piece's kernels, whose code is made in one way. See kernel_groups.hpp.
struct KernelGroup {
  Strings symbols{};  // Sorted: its kernels, and the variables and constants that only they may name.
  bool uses_pointers = false;
  bool calls_out = false;       // It may call relocatable code other than libcudadevrt.
  bool uses_constants = false;  // Of the bank.

  // What inlining could add to all its kernels, and to one. See inlined_size.hpp.
  uint64_t inlined_bytes = 0;
  uint64_t largest_kernel_bytes = 0;
  uint64_t copied_bytes = 0;  // With each function once for each kernel.
  bool is_slow = false;       // It keeps ptxas busy for seconds.
  bool is_too_large = false;  // For LTO.
  bool is_too_large_for_whole_program = false;

  // What shapes its code, for cache keys. An edit that only changes a size must not change those.
  static auto fields(auto& self) {
    return std::tie(self.symbols, self.uses_pointers, self.calls_out, self.uses_constants, self.is_slow,
                    self.is_too_large, self.is_too_large_for_whole_program);
  }
};

struct Piece {
  std::vector<size_t> owners{};       // The units whose kernels and variables it holds. None if it only lends.
  std::vector<size_t> files{};        // Those whose code goes into it. The first one's options hold for the piece.
  std::vector<size_t> without_lto{};  // Those of an optimised piece's files whose PTX is taken as it is.
  Contents contents{};
  NoLto no_lto{};
  uint64_t code_bytes = 0;
  std::vector<KernelGroup> groups{};  // Of an optimised piece.

  // What its code is made from.
  static auto fields(auto& self) {
    return std::tie(self.owners, self.files, self.without_lto, self.contents, self.code_bytes, self.groups);
  }

  // Whether its LTO must keep all the functions of its files. See codegen/lto.hpp.
  [[nodiscard]] bool needs_partial_link() const {
    const auto is_shared_static = [](const SharedSymbol& symbol) {
      return symbol.is_state && !symbol.registered && !symbol.is_defined_nowhere;
    };
    return !without_lto.empty() || contents.numbers_functions ||
           std::ranges::any_of(contents.symbols, is_shared_static);
  }
};

// Stands in the name of a symbol that is one file's own in its module, before a number.
constexpr std::string_view kFileMark = "$file";

struct BorrowedVariable {
  std::string name_in_module;
  Place place;  // In the library's file.

  static auto& sole_field(auto& self) { return self.name_in_module; }
};

// What is registered with the runtime as one.
struct DeviceModule {
  size_t island = 0;
  std::vector<Piece> pieces{};
  std::vector<size_t> owners{};  // Sorted.
  std::vector<size_t> files{};   // The owners, then those that only lend.
  // By owner: each name that the module changes. A variable that it leaves out gets none.
  std::map<size_t, std::map<std::string, std::optional<std::string>>> renamed{};
  std::vector<BorrowedVariable> borrowed{};  // By slot.
  std::optional<Conflict> conflict{};        // With one, the module would be wrong.

  // What its code is made from.
  static auto fields(auto& self) { return std::tie(self.pieces, self.owners, self.files, self.borrowed); }
};

// What the link's settings and toolkit allow.
struct LtoPolicy {
  NoLto::Reason obstacle = NoLto::Reason::None;
  bool keeps_size_limits = true;
};

// The plan must want no more twins. An island that has an obstacle is left out.
std::vector<DeviceModule> cut_into_pieces(const Plan& plan, const Units& units, const Overrides& overrides,
                                          LtoPolicy policy = {});

}  // namespace autordc::plan
