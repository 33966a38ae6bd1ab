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
// Files also share what no import shows. Three rules cover that:
//
//     One name is one thing.          copies.hpp
//     Proof is joined or refused.     A file that is needed and has no twin is an obstacle.
//     A guess costs nothing.          pointer_joins.hpp, and link/device/launch_limits.hpp for the cost
//
// A shared library's file is always a lender. Its variables stay where they are, and library_pointers.hpp has the rule
// for its functions' addresses.
//
// Twins are costly, so most are made only when a plan asks for them. The caller makes those in `wanted_twins`, and
// plans again, until none is wanted.
#pragma once

#include "autordc/plan/unit.hpp"

namespace autordc::plan {

// A symbol of a unit's summary.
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

// For the log, and for explain, whose JSON has released them.
constexpr std::string_view name_of(Mode mode) {
  return std::array{"unlinked", "whole-program", "lender", "promoted", "relocatable"}.at(static_cast<size_t>(mode));
}

// Code compares these by their order: the first three are imports, and the others join two files' own kernels.
enum class Reason { Function, Kernel, Variable, Copy, Pointer, Class };

// How sure it is that two files must be joined, from the surest.
enum class Basis {
  Proof,
  RdcMeaning,  // A guess, but with no program of plain nvcc's to fall back on.
  Guess,       // It gives way if it fails, or costs a kernel anything.
};

// Why two units are in one island. The symbol is a prototype for Pointer, and a mangled type for Class.
struct Edge {
  size_t user;
  size_t provider;
  Reason reason;
  std::string_view symbol;
  Basis basis = Basis::Proof;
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

// Two files disagree on a name in a way that no join can mend.
struct Conflict {
  enum class Kind {
    TwoSizes,
    Namesake,     // The unit's variable is one with others of its header, and the other's comes from elsewhere.
    WeakDefault,  // The unit's code has the default built in, and the other overrides it.
    UnsetCopy,    // It should follow the unit's kernels, but the other's code is not made for them alone.
  };

  Kind kind;
  size_t unit;
  size_t other;
  std::string_view symbol;
};

struct Island {
  std::vector<size_t> members;
  std::vector<std::string_view> copies_made_one;  // Sorted, as the next is.
  std::vector<std::string_view> duplicates;       // Other names that several members define strongly.
  bool joined_by_pointer = false;
  bool has_guess = false;
  bool numbers_functions = false;
};

// Calls through pointers that might cross files, and were left as nvcc builds them.
struct Suspect {
  std::string_view prototype;
  std::vector<size_t> callers;
  std::vector<size_t> address_takers;
};

// A pointer that may pass between a unit's code and a shared library's own kernels.
struct Crossing {
  size_t unit;
  std::string_view library;  // Whose kernels they are.
  Reason reason;             // The symbol is as in an edge, or is a function or a variable that holds an address.
  std::string_view symbol;
  bool library_calls = false;
};

// Stands in place of a symbol for the units that are joined because their pointers are numbers.
constexpr std::string_view kForNumbers = "pointers of a shared library";

// Stands in Plan::promoted_for, in place of a symbol, for a unit that is promoted because it wants direct calls.
constexpr std::string_view kForDirectCalls = "direct calls";

// The names are views of the units' summaries.
struct Plan {
  std::vector<size_t> wanted_twins;  // The plan is final once this is empty.
  std::vector<Mode> modes;
  std::vector<std::optional<std::string_view>> promoted_for;  // For each unit, the symbol that promoted it, if one did.
  std::set<size_t> guessed;                                   // Promoted units that keep plain nvcc's meaning.
  std::vector<Edge> edges;
  std::vector<Island> islands;

  std::vector<Need> unresolved;                 // Left to the driver, or to nvlink's error.
  std::vector<Need> variables_defined_nowhere;  // Extern ones that no unit defines, which keep nvcc's meaning.
  std::vector<Obstacle> obstacles;
  std::vector<Conflict> conflicts;
  std::vector<Suspect> suspects;

  std::vector<size_t> numbered;         // The members of the one island whose pointers are numbers.
  std::vector<Place> pointer_targets;   // What its calls may mean, beyond the addresses that its code takes.
  std::vector<Crossing> crossings;      // With the libraries that number their functions.
  std::vector<Crossing> raw_crossings;  // With others. These would be wrong.

  // Whether the link makes the code of the unit's kernels and variables.
  [[nodiscard]] bool is_owner(size_t unit) const { return modes[unit] >= Mode::Promoted; }
};

Plan make_plan(const Units& units, const Overrides& overrides);

}  // namespace autordc::plan
