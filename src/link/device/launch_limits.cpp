#include "autordc/link/device/launch_limits.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/file_kernels.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/support/message.hpp"

namespace autordc {
namespace {

using Change = KernelChange::Kind;

// What the reports of all targets say of one kernel.
struct Making {
  bool is_relocatable = false;
  bool has_unbounded_stack = false;
};

std::map<std::string_view, Making> makings(const BuiltModule& built) {
  const bool is_linked_by_driver = built.code->is_linked && std::ranges::any_of(built.job.targets, &Target::is_ptx);
  std::map<std::string_view, Making> by_kernel;
  for (const codegen::PieceReport& piece : built.code->pieces) {
    for (const codegen::GroupReport& group : piece.groups) {
      for (const codegen::KernelReport& kernel : group.kernels) {
        Making& making = by_kernel[kernel.name];
        making.is_relocatable |= is_linked_by_driver || group.assembly == codegen::Assembly::Relocatable;
        making.has_unbounded_stack |= !kernel.usage.stack.is_bounded;
      }
    }
  }
  return by_kernel;
}

// The kernels that reach an array in dynamic shared memory whose alignment relocatable code does not keep.
std::set<std::string_view> kernels_with_aligned_memory(const Summary& twin) {
  const auto is_aligned = [](const DeviceSymbol& symbol) {
    return symbol.dynamic_alignment > codegen::kLinkedAlignment;
  };
  std::set<std::string_view> kernels;
  if (std::ranges::none_of(twin.symbols, is_aligned)) return kernels;
  for (uint32_t index = 0; index < twin.symbols.size(); ++index) {
    if (twin.symbols[index].kind != SymbolKind::Kernel) continue;
    for (const uint32_t reached : reached_from(twin, {index})) {
      if (is_aligned(twin.symbols[reached])) kernels.insert(twin.symbols[index].name);
    }
  }
  return kernels;
}

std::vector<Change> changes_of(const codegen::ModuleJob& job, const OriginalKernel& original,
                               const cubin::Kernel& after, const Making& making) {
  const cubin::Kernel& before = original.kernel;
  std::vector<Change> kinds;
  if (codegen::breaks(codegen::Limit::Block, {after.registers, after.launch_bound}, {before.registers})) {
    kinds.push_back(Change::SmallerBlock);
  } else if (job.caps_for_guess.contains(after.name)) {
    kinds.push_back(Change::Capped);
  }
  if (after.shared_bytes > before.shared_bytes) kinds.push_back(Change::SharedMemory);
  if (making.has_unbounded_stack && !codegen::fits_default_stack(before.stack_bytes)) kinds.push_back(Change::Stack);
  if (making.is_relocatable && original.needs_alignment) kinds.push_back(Change::Alignment);
  return kinds;
}

// Tuned PTX is assembled where the original's was not.
bool stands_for(const Target& original, const Target& target) {
  return original == target || (target.is_ptx() && original.virtual_architecture == target.architecture());
}

size_t cap_for(const cubin::Kernel& before) { return cubin::most_registers(cubin::largest_block(before.registers)); }

bool is_joined_by_guess(const plan::Plan& plan, size_t unit) {
  return std::ranges::any_of(plan.edges, [unit](const plan::Edge& edge) {
    return edge.basis == plan::Basis::Guess && (edge.user == unit || edge.provider == unit);
  });
}

}  // namespace

std::map<std::string, size_t> register_caps_of(const LinkContext& context, const plan::DeviceModule& module) {
  std::map<std::string, size_t> caps;
  for (const size_t unit : module.owners) {
    const auto* own = find_in(context.overrides.register_caps, unit);
    if (own == nullptr) continue;
    const Names names = names_in_module(context, module, unit);
    for (const auto& [kernel, cap] : *own) {
      if (cap == 0) continue;
      size_t& lowest = caps.try_emplace(names.at(kernel).value(), cap).first->second;
      lowest = std::min(lowest, cap);
    }
  }
  return caps;
}

std::vector<OriginalKernel> original_kernels(const LinkContext& context, const codegen::ModuleJob& job) {
  std::vector<OriginalKernel> originals;
  for (const size_t index : job.module.owners) {
    // The user who asked for rdc has never had the whole-program kernels.
    const plan::Unit& unit = context.units[index];
    if (context.plan.modes[index] != plan::Mode::Promoted || !unit.is_plain()) continue;
    if (!context.plan.islands[job.module.island].joined_by_pointer && !context.plan.guessed.contains(index)) continue;

    const Names names = names_in_module(context, job.module, index);
    const std::set<std::string_view> aligned = kernels_with_aligned_memory(*unit.code());
    for (size_t target = 0; target < job.targets.size(); ++target) {
      if (!job.is_assembled[target]) continue;
      for (const cubin::Kernel& kernel : codegen::whole_program_kernels(context, unit, job.targets[target])) {
        if (!names.contains(kernel.name)) continue;
        const std::string& name = names.at(kernel.name).value();
        originals.push_back({index, job.targets[target], kernel, name, aligned.contains(name_before_module(name))});
      }
    }
  }
  return originals;
}

std::vector<KernelChange> find_kernel_changes(const BuiltModule& built) {
  std::vector<KernelChange> changes;
  if (built.originals.empty()) return changes;

  std::map<std::string_view, Making> by_kernel = makings(built);
  for (const OriginalKernel& original : built.originals) {
    for (size_t target = 0; target < built.job.targets.size(); ++target) {
      const cubin::Kernel* after = cubin::find_kernel(built.code->kernels[target], original.name_in_module);
      if (after == nullptr || !stands_for(original.target, built.job.targets[target])) continue;
      for (const Change kind : changes_of(built.job, original, *after, by_kernel[after->name]))
        changes.push_back({kind, original.unit, original.kernel, *after});
    }
  }
  return changes;
}

bool override_for_losses(LinkContext& context, const BuiltModule& built) {
  plan::Overrides& overrides = context.overrides;
  std::map<std::pair<size_t, std::string>, size_t> new_caps;  // The lowest that any target needs.
  bool has_left_apart = false;
  for (const KernelChange& change : built.changes) {
    const bool was_capped = overrides.register_caps[change.unit].contains(change.before.name);
    if (change.kind == Change::SmallerBlock && !was_capped) {
      size_t& cap = new_caps.try_emplace({change.unit, change.before.name}, SIZE_MAX).first->second;
      cap = std::min(cap, cap_for(change.before));
    } else if (change.kind != Change::Capped && is_joined_by_guess(context.plan, change.unit)) {
      has_left_apart |= overrides.left_apart.try_emplace(change.unit, "after a join, " + describe(change)).second;
    }
  }

  // With fewer files, a kernel may need no cap.
  if (has_left_apart) {
    for (const size_t unit : built.job.module.owners) overrides.register_caps.erase(unit);
    return true;
  }
  for (const auto& [kernel, cap] : new_caps) overrides.register_caps[kernel.first][kernel.second] = cap;
  return !new_caps.empty();
}

std::string describe(const KernelChange& change) {
  const std::string kernel = "its kernel " + demangle(change.before.name);
  const uint64_t threads = cubin::largest_block(change.before.registers);
  if (change.kind == Change::Stack) return kernel + " has a stack of unknown size, as with -rdc=true";
  if (change.kind == Change::Alignment)
    return kernel + " has dynamic shared memory that is aligned to 16 bytes, as with -rdc=true";
  if (change.kind == Change::Capped) {
    return fmt::format("{} is capped at {} registers, so that it can still launch blocks of {} threads", kernel,
                       cap_for(change.before), threads);
  }
  if (change.kind == Change::SmallerBlock) {
    return fmt::format("{} can launch blocks of {} threads, where nvcc's can launch {}", kernel,
                       cubin::largest_block(change.after.registers), threads);
  }
  return fmt::format("{} has {} bytes of static shared memory, where nvcc's has {}", kernel, change.after.shared_bytes,
                     change.before.shared_bytes);
}

void report_kernel_changes(const LinkContext& context) {
  constexpr const char* kAdvice =
      "\nits calls through pointers may now reach other files' functions; `autordc explain` names the files"
      "\nfix: if no pointer crosses, put each file's classes in an unnamed namespace";
  for (const BuiltModule& built : context.built) {
    if (!built.code || built.code->was_cached) continue;
    std::set<std::string> messages;
    for (const KernelChange& change : built.changes)
      messages.insert(context.units[change.unit].name + ": " + describe(change));
    for (const std::string& text : messages) say(Severity::Note, text + kAdvice);
  }
}

}  // namespace autordc
