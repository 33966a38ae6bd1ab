#include "autordc/tune/program.hpp"

#include <boost/align/align_up.hpp>
#include <cstring>

#include "autordc/codegen/module_code.hpp"
#include "autordc/tune/time_limit.hpp"

namespace autordc::tune {
namespace {

using std::chrono::seconds;

std::string last_lines(std::string_view text) {
  constexpr size_t kMostLines = 8;
  constexpr size_t kMostBytes = 2000;
  const Strings lines = split(text.substr(text.size() - std::min(text.size(), kMostBytes)), '\n');
  std::string shown;
  for (size_t line = lines.size() - std::min(lines.size(), kMostLines); line < lines.size(); ++line)
    shown += fmt::format("\n> {}", lines[line]);
  return shown;
}

std::string describe_failure(const Outcome& outcome) {
  std::string end = fmt::format("ended with status {}", outcome.status);
  if (outcome.signal != 0) end = fmt::format("ended with signal {}", outcome.signal);
  return end + last_lines(trim(outcome.errors).empty() ? outcome.output : outcome.errors);
}

void check_timer(const std::string& name, const Timing& timing) {
  if (timing.cupti_error) {
    throw Error(
        "CUPTI cannot time {}: {}\n"
        "fix: run it under no other profiler, with a driver that is as new as the toolkit",
        name, *timing.cupti_error);
  }
  if (timing.started_processes == 0) {
    throw Error(
        "{} does not start CUDA, so there is nothing to tune\n"
        "fix: give it arguments with which it launches kernels, on this machine and with its environment",
        name);
  }
  if (timing.ended_processes == 0) {
    throw Error(
        "{} ends before its kernels' times are written\n"
        "fix: let it return from main or call exit, and not _exit or quick_exit",
        name);
  }
}

}  // namespace

fs::path write_trial_code(const BuiltModule& built) {
  std::vector<std::string_view> fatbins{built.code->fatbin};
  append(fatbins, codegen::parts_for_driver(built.job, *built.code));

  std::vector<uint64_t> words{built.code->is_linked ? 2U : 1U};
  std::string bytes((fatbins.size() + 2) * sizeof(uint64_t), '\0');
  for (const std::string_view fatbin : fatbins) {
    bytes.resize(boost::alignment::align_up(bytes.size(), sizeof(uint64_t)));
    words.push_back(bytes.size());
    bytes += fatbin;
  }
  std::memcpy(bytes.data(), words.data(), words.size() * sizeof(uint64_t));

  fs::path path = built.job.context.scratch().new_folder() / "code";
  write_file(path, bytes);
  return path;
}

Program::Program(const Context& context, Strings words, fs::path timer, seconds time_limit)
    : context_(context), words_(std::move(words)), timer_(std::move(timer)) {
  const fs::path folder = context.scratch().new_folder();
  const auto start = std::chrono::steady_clock::now();
  Run first = run_in(folder, time_limit);
  if (first.failure) {
    throw Error(
        "{} {}\n"
        "fix: give a command that soon succeeds by itself; its input is empty unless that is a file, and --timeout "
        "SECONDS gives it longer",
        name(), *first.failure);
  }
  check_timer(name(), first.timing);
  first_ = std::move(first.timing);

  // A candidate that hangs must not take the whole limit. The driver may have to compile it first.
  constexpr int kSlowestRatio = 10;
  const auto taken = std::chrono::ceil<seconds>(std::chrono::steady_clock::now() - start);
  time_limit_ = std::min(time_limit, (kSlowestRatio * taken) + seconds(60));

  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (!file.path().has_extension()) loaded_modules_.push_back(file.path().filename());
  }
  std::ranges::sort(loaded_modules_);
}

Run Program::run_in(const fs::path& folder, seconds time_limit) const {
  LimitedRunner runner(time_limit);
  const Environment variables{{"CUDA_INJECTION64_PATH", timer_}, {"__autordc_trial", folder}};
  const fs::path input = is_file("/dev/stdin") ? "/dev/stdin" : "/dev/null";  // Only a file gives each run the same.
  const Outcome outcome = [&] {
    const Leftovers leftovers;  // They would go on using the GPU.
    return context_.with_runner(runner).run({.words = words_, .environment = variables, .input = input});
  }();

  Run run;
  if (!outcome.succeeded()) run.failure = describe_failure(outcome);
  if (runner.take_overrun()) run.failure = fmt::format("did not end within {} s", time_limit.count());
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == ".times") run.timing.add_report(read_file(file));
  }
  return run;
}

Run Program::run(const TrialCode& code) const {
  const fs::path folder = context_.scratch().new_folder();
  for (const auto& [module, path] : code) fs::create_symlink(path, folder / module);

  Run run = run_in(folder, time_limit_);
  if (!run.failure && run.timing.ended_processes == 0) run.failure = "gave no times";
  for (const size_t error : run.timing.errors) {
    if (!run.failure && !first_.errors.contains(error)) run.failure = fmt::format("got error {} from CUDA", error);
  }
  return run;
}

}  // namespace autordc::tune
