#include "autordc/codegen/job.hpp"

#include "autordc/support/hash.hpp"
#include "autordc/support/message.hpp"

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

  const auto proves_it = [&target](const Target& other) {
    return !other.is_ptx() &&
           (target.architecture() == other.virtual_architecture || target.architecture() == other.real_architecture);
  };
  if (std::ranges::any_of(job.targets, proves_it)) return false;

  const auto has_record = [&job](size_t unit) { return job.members.at(unit).has_record; };
  const auto can_join = [&](size_t unit) {
    return job.members.at(unit).source_for(Target::machine_code(target.architecture())).has_value();
  };
  return std::ranges::all_of(job.module.files, has_record) || std::ranges::all_of(job.module.files, can_join);
}

}  // namespace

void ToolMessages::show(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (are_shown_ && shown_.insert(text).second) print_error_output(text);
}

std::string ModuleJob::digest_of_caps() const {
  Hasher digest;
  for (const auto& [kernel, cap] : register_caps) digest.add(kernel).add(cat(cap));
  return digest.digest();
}

std::vector<Target> ModuleJob::targets_lacked_by(size_t unit) const {
  std::vector<Target> lacked = targets;
  std::erase_if(lacked, [&](const Target& target) { return members.at(unit).source_for(target).has_value(); });
  return lacked;
}

ModuleJob describe_job(const Context& context, const plan::DeviceModule& module, const Members& members,
                       LinkRequest request, ToolMessages& messages) {
  for (const size_t unit : module.owners) {
    add_new_options(request.fatbinary, members.at(unit).options.fatbinary);
    add_new_options(request.nvlink, members.at(unit).options.nvlink);
  }

  std::vector<Target> targets = module_targets(module, members, request.targets);
  ModuleJob job{context, module, members, std::move(targets), {}, std::move(request), messages};
  for (const Target& target : job.targets) job.is_assembled.push_back(needs_machine_code(job, target));
  return job;
}

}  // namespace autordc::codegen
