#include "autordc/codegen/job.hpp"

namespace autordc::codegen {
namespace {

// The tools warn of an option that they get twice. Of two values, the link line's holds, or else the first file's.
void add_new_options(Strings& options, const Strings& more) {
  const auto name_of = [](std::string_view option) {
    option = option.substr(0, option.find('='));
    return option.substr(std::min(option.size(), option.find_first_not_of('-')));
  };
  for (const std::string& option : more) {
    if (std::ranges::find(options, name_of(option), name_of) == options.end()) options.push_back(option);
  }
}

// Whether the target is assembled. PTX is assembled only to show that it links, if no machine code shows that. But
// someone else's object may have machine code for other targets only, and PTX that the driver can link all the same.
bool needs_machine_code(const ModuleJob& job, const Target& target) {
  if (!target.is_ptx()) return true;

  if (job.machine_code_for(target)) return false;

  const auto has_record = [&job](size_t unit) { return job.units.at(unit).record.has_value(); };
  const Target machine_code = Target::machine_code(target.architecture());
  const auto can_join = [&](size_t unit) { return can_serve(job.units.at(unit), machine_code); };
  return std::ranges::all_of(job.module.files, has_record) || std::ranges::all_of(job.module.files, can_join);
}

}  // namespace

std::optional<size_t> ModuleJob::machine_code_for(const Target& ptx) const {
  std::optional<size_t> newest;
  for (size_t index = 0; index < targets.size(); ++index) {
    const Target& target = targets[index];
    const bool is_related =
        ptx.architecture() == target.virtual_architecture || ptx.architecture() == target.real_architecture;
    if (target.is_ptx() || !is_related) continue;
    if (!newest || is_older(targets[*newest].architecture(), target.architecture())) newest = index;
  }
  return newest;
}

std::vector<TunedGroup> ModuleJob::tuning_for(const Target& target) const {
  std::vector<TunedGroup> own = tuning;
  std::erase_if(own, [&target](const TunedGroup& group) { return group.target != target.name(); });
  if (!own.empty() || !target.is_ptx()) return own;
  const std::optional<size_t> machine_code = machine_code_for(target);
  return machine_code ? tuning_for(targets[*machine_code]) : own;
}

void ModuleJob::tune(std::vector<TunedGroup> groups) {
  tuning = std::move(groups);
  for (size_t target = 0; target < targets.size(); ++target) {
    if (std::ranges::count(tuning, targets[target].name(), &TunedGroup::target) > 0) is_assembled[target] = true;
  }
}

std::vector<Target> ModuleJob::targets_lacked_by(size_t unit) const {
  std::vector<Target> lacked = targets;
  std::erase_if(lacked, [&](const Target& target) { return can_serve(units.at(unit), target); });
  return lacked;
}

ModuleJob describe_job(const Context& context, const plan::DeviceModule& module, const plan::Units& units,
                       LinkRequest request) {
  for (const size_t unit : module.owners) {
    add_new_options(request.fatbinary, units.at(unit).options.fatbinary);
    add_new_options(request.nvlink, units.at(unit).options.nvlink);
  }

  ModuleJob job{context, module, units, module_targets(module, units, request.targets), {}, request};
  job.insists_on_lto = context.settings().lto == LtoSetting::On;
  for (const Target& target : job.targets) job.is_assembled.push_back(needs_machine_code(job, target));
  return job;
}

}  // namespace autordc::codegen
