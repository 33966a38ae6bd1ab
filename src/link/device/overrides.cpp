// Overrides the plan for a module whose code cannot be made with any candidate.
//
// A link may fail for the user's mistake, for something that plain rdc forgives, or for code that autordc cannot take
// apart. Each function here changes what is asked, and returns true, or finds that it does not apply. None applies
// twice to the same file, so the link's loop ends.
#include <fnmatch.h>

#include "autordc/binary/elf.hpp"
#include "autordc/link/device/launch_limits.hpp"
#include "autordc/link/libraries/lending.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc {
namespace {

using plan::Method;

// A symbol is missing, and a file whose IR has not been read may be what needs it.
bool read_ir(LinkContext& context, const BuiltModule& built) {
  const auto is_unread = [&context](size_t unit) {
    return context.units[unit].is_unread() && !context.units[unit].is_ir_read;
  };
  if (std::ranges::none_of(built.job.module.files, is_unread)) return false;

  context.search = Search::AlsoIr;
  return true;
}

// With -G, nvlink keeps a function that nothing calls, and wants what it calls.
bool provide_for_dead_code(LinkContext& context, const BuiltModule& built) {
  const Strings& missing = built.failure->missing;
  const auto is_missed = [&missing](const DeviceSymbol& symbol) {
    return symbol.linkage == Linkage::Imported && has(missing, symbol.name);
  };

  bool has_changed = false;
  for (const plan::Piece& piece : built.job.module.pieces) {
    const size_t unit = piece.files[0];
    if (piece.contents.method == Method::Given && std::ranges::any_of(context.units[unit].code()->symbols, is_missed))
      has_changed |= context.overrides.keeps_dead_code.insert(unit).second;
  }
  return has_changed;
}

// What in a link may refer to a kernel.
struct KernelReferences {
  Strings patterns;  // Relocatable objects list these for the kernels that their host code names. Sorted.
  std::unordered_set<std::string_view> names;

  [[nodiscard]] bool includes(const std::string& kernel) const {
    if (names.contains(kernel) || std::ranges::binary_search(patterns, kernel)) return true;
    return std::ranges::any_of(patterns, [&kernel](const std::string& pattern) {
      return fnmatch(fmt::format("*{}*", pattern).c_str(), kernel.c_str(), 0) == 0;
    });
  }
};

KernelReferences find_kernel_references(const LinkContext& context) {
  KernelReferences references;
  for (const size_t object : context.inputs.all_objects()) {
    if (!context.selection->is_linked(object)) continue;
    for (const HostSymbol& symbol : context.inputs.symbols(object)) {
      if (!symbol.defined) references.names.insert(symbol.name);
    }
    if (!context.inputs.objects()[object].has_device_code) continue;

    const elf::File file(context.inputs.bytes(object));
    for (const char* section : {".nvHRKE", ".nvHRKI"}) append(references.patterns, split(file.contents(section), '\0'));
  }
  sort_unique(references.patterns);

  // Device code may launch a kernel too.
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (context.plan.modes[unit] < plan::Mode::Lender) continue;
    const Summary& code = context.units[unit].best_known();
    for (const DeviceSymbol& user : code.symbols) {
      if (!user.is_defined()) references.names.insert(user.name);
      for (const uint32_t used : user.uses) references.names.insert(code.symbols[used].name);
    }
  }
  return references;
}

// Plain rdc forgives what only a kernel that is never launched lacks. Like nvlink, this forgives nothing in a program
// that launches nothing. A whole-program file's host code does not tell which it launches.
bool drop_idle_kernels(LinkContext& context, const BuiltModule& built, std::optional<KernelReferences>& references) {
  if (!references) references = find_kernel_references(context);
  if (references->patterns.empty() && !references->names.contains("__cudaPushCallConfiguration")) return false;

  bool has_changed = false;
  for (const size_t index : built.job.module.owners) {
    const plan::Unit& unit = context.units[index];
    Strings& dropped = context.overrides.dropped_kernels[index];
    if (context.plan.modes[index] == plan::Mode::Promoted || unit.build == plan::Build::DeviceRuntime ||
        !dropped.empty())
      continue;

    for (const DeviceSymbol& symbol : unit.code()->symbols) {
      if (symbol.kind == SymbolKind::Kernel && symbol.registered && !references->includes(symbol.name))
        dropped.push_back(symbol.name);
    }
    sort_unique(dropped);
    has_changed |= !dropped.empty();
  }
  return has_changed;
}

// Leaves the files of the pieces that failed as they were compiled, or all files if it is their link that failed.
bool link_as_compiled(LinkContext& context, const BuiltModule& built) {
  const Failure& failure = *built.failure;
  const std::vector<plan::Piece>& pieces = built.job.module.pieces;

  bool has_changed = false;
  for (size_t index = 0; index < pieces.size(); ++index) {
    const Method method = pieces[index].contents.method;
    const bool has_failed = failure.pieces.empty() || std::ranges::binary_search(failure.pieces, index);
    if (!has_failed || method == Method::Given) continue;

    for (const size_t unit : method == Method::Optimised ? pieces[index].owners : pieces[index].files) {
      context.overrides.as_compiled[unit] = trim(failure.errors);
      has_changed = true;
    }
  }
  return has_changed;
}

// A cap of ours is the first suspect.
bool give_up_caps(LinkContext& context, const BuiltModule& built) {
  for (const size_t unit : built.job.module.owners) {
    for (auto& [kernel, cap] : context.overrides.register_caps[unit]) cap = 0;
  }
  return !built.job.caps_for_guess.empty();
}

// A guess may be a false one, and must not break a program that nvcc builds.
bool leave_apart(LinkContext& context, const BuiltModule& built) {
  const plan::Island& island = context.plan.islands[built.job.module.island];
  if (!island.has_guess) return false;

  const std::string why = fmt::format("a join fails: {}", trim(with_names_demangled(built.failure->errors)));
  const std::vector<size_t>& at_fault = built.failure->units.empty() ? island.members : built.failure->units;
  bool has_changed = false;
  for (const size_t unit : at_fault) has_changed |= context.overrides.left_apart.try_emplace(unit, why).second;
  if (!has_changed) return false;

  // If the join caused those failures, they must not cost the files their LTO.
  for (const size_t unit : island.members) context.overrides.as_compiled.erase(unit);
  return true;
}

bool mend_module(LinkContext& context, const BuiltModule& built, std::optional<KernelReferences>& references) {
  const Failure& failure = *built.failure;
  if (give_up_caps(context, built)) return true;
  if (failure.cause == Failure::Cause::Objects) return false;
  if (failure.cause == Failure::Cause::Code) return link_as_compiled(context, built);
  if (read_ir(context, built) || provide_for_dead_code(context, built)) return true;
  if (drop_idle_kernels(context, built, references)) return true;

  // Only nvlink lists all that is missing, so ptxas's word is not the last.
  const auto is_missed = [&failure](const plan::Need& need) { return has(failure.missing, need.symbol); };
  const bool is_defined_nowhere = failure.pieces.empty() && std::ranges::any_of(context.plan.unresolved, is_missed);
  return !is_defined_nowhere && link_as_compiled(context, built);
}

}  // namespace

bool add_overrides(LinkContext& context) {
  std::optional<KernelReferences> references;
  bool has_added = false;
  for (const BuiltModule& built : context.built) {
    has_added |= override_for_losses(context, built);
    if (!built.failure) continue;
    has_added |=
        mend_module(context, built, references) || leave_apart(context, built) || give_up_lending(context, built);
  }
  return has_added;
}

}  // namespace autordc
