// Finds the groups of kernels that a run has launched, and makes their default code.
#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/module_code.hpp"
#include "autordc/link/device/launch_limits.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/tune/trials.hpp"

namespace autordc::tune {
namespace {

// As the driver chooses: the newest machine code that fits, or else the newest PTX.
std::optional<Target> target_for(const std::vector<Target>& targets, const Architecture& gpu) {
  std::optional<Target> machine_code;
  std::optional<Target> ptx;
  for (const Target& target : targets) {
    const Architecture& own = target.architecture();
    if (!can_be_assembled_for(own, gpu) || (!target.is_ptx() && !shares_machine_code(own, gpu))) continue;
    std::optional<Target>& best = target.is_ptx() ? ptx : machine_code;
    if (!best || is_older(best->architecture(), own)) best = target;
  }
  return machine_code ? machine_code : ptx;
}

bool launches_from_device(const codegen::ModuleJob& job) {
  const auto is_launch = [](const DeviceSymbol& symbol) {
    return symbol.linkage == Linkage::Imported && is_device_launch(symbol.name);
  };
  return std::ranges::any_of(job.module.files, [&](size_t index) {
    const plan::Unit& unit = job.units.at(index);
    return unit.build != plan::Build::DeviceRuntime && std::ranges::any_of(unit.code()->symbols, is_launch);
  });
}

std::string describe_lost_link(const std::string& name, bool has_built) {
  std::string_view fix = "give the command that links it, as in: autordc tune --build 'make -B' ./app";
  if (has_built) fix = "give a build command that does link it, with this autordc, such as 'make -B'";
  return fmt::format(
      "cannot repeat the link of some device code that {} loads\n"
      "the cache has nothing of that link, or it was made by another build of autordc\n"
      "fix: {}",
      name, fix);
}

// Returns what stands in the way of the others.
std::set<std::string> find_modules(const Context& context, const Program& program, const Architecture& gpu,
                                   bool has_built, std::deque<LoadedModule>& modules) {
  std::set<std::string> obstacles;
  for (const std::string& tuning_id : program.loaded_modules()) {
    std::optional<SavedModule> saved = find_saved_module(context, tuning_id, program.words());
    if (!saved) {
      obstacles.insert(describe_lost_link(program.name(), has_built));
      continue;
    }

    codegen::ModuleJob& job = saved->untuned.job;
    if (launches_from_device(job)) {
      obstacles.insert("cannot tune " + job.name() +
                       ", as it launches kernels from the device\n"
                       "CUPTI does not time those\n"
                       "fix: tune with input that launches other joined kernels, if there are any");
    } else if (const std::optional<Target> target = target_for(job.targets, gpu)) {
      job.targets = {*target};
      job.is_assembled = {true};
      modules.push_back({*saved, tuning::kernels_of(job)});
    }
  }
  return obstacles;
}

void add_groups(const LoadedModule& module, const Timing& timing, Trials& trials) {
  std::map<std::pair<size_t, size_t>, std::vector<const tuning::Kernel*>> by_group;
  for (const tuning::Kernel& kernel : module.kernels) {
    if (timing.kernels.contains(kernel.name_in_module)) by_group[{kernel.piece, kernel.group}].push_back(&kernel);
  }

  for (const auto& [place, kernels] : by_group) {
    const auto& [piece, group] = place;
    const codegen::GroupReport* report = tuning::report_of(*module.untuned.code, *kernels[0], module.target());
    if (report == nullptr) continue;

    const std::string& tuning_id = *module.untuned.tuning_id;
    if (!trials.standard.code.contains(tuning_id)) trials.standard.code[tuning_id] = write_trial_code(module.untuned);
    trials.standard.ways[trials.groups.size()] = report->choice.way();

    Contest& contest = trials.groups.emplace_back(Group{&module, kernels, {}}).contest;
    contest.entrants.push_back({report->choice.way()});
    contest.uses_pointers = module.untuned.job.module.pieces[piece].groups[group].uses_pointers;
    for (const tuning::Kernel* kernel : kernels)
      contest.launched[kernel->name_in_module] = timing.kernels.at(kernel->name_in_module);
    for (const codegen::KernelReport& kernel : report->kernels) {
      if (kernel.usage.launch_bound != 0) contest.bounded.insert(kernel.name);
    }
  }
}

// The coldest, which together take a hundredth of the time, could gain nothing that matters.
void mark_hot_groups(std::vector<Group>& groups) {
  constexpr double kColdShare = 0.01;
  std::multimap<double, Contest*> coldest_first;
  double total = 0;
  for (Group& group : groups) {
    const double time = total_of(group.contest.launched);
    coldest_first.emplace(time, &group.contest);
    total += time;
  }

  double so_far = 0;
  for (const auto& [time, contest] : coldest_first) {
    so_far += time;
    contest->is_hot = so_far > kColdShare * total;
  }
}

}  // namespace

Trials prepare_trials(const Context& context, const Program& program, const Architecture& gpu, bool has_built) {
  Trials trials;
  const std::set<std::string> obstacles = find_modules(context, program, gpu, has_built, trials.modules);
  const Timing& timing = program.first_timing();
  const auto is_launched = [&](const tuning::Kernel& kernel) { return timing.kernels.contains(kernel.name_in_module); };
  for_each_in_parallel(trials.modules.size(), [&](size_t index) {
    LoadedModule& module = trials.modules[index];
    if (std::ranges::none_of(module.kernels, is_launched)) return;
    module.untuned.code = codegen::make_module_code(module.untuned.job);
    module.untuned.changes = find_kernel_changes(module.untuned);
  });

  for (const LoadedModule& module : trials.modules) add_groups(module, timing, trials);
  if (trials.groups.empty() && !obstacles.empty()) throw Error(*obstacles.begin());
  if (trials.groups.empty()) {
    throw Error(
        "{} launches no joined kernel, so there is nothing to tune\n"
        "a file that shares no device code keeps nvcc's, and -G or AUTORDC_LTO=off leaves no choice of methods\n"
        "fix: build it with this autordc, and without -rdc=true or with AUTORDC_EXPLICIT_RDC=optimize; `autordc "
        "explain` lists the joined kernels",
        program.name());
  }
  for (const std::string& obstacle : obstacles) say(Severity::Note, obstacle);

  mark_hot_groups(trials.groups);
  return trials;
}

}  // namespace autordc::tune
