// Facts in, islands and reasons out. Nothing here reads a file or runs a tool.
#pragma once

#include <optional>

#include "autordc/record/module.hpp"

namespace autordc::plan {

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
  std::optional<size_t> in_users_dlink{};  // The user's own device link that holds it.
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

enum class Mode {
  Unlinked,
  WholeProgram,
  Lender,    // Its twin lends functions to an island, and its own kernels stay whole-program.
  Promoted,  // Its twin replaces its device code.
  Relocatable,
};

enum class Reason { Function, Kernel, Variable, SharedState, Pointer, Class };

// Why two units are in one island. The symbol is a prototype for Pointer, and a mangled type for Class.
struct Edge {
  size_t user;
  size_t provider;
  Reason reason;
  std::string_view symbol;
};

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

// In a plan, the cause of a promotion for that.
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
