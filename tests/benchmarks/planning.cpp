// Time and memory to read and plan a link of many objects: planning-benchmark [OBJECTS...]
#include <sys/resource.h>

#include <chrono>
#include <cstdio>

#include "autordc/link/passes.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/guardian.hpp"
#include "autordc/support/process.hpp"
#include "planning_objects.hpp"

namespace autordc::benchmark {
namespace {

constexpr int kRuns = 5;

double seconds(timeval time) { return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6; }

// Unlike getrusage's figure, this one does not carry over from the parent.
double peak_megabytes() {
  const std::string status = read_file("/proc/self/status");
  return static_cast<double>(leading_number(trim(std::string_view(status).substr(status.find("VmHWM:") + 6)))) * 1024 /
         1e6;
}

void check_plan(const plan::Plan& plan, size_t count) {
  const auto lenders = static_cast<size_t>(std::ranges::count(plan.modes, plan::Mode::Lender));
  if (plan.islands.size() != 1 || plan.islands[0].members.size() != count / 4 * 3 || lenders != count / 2) {
    throw Error("the plan is not the one that the objects call for");
  }
}

// Of the objects in the current folder. Each run is a process of its own, so that the peak is the link's alone.
void measure(const Context& run_context) {
  const auto start = std::chrono::steady_clock::now();
  const LinkerCommand command = parse_linker_command({"@objects"});
  LinkInputs inputs(command);
  LinkContext context(run_context, command, inputs);
  read_device_code(context);
  resolve_host_symbols(context);
  plan_islands(context);
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const size_t count = command.inputs.size();
  check_plan(context.plan, count);
  std::printf("%8zu %8zu %8.3f %8.3f %8.3f %8.1f\n", count, count * kSymbolsPerObject, wall.count(),
              seconds(usage.ru_utime), seconds(usage.ru_stime), peak_megabytes());
}

void write_and_measure(const Context& context, size_t count) {
  if (count == 0 || count % 4 != 0) throw Error("the number of objects must be a multiple of 4");
  const fs::path folder = context.scratch().new_folder();
  Strings names;
  for (size_t number = 0; number < count; ++number) {
    write_file(folder / names.emplace_back(fmt::format("file{}.o", number)), synthetic_object(number, count));
  }
  write_file(folder / "objects", join(names, "\n"));
  Strings rows;
  while (rows.size() < kRuns) {
    const Outcome outcome = context.run({.words = {own_executable(), "--measure"}, .folder = folder});
    if (!outcome.succeeded()) throw Error("the measurement failed: {}", outcome.errors);
    rows.push_back(outcome.output);
  }
  std::ranges::sort(rows);  // The columns have fixed widths, so this orders them by wall time.
  std::fputs(rows[kRuns / 2].c_str(), stdout);
}

void run_benchmark(const Strings& arguments) {
  SystemRunner runner;
  const Context context(settings_in_environment(), runner);
  if (has(arguments, "--measure")) return measure(context);

  std::printf("the median of %d runs\n objects  symbols   wall s   user s system s  peak MB\n", kRuns);
  for (const std::string& count : arguments.empty() ? Strings{"1000", "10000"} : arguments) {
    write_and_measure(context, leading_number(count));
  }
}

}  // namespace
}  // namespace autordc::benchmark

int main(int count, char** words) {
  int status = 0;
  try {
    autordc::benchmark::run_benchmark({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "planning-benchmark: %s\n", error.what());
    status = 1;
  }
  autordc::clean_up();
  return status;
}
