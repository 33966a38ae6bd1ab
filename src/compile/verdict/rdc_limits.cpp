#include "autordc/compile/verdict/rdc_limits.hpp"

#include <set>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/file_kernels.hpp"
#include "autordc/codegen/limits.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

bool has_unbounded_stack(const DevicePass& pass) {
  const MappedFile text(pass.ptx);
  return ptx::has_unbounded_stack(ptx::call_graph(ptx::parse(text.bytes())));
}

codegen::Usage registers_of(const cubin::Kernel& kernel) { return {kernel.registers, kernel.launch_bound}; }

// PTX is judged by the machine code that is made from the same source, if there is any.
std::vector<Target> targets_to_judge(std::vector<Target> targets) {
  std::set<Architecture> assembled;
  for (const Target& target : targets) {
    if (!target.is_ptx()) assembled.insert(target.virtual_architecture);
  }
  std::erase_if(targets,
                [&](const Target& target) { return target.is_ptx() && assembled.contains(target.architecture()); });
  return targets;
}

std::vector<cubin::Kernel> kernels_in_doubt(const SourceJob& job, const plan::Unit& member, const Target& target) {
  std::vector<cubin::Kernel> kernels = codegen::whole_program_kernels(job.context, member, target);
  std::erase_if(kernels, [](const cubin::Kernel& kernel) { return !codegen::needs_baseline(registers_of(kernel)); });
  return kernels;
}

bool loses_block(const SourceJob& job, const plan::Unit& member, const Target& target) {
  const std::vector<cubin::Kernel> in_doubt = kernels_in_doubt(job, member, target);
  if (in_doubt.empty()) return false;

  const std::vector<cubin::Kernel> baselines = codegen::relocatable_kernels(job.context, member, target);
  for (const cubin::Kernel& kernel : in_doubt) {
    for (const std::string& name : relocatable_names(kernel.name, member.own().id, member.code()->id)) {
      const cubin::Kernel* baseline = cubin::find_kernel(baselines, name);
      if (baseline != nullptr && codegen::breaks(codegen::Limit::Block, registers_of(kernel), registers_of(*baseline)))
        return true;
    }
  }
  return false;
}

}  // namespace

bool may_break_rdc_limits(const SourceJob& job, const Record& record,
                          const std::function<std::optional<Twin>()>& make_twin) {
  if (std::ranges::any_of(job.whole.transcript().device_passes(), has_unbounded_stack)) return true;

  const MappedFile object(job.whole.product());
  const std::vector<Target> targets = targets_to_judge(record.targets);
  plan::Unit member{.name = job.source,
                    .object_bytes = object.bytes(),
                    .record = record,
                    .options = record.options,
                    .targets = record.targets};
  try {
    const auto is_clear = [&](const Target& target) { return kernels_in_doubt(job, member, target).empty(); };
    if (std::ranges::all_of(targets, is_clear)) return false;

    member.recalled_twin = make_twin();
    if (!member.recalled_twin) return true;

    member.fatbins = {member.recalled_twin->fatbin.bytes()};
    member.digest = digest_of(member.recalled_twin->digest, serialize(record.options));
    return std::ranges::any_of(targets, [&](const Target& target) { return loses_block(job, member, target); });
  } catch (const Error& error) {
    log("{}: its registers cannot be compared with rdc's: {}", job.source, error.what());
    return true;
  }
}

}  // namespace autordc
