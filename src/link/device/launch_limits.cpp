#include "autordc/link/device/launch_limits.hpp"

#include "autordc/codegen/file_kernels.hpp"
#include "autordc/codegen/module_code.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {
namespace {

// The user who asked for rdc has never had the whole-program kernels.
bool is_changed_unasked(const LinkContext& context, const plan::DeviceModule& module, size_t unit) {
  if (context.plan.modes[unit] != plan::Mode::Promoted || context.facts[unit].has_rdc_meaning) return false;
  return context.plan.islands[module.island].joined_by_pointer || context.facts[unit].wants_direct_calls;
}

// Adds a kernel once for each target on which it has grown, or has a cap.
void add_grown_kernels(const LinkContext& context, const BuiltModule& built, size_t unit,
                       std::vector<GrownKernel>& grown) {
  const codegen::ModuleJob& job = built.job;
  const auto names = codegen::names_in_twin(context.units[unit].own(), job.members.at(unit));
  const auto renamed = job.module.renamed.find(unit);

  for (size_t target = 0; target < built.code->kernels.size(); ++target) {
    if (!job.is_assembled[target]) continue;
    for (const cubin::Kernel& before :
         codegen::whole_program_kernels(context, job.members.at(unit), job.targets[target])) {
      std::string name = names.contains(before.name) ? names.at(before.name) : before.name;
      if (renamed != job.module.renamed.end() && renamed->second.contains(name)) name = renamed->second.at(name);

      const cubin::Kernel* after = cubin::find_kernel(built.code->kernels[target], name);
      if (after == nullptr) continue;

      const GrownKernel kernel{unit, before, *after,
                               job.caps_for_guess.contains(name) ? job.caps_for_guess.at(name) : 0};
      if (kernel.has_smaller_blocks() || kernel.has_more_shared_memory() || kernel.register_cap > 0)
        grown.push_back(kernel);
    }
  }
}

std::vector<GrownKernel> grown_kernels(const LinkContext& context, const BuiltModule& built) {
  std::vector<GrownKernel> grown;
  for (const size_t unit : built.job.module.owners) {
    if (is_changed_unasked(context, built.job.module, unit)) add_grown_kernels(context, built, unit, grown);
  }
  return grown;
}

}  // namespace

void keep_launch_limits(const LinkContext& context, BuiltModule& built) {
  built.grown = grown_kernels(context, built);

  // A kernel's cap is the lowest that any target needs.
  std::map<std::string, size_t>& caps = built.job.caps_for_guess;
  for (const GrownKernel& kernel : built.grown) {
    if (!kernel.has_smaller_blocks()) continue;
    const size_t most = cubin::most_registers(cubin::largest_block(kernel.before.registers));
    size_t& cap = caps.try_emplace(kernel.after.name, most).first->second;
    cap = std::min(cap, most);
  }
  if (caps.empty()) return;

  try {
    built.code = codegen::make_module_code(built.job);
    built.grown = grown_kernels(context, built);
  } catch (const codegen::DeviceLinkError& error) {
    log("a module's registers cannot be capped: ", error.what());
    caps.clear();
  }
}

std::string describe_cap(const GrownKernel& kernel) {
  const uint64_t threads = cubin::largest_block(kernel.before.registers);
  if (kernel.has_smaller_blocks()) {
    return cat("can launch blocks of ", cubin::largest_block(kernel.after.registers),
               " threads, where nvcc's can launch ", threads);
  }
  return cat("is capped at ", kernel.register_cap, " registers, so that it can still launch blocks of ", threads,
             " threads");
}

std::string describe_shared_memory(const GrownKernel& kernel) {
  return cat("has ", kernel.after.shared_bytes, " bytes of static shared memory, where nvcc's has ",
             kernel.before.shared_bytes);
}

void report_grown_kernels(const LinkContext& context) {
  for (const BuiltModule& built : context.built) {
    std::map<std::string, Severity> messages;
    for (const GrownKernel& kernel : built.grown) {
      const std::string subject =
          cat("the kernel ", demangle(kernel.before.name), " of ", context.unit_name(kernel.unit), ' ');
      if (kernel.has_smaller_blocks()) {
        messages[subject + describe_cap(kernel)] = Severity::Warning;
      } else if (kernel.register_cap > 0 && !built.code->was_cached) {
        messages[subject + describe_cap(kernel)] = Severity::Note;
      }
      if (kernel.has_more_shared_memory() && !built.code->was_cached)
        messages[subject + describe_shared_memory(kernel)] = Severity::Note;
    }

    for (const auto& [text, severity] : messages) {
      say(severity,
          cat(text,
              "\nits calls through pointers may now reach other files' functions; `autordc explain` names the files",
              "\nfix: if no pointer crosses, put each file's classes in an unnamed namespace"));
    }
  }
}

}  // namespace autordc
