// Decides which files must share device code, and what becomes of each. Nothing here reads a file or runs a tool.
//
// Whole-program code is the fastest, so a file keeps it unless code that is in use needs more. The planner finds what
// is in use as a garbage collector does. It starts from the kernels and variables of the relocatable files, marks what
// each of them uses, and crosses into another file at each import. Each crossing joins the two files, and a connected
// set of files is an island.
//
// A whole-program file that is reached takes part through its twin, which is its device code compiled as relocatable.
// If only plain functions are reached, the file is a lender: others get copies, and its own kernels stay as they are.
// But a variable, a kernel or a function's address must be the same for everyone. If one of those is reached, the file
// is promoted: the twin replaces its device code, and marking goes on from all its kernels and variables too.
//
//     a.cu  kernel -> f(), g()       relocatable, as it imports f and g   -+
//     f.cu  f()                      lender                                +- one island
//     g.cu  g() -> total             promoted, for `total`                -+
//     h.cu  kernel -> h()            whole-program, as nothing needs it
//
// Twins are costly, so most are made only when a plan asks for them. The caller makes those in `wanted_twins`, and
// plans again, until none is wanted.
#pragma once

#include <optional>

#include "autordc/record/module.hpp"

namespace autordc::plan {

// How a file's device code was compiled.
enum class Build {
  WholeProgram,
  Relocatable,    // By autordc, because whole-program mode could not build it.
  ByHand,         // With -dc. These stay together, as in nvcc's one device link.
  DeviceRuntime,  // libcudadevrt.
};

// One file's device code.
struct Unit {
  Build build = Build::WholeProgram;
  const Module* own = nullptr;
  const Module* twin = nullptr;  // Of a whole-program unit, once it has been made.
  bool twin_failed = false;
  bool linked = true;  // False for an archive member that the host link does not take.
  bool has_rdc_meaning = false;
  bool calls_runtime_stubs = false;
  bool wants_direct_calls = false;  // Only a link makes its calls through pointers direct.
  bool may_join_by_pointer = true;
  bool keeps_dead_code = false;            // nvlink wants all its imports, as it does with -G.
  std::optional<size_t> in_users_dlink{};  // Which of the user's own device links holds it.
  bool forbids_rdc_macro = false;

  // What goes into a device link.
  [[nodiscard]] const Module* code() const { return build == Build::WholeProgram ? twin : own; }
};

// A symbol of a unit's module.
struct Place {
  size_t unit;
  uint32_t symbol;

  auto operator<=>(const Place&) const = default;
};

// What the link does with a file. A unit's mode only rises in this order while it is planned.
enum class Mode {
  Unlinked,
  WholeProgram,
  Lender,    // Its twin lends functions to an island, and its own kernels stay whole-program.
  Promoted,  // Its twin replaces its device code.
  Relocatable,
};

// Code compares these by their order: the first three are imports, and the last two are guesses from pointer_joins.hpp.
enum class Reason { Function, Kernel, Variable, SharedState, Pointer, Class };

// Why two units are in one island. The symbol is a prototype for Pointer, and a mangled type for Class.
struct Edge {
  size_t user;
  size_t provider;
  Reason reason;
  std::string_view symbol;
};

// A symbol that a unit imports.
struct Need {
  size_t unit;
  std::string_view symbol;
};

// A unit that is needed, and has no twin.
struct Obstacle {
  size_t unit;
  std::optional<size_t> user;
  std::string_view symbol;
};

struct Island {
  std::vector<size_t> members;
  std::vector<std::string_view> duplicates;  // Names that several members define strongly.
  bool joined_by_pointer = false;
};

// Calls through pointers that might cross files, and were left as nvcc builds them.
struct Suspect {
  std::string_view prototype;
  std::vector<size_t> callers;
  std::vector<size_t> address_takers;
};

// Stands in Plan::promoted_for, in place of a symbol, for a unit that is promoted because it wants direct calls.
constexpr std::string_view kForDirectCalls = "direct calls";

// The names are views of the units' modules.
struct Plan {
  std::vector<size_t> wanted_twins;  // The plan is final once this is empty.
  std::vector<Mode> modes;
  std::vector<std::string_view> promoted_for;  // For each unit, the symbol that promoted it, if one did.
  std::vector<size_t> guessed;                 // Whole-program units that only a pointer or a class has promoted.
  std::vector<Edge> edges;
  std::vector<Island> islands;
  std::vector<Need> unresolved;                 // Left to the driver, or to nvlink's error.
  std::vector<Need> variables_defined_nowhere;  // Extern ones that nothing defines, which keep nvcc's meaning.
  std::vector<Obstacle> obstacles;
  std::vector<size_t> dropped_pointer_joins;  // Units that a pointer would join, but that have no twin.
  std::vector<Suspect> suspects;
};

Plan make_plan(const std::vector<Unit>& units);

}  // namespace autordc::plan
