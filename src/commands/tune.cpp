// Times a program's joined kernels with each candidate, and writes the fastest into a tuning file.
#include "autordc/commands/commands.hpp"
#include "autordc/support/message.hpp"
#include "autordc/tune/results.hpp"
#include "autordc/tune/timer.hpp"

namespace autordc::commands {
namespace {

constexpr std::string_view kTuneUsage =
    "\nusage: autordc tune [--output FILE] [--build COMMAND] [--timeout SECONDS] PROGRAM ARGUMENTS...";

struct TuneRequest {
  fs::path output;
  std::optional<std::string> build;
  std::chrono::seconds time_limit;
  Strings command;
};

std::chrono::seconds read_time_limit(const std::string& text) {
  constexpr size_t kMostDigits = 7;
  const size_t count = leading_number(text);
  if (count == 0 || text != std::to_string(count) || text.size() > kMostDigits)
    throw Error("--timeout is '{}', but must be a whole number of seconds{}", text, kTuneUsage);
  return std::chrono::seconds(count);
}

TuneRequest read_tune_request(const Settings& settings, const Strings& arguments) {
  std::map<std::string, std::optional<std::string>> options{
      {"--output", "autordc.tuning"}, {"--build", std::nullopt}, {"--timeout", "300"}};
  if (settings.tuning_file) options["--output"] = settings.tuning_file;

  auto word = arguments.begin();
  for (; word != arguments.end() && word->starts_with('-') && *word != "--"; ++word) {
    const std::string name = word->substr(0, word->find('='));
    if (!options.contains(name)) throw Error("tune has no option {}{}", name, kTuneUsage);

    std::string value;
    if (name != *word) {
      value = word->substr(name.size() + 1);
    } else if (++word != arguments.end()) {
      value = *word;
    }
    if (value.empty()) throw Error("{} needs a value{}", name, kTuneUsage);
    options[name] = value;
  }

  if (word != arguments.end() && *word == "--") ++word;
  if (word == arguments.end()) throw Error("tune needs a program to run{}", kTuneUsage);
  return {*options["--output"], options["--build"], read_time_limit(*options["--timeout"]), {word, arguments.end()}};
}

std::string read_old_tuning(const fs::path& path) {
  if (!can_be_written(path) || fs::is_directory(path))
    throw Error("cannot write the tuning file {}\nfix: name another with --output FILE", path.native());
  return is_file(path) ? read_file(path) : "";
}

// A link leaves what tune needs in the cache. If there is none, the build gets one for the while.
Context with_cache(const Context& context) {
  if (context.cache().usable() && context.settings().cache_bytes > 0) return context;
  return context.with_settings({{"AUTORDC_CACHE_DIR", context.scratch().new_folder()}, {"AUTORDC_CACHE_SIZE", "1T"}});
}

void run_build_command(const Context& context, const std::string& build) {
  print_error_output("autordc: building\n");
  const Command command{.words = {"/bin/sh", "-c", build}, .capture = Capture::Nothing, .foreground = true};
  if (!context.run(command).succeeded()) throw Error("the build command failed: {}", build);
}

}  // namespace

int tune_program(const Context& users_context, const Strings& arguments) {
  if (arguments == Strings{"--help"}) {
    print(fmt::format("{}\n", trim(kTuneUsage)));
    return 0;
  }
  const TuneRequest request = read_tune_request(users_context.settings(), arguments);

  // Any other file of that name fails to parse, and so is never written over.
  tuning::parse(read_old_tuning(request.output), request.output.native());
  const Architecture gpu = tune::find_gpu();
  const fs::path timer = tune::build_timer(users_context);

  // The setting may name the file that is about to be written.
  const bool has_tuning = is_file(users_context.settings().tuning_file.value_or(""));
  const Context context =
      with_cache(has_tuning ? users_context : users_context.with_settings({{"AUTORDC_TUNING", {}}}));
  if (request.build) run_build_command(context, *request.build);

  print_error_output(fmt::format("autordc: running {} on {}\n", request.command[0], gpu.real_name()));
  const tune::Program program(context, request.command, timer, request.time_limit);

  tune::LimitedRunner tools(request.time_limit);
  const Context limited = context.with_runner(tools);
  tune::Trials trials = tune::prepare_trials(limited, program, gpu, request.build.has_value());
  tune::run_trials(tools, program, trials);
  print(tune::table_of(trials, program.first_timing()));

  // It is read again, as tuning takes a while.
  const std::string old = read_old_tuning(request.output);
  write_through_links(request.output, tune::tuning_text(trials, old, tuning::parse(old, request.output.native())));

  if (std::ranges::none_of(trials.groups, [](const tune::Group& group) { return group.winner.has_value(); }))
    print("No candidate is clearly faster than the default.\n");
  print(fmt::format("Wrote {}. To use it, link again with AUTORDC_TUNING={}\n", request.output.native(),
                    shell_quote(fs::absolute(request.output).native())));
  return 0;
}

}  // namespace autordc::commands
