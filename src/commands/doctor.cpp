// Checks the set-up by using it.
#include <array>
#include <set>

#include "autordc/commands/commands.hpp"
#include "autordc/compile/verdict/verdict.hpp"
#include "autordc/options/words.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc::commands {
namespace {

constexpr std::string_view kProvider = "__device__ float twice(float x) { return 2 * x; }\n";
constexpr std::string_view kCaller = R"(__device__ float twice(float x);
__global__ void kernel(float* p) { *p = twice(*p); }
int main() { kernel<<<1, 1>>>(nullptr); }
)";

// Each check returns what it found, or throws an Error that says how to mend it.
class Trials {
 public:
  Trials(const Context& context, Strings nvcc_options) : context_(context), nvcc_options_(std::move(nvcc_options)) {}

  std::string toolkit_works() {
    const Toolkit& found = context_.toolkit();
    for (const std::string& tool : {found.nvlink, found.ptxas, found.fatbinary})
      must_run({tool, "--version"}, "cannot run " + tool,
               "install the whole CUDA Toolkit, or set AUTORDC_NVCC to one that is whole");
    return fmt::format("CUDA {}, {}", found.version, context_.nvcc().path.native());
  }

  std::string host_compiler_works() {
    write_file(folder_ / "provider.cu", kProvider);
    must_run(with_options({context_.nvcc().path, "-c", "provider.cu", "-o", "plain.o"}),
             "nvcc cannot compile a one-line file",
             "install a g++ that this toolkit supports, and name it with NVCC_CCBIN if it is not the default");
    return "nvcc compiles with it";
  }

  std::string build_works() {
    if (context_.settings().disabled) throw Error("AUTORDC_DISABLE is set, so autordc only runs nvcc\nfix: unset it");
    write_file(folder_ / "caller.cu", kCaller);
    constexpr std::string_view kFix =
        "mend the error above; if plain nvcc -rdc=true builds such files, report it as autordc's bug";
    must_run(with_options({own_executable(), "-c", "caller.cu", "provider.cu"}),
             "autordc cannot compile two small files", kFix);
    link_messages_ = must_run(with_options({own_executable(), "caller.o", "provider.o", "-o", "by-nvcc"}),
                              "autordc cannot link two small files", kFix);
    return "a kernel that calls another file's function builds";
  }

  // With AUTORDC_LTO=on, a link that falls back says why.
  std::string lto_works() {
    if (contains(link_messages_, "without LTO")) {
      throw Error(
          "joined files link without it, and may be slower\n"
          "{}\n"
          "fix: install the toolkit's libnvvm, which must be of the same release as nvlink",
          first_lines(link_messages_));
    }
    if (context_.settings().lto == LtoSetting::Off) return "works, but AUTORDC_LTO is off";
    return "that build was optimised across files";
  }

  // nvcc's own host link has the target's compiler and libraries.
  std::string hook_works() {
    const Transcript listing(must_run(
        with_options({context_.nvcc().path, "-dryrun", "-nodlink", "caller.o", "provider.o", "-o", "by-host-compiler"}),
        "nvcc cannot list the steps of a link", "mend the error above"));
    if (listing.steps().empty())
      throw Error("nvcc does not show its link\nfix: set AUTORDC_NVCC to the toolkit's own nvcc");

    Strings words = listing.steps().back().words;
    words.insert(words.begin() + 1, hook_option());
    const std::string hooked = words[0] + " " + words[1];
    must_run(words, hooked + " cannot link device code",
             "see that the ld in that folder leads to autordc and may be run, and that the compiler was not built with "
             "--with-ld");
    return hooked;
  }

  std::string cache_works() {
    const std::string key = digest_of("doctor");
    const std::string value = folder_;
    context_.cache().store(key, value);
    if (!context_.cache().usable() || context_.cache().find(key) != value) {
      throw Error(
          "nothing can be kept in '{}', so every link repeats its work\n"
          "fix: set AUTORDC_CACHE_DIR to a folder that only you can write to, and leave it room with "
          "AUTORDC_CACHE_SIZE",
          context_.cache().folder().native());
    }
    return context_.cache().folder();
  }

 private:
  [[nodiscard]] Strings with_options(Strings words) const {
    append(words, nvcc_options_);
    return words;
  }

  static std::string first_lines(std::string_view text) {
    constexpr size_t kMostLines = 6;
    Strings lines = split(text, '\n');
    lines.resize(std::min(lines.size(), kMostLines));
    return join(lines, "\n");
  }

  // A cache of its own makes the trial do all the work. Returns what the command printed.
  std::string must_run(Strings words, std::string_view problem, std::string_view fix) {
    Command command{
        .words = std::move(words),
        .folder = folder_,
        .environment = {{"AUTORDC_CACHE_DIR", folder_ / "cache"}, {"AUTORDC_LTO", "on"}, {"TMPDIR", folder_}}};
    if (context_.settings().nvcc) command.environment["AUTORDC_NVCC"] = fs::absolute(context_.nvcc().path);

    if (!is_program(command.words[0]) && !find_program(command.words[0])) throw Error("{}\nfix: {}", problem, fix);

    const Outcome outcome = context_.run(command);
    const std::string said = outcome.errors + outcome.output;
    if (!outcome.succeeded()) throw Error("{}\n{}\nfix: {}", problem, first_lines(said), fix);
    return said;
  }

  const Context& context_;
  Strings nvcc_options_;
  fs::path folder_ = context_.scratch().new_folder();
  std::string link_messages_;
};

struct Check {
  std::string_view name;
  std::optional<std::string_view> needs;
  std::string (Trials::*run)();
};

constexpr auto kChecks = std::to_array<Check>({{"toolkit", std::nullopt, &Trials::toolkit_works},
                                               {"host compiler", "toolkit", &Trials::host_compiler_works},
                                               {"build", "host compiler", &Trials::build_works},
                                               {"LTO", "build", &Trials::lto_works},
                                               {"hook", "build", &Trials::hook_works},
                                               {"cache", std::nullopt, &Trials::cache_works}});

void report(std::string_view result, const Check& check, std::string_view text) {
  constexpr size_t kResultWidth = 9;
  const std::string indented = replace_all(text, "\n", '\n' + std::string(kResultWidth, ' '));
  print(fmt::format("{:<{}}{}: {}\n", result, kResultWidth, check.name, indented));
}

// The trials run in a folder of their own.
Strings trial_options(const Context& context, const Strings& arguments) {
  const NvccCommand command(arguments);
  if (!command.inputs().empty() || command.has_role(Role::NotOurs) ||
      rdc_request(context.settings(), command) != RdcRequest::None)
    throw Error("doctor takes only options that choose the compiler and the target, such as -ccbin and -arch");

  Strings options;
  for (const Argument& argument : command.arguments()) {
    const bool is_path = argument.is("compiler-bindir") && contains(argument.value, "/");
    append(options, is_path ? Strings{"-ccbin", fs::absolute(argument.value)} : argument.spelling);
  }
  return options;
}

}  // namespace

int doctor(const Context& context, const Strings& arguments) {
  Trials trials(context, trial_options(context, arguments));
  std::set<std::string_view> passed;
  for (const Check& check : kChecks) {
    if (check.needs && !passed.contains(*check.needs)) {
      report("skipped", check, fmt::format("needs the {}", *check.needs));
      continue;
    }

    try {
      report("ok", check, (trials.*check.run)());
      passed.insert(check.name);
    } catch (const std::exception& error) {
      report("FAILED", check, error.what());
    }
  }
  return passed.size() == std::size(kChecks) ? 0 : 1;
}

}  // namespace autordc::commands
