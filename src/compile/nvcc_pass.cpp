#include "autordc/compile/nvcc_pass.hpp"

#include <unistd.h>

#include "autordc/advice/advice.hpp"
#include "autordc/compile/cmake_probe.hpp"
#include "autordc/compile/device_link_step.hpp"
#include "autordc/compile/steps/workshop.hpp"
#include "autordc/compile/verdict/verdict.hpp"
#include "autordc/link/host/pruning.hpp"
#include "autordc/options/host_options.hpp"
#include "autordc/options/link_request.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/slots.hpp"
#include "autordc/toolkit/device_messages.hpp"
#include "autordc/toolkit/invocation.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

[[noreturn]] void become_nvcc(const Context& context, Strings arguments) {
  arguments.insert(arguments.begin(), context.nvcc().path);
  context.become(arguments, {{kForwardedVariable, "1"}});
}

bool is_source(const NvccCommand& command, const std::string& input) {
  return command.has("x") || is_one_of(fs::path(input).extension().native(), {".cu", ".c", ".cc", ".cxx", ".cpp"});
}

bool compiles_only(const NvccCommand& command) {
  return command.has("compile") || command.has("device-c") || command.has("device-w");
}

// False for a command that asks for anything else, and for one that nvcc will refuse, so that it does so in its own
// words.
bool makes_objects_or_links(const Context& context, const NvccCommand& command) {
  const Strings inputs = command.inputs();
  if (!command.is_complete() || command.has_role(Role::NotOurs)) return false;

  const bool is_left_to_nvcc = rdc_request(context.settings(), command) == RdcRequest::ByHand;
  if (has(inputs, "-") && (is_left_to_nvcc || !command.is_cuda_source("-"))) return false;
  if (inputs.empty()) return command.has("library") && !compiles_only(command);
  if (!compiles_only(command)) return true;

  if (command.has("lib") || command.has("run") || command.has("device-link")) return false;
  if (inputs.size() > 1 && command.has("output-file")) return false;
  return std::ranges::all_of(inputs, [&command](const std::string& input) {
    return is_source(command, input) && (input == "-" || fs::exists(input));
  });
}

// What nvcc calls its product for this source if it is not told, and where that goes.
std::string usual_name(const NvccCommand& command, const std::string& source) {
  if (!compiles_only(command)) return "a.out";
  return source == "-" ? "stdin.o" : fs::path(source).stem().native() + ".o";
}

fs::path product_of(const NvccCommand& command, const std::string& source) {
  const fs::path folder = command.value("output-directory").value_or("");
  return command.value("output-file").value_or(folder / usual_name(command, source));
}

// nvcc would name the dependency file and its target after the scratch object.
void name_dependencies(NvccCommand& command, const std::string& source) {
  if (!command.has("generate-dependencies-with-compile") &&
      !command.has("generate-nonsystem-dependencies-with-compile"))
    return;

  const std::string target = command.value("output-file").value_or(usual_name(command, source));
  if (!command.has("dependency-target-name")) command.add({"-MT", target});
  if (!command.has("dependency-output")) command.add({"-MF", product_of(command, source).replace_extension(".d")});
}

// Keeps what nvcc prints as errors, for advice.
Outcome run_as_typed(const Context& context, const NvccCommand& command) {
  Command invocation = nvcc_invocation(context, command);
  invocation.capture = Capture::Errors;
  invocation.errors_are_shown = true;
  invocation.environment["TMPDIR"] = context.scratch().new_folder();
  return context.run(invocation);
}

int compile_as_typed(const Context& context, NvccCommand command, const fs::path& output) {
  const Outcome outcome = run_as_typed(context, command.remove({"output-file"}).add({"-o", output}));
  const int status = relay(outcome);
  const std::string source = command.inputs()[0];
  if (status == 0 || command.is_cuda_source(source)) return status;

  for (const std::string& message : advice::for_host_compile(source, outcome.errors)) say(Severity::Note, message);
  return status;
}

// A cubin or a fatbin that is made from one source is never linked, so nothing can supply what it lacks. All that
// autordc can add is advice.
bool makes_lone_module(const NvccCommand& command) {
  const Strings inputs = command.inputs();
  return (command.has("cubin") || command.has("fatbin")) && command.is_complete() && !command.has("device-link") &&
         !command.has("dryrun") && inputs.size() == 1 && inputs[0] != "-";
}

int make_lone_module(const Context& context, const NvccCommand& command) {
  const Outcome outcome = run_as_typed(context, command);
  const int status = relay(outcome);
  if (status == 0) return status;

  const std::string option = command.has("cubin") ? "-cubin" : "-fatbin";
  for (const std::string& message : advice::for_lone_module(option, command.inputs()[0], outcome.errors))
    say(Severity::Note, message);
  return status;
}

// autordc may compile a source more than once, and standard input can be read only once. So it is copied to a scratch
// file, as nvcc itself would do.
void keep_standard_input(const Context& context, NvccCommand& command) {
  const fs::path copy = context.scratch().new_folder() / "stdin";
  write_file(copy, read_all(STDIN_FILENO, "standard input"));
  command.remove_if([](const Argument& argument) { return argument.is_input; }).add({copy});
}

// Compiles the input at `position` among the arguments.
int compile_input(const Context& context, NvccCommand command, size_t position, const fs::path& output) {
  const std::string source = command.arguments()[position].value;
  size_t index = 0;
  command.remove_if([&](const Argument& argument) { return index++ != position && argument.is_input; });

  const RdcRequest request = rdc_request(context.settings(), command);
  const bool is_cuda = command.is_cuda_source(source);
  const bool is_left_to_nvcc = !is_cuda || request == RdcRequest::ByHand;
  if (!is_left_to_nvcc) show_to_observers(context, command);

  name_dependencies(command, source);
  if (!compiles_only(command))
    command.remove({"link", "lib", "run", "run-args", "device-link", "no-device-link", "prune"}).add({"-c"});

  const HostLto lto = is_cuda ? host_lto_of(command) : HostLto::None;
  if (lto == HostLto::Drop || (lto == HostLto::KeepIfPossible && is_left_to_nvcc)) {
    log("{}: its host code is compiled with -fno-lto, as LTO cannot carry its device code", source);
    command = without_host_lto(std::move(command));
  }

  if (is_left_to_nvcc) return compile_as_typed(context, command, output);
  if (source == "-") keep_standard_input(context, command);
  return compile_cuda(context, without_rdc_options(command), output, request == RdcRequest::Decide);
}

int compile_all(const Context& context, const NvccCommand& command) {
  for (size_t position = 0; position < command.arguments().size(); ++position) {
    const Argument& input = command.arguments()[position];
    if (!input.is_input) continue;
    if (const int status = compile_input(context, command, position, product_of(command, input.value))) return status;
  }
  return 0;
}

// Replaces each source in `command` with its object.
int compile_to_scratch(const Context& context, NvccCommand& command) {
  const NvccCommand original = command;
  std::set<std::string> names;
  for (size_t position = 0; position < original.arguments().size(); ++position) {
    const Argument& input = original.arguments()[position];
    if (!input.is_input || !is_source(original, input.value)) continue;

    // The name goes through nvcc's shell, and into an archive, where it must be unique.
    std::string name = fs::path(input.value).stem();
    std::ranges::replace_if(name, std::not_fn(is_word_character), '_');
    if (!names.insert(name).second) name += fmt::format(".{}", position);

    fs::path folder = original.value("keep-dir").value_or(".");
    if (!keeps_files(original)) folder = context.scratch().new_folder();
    const fs::path object = folder / (name + ".o");
    if (const int status = compile_input(context, original, position, object)) return status;
    command.replace_input(position, object);
  }

  command.remove({"x"});
  return 0;
}

// Runs the last step, which is the link or the archiver. The program that -run starts needs the terminal, and the
// user's own TMPDIR.
int run_last_step(const Context& context, const NvccCommand& command, Environment for_hook = {}) {
  Command invocation = nvcc_invocation(context, command);
  pass_link_request(command, invocation);
  invocation.environment.merge(for_hook);
  invocation.environment.merge(hook_before_mold());
  invocation.capture = Capture::Nothing;
  invocation.foreground = command.has("run");
  if (!invocation.foreground) invocation.environment["TMPDIR"] = context.scratch().new_folder();
  return relay(context.run(invocation));
}

// A build that manages rdc itself gets nvcc's own device link. Returns nothing if the hook can mend or explain that
// link's failure, and should do the work in its place.
std::optional<int> try_own_device_link(const Context& context, const NvccCommand& command) {
  const Outcome outcome = run_nvcc_link(context, NvccCommand(command).remove({"run", "run-args"}));
  const bool is_lost_in_host_lto = !outcome.succeeded() && contains(outcome.errors, kFatbinLabel);
  if (hook_does_better(command, outcome) || has_clash(outcome.errors) || is_lost_in_host_lto) return std::nullopt;
  if (outcome.succeeded() && command.has("run")) return run_last_step(context, command);
  return relay(outcome);
}

bool manages_rdc_itself(const Context& context, const NvccCommand& command) {
  const auto is_device_code = [](const fs::path& input) {
    return is_one_of(input.extension().native(), {".ptx", ".cubin", ".fatbin", ".ltoir"});
  };
  if (command.has("no-device-link")) return false;
  if (std::ranges::any_of(command.inputs(), is_device_code)) return true;

  const RdcRequest request = rdc_request(context.settings(), command);
  if (request == RdcRequest::ByHand) return command.value("relocatable-device-code") != "false";
  return request == RdcRequest::None && asks_for_own_device_link(command);
}

int link(const Context& context, NvccCommand command) {
  if (const int status = compile_to_scratch(context, command)) return status;
  release_own_core();
  if (command.has("device-link")) return run_device_link_step(context, without_host_lto(command));
  if (command.has("lib")) return run_last_step(context, command);

  command.add_first({"-Xcompiler", hook_option()});  // clang takes the first -B folder that has a linker.
  if (manages_rdc_itself(context, command)) {
    if (const std::optional<int> status = try_own_device_link(context, command)) return *status;
  }

  // The hook makes the device link, so nvcc is told to leave out its own, and with it the pruning.
  const Environment pruning = hand_pruning_to_hook(context, command);
  return run_last_step(context, command.remove({"no-device-link"}).add({"-nodlink"}), pruning);
}

}  // namespace

int act_as_nvcc(const Context& context, const Strings& arguments) {
  if (context.settings().disabled) become_nvcc(context, arguments);

  const NvccCommand command(arguments, environment("NVCC_PREPEND_FLAGS"), environment("NVCC_APPEND_FLAGS"));
  if (is_cmake_identification(command)) return answer_cmake_identification(context, command);
  if (command.has("dryrun") && parent_executable().filename() == "sccache") {
    throw Error(
        "this sccache runs nvcc's inner steps itself, which would leave autordc out of the compile\nfix: take sccache "
        "off the CUDA command, and put it behind autordc with AUTORDC_LAUNCHER=sccache");
  }

  if (makes_lone_module(command)) return make_lone_module(context, command);
  if (!makes_objects_or_links(context, command)) become_nvcc(context, arguments);
  if (!compiles_only(command)) return link(context, command);

  const Strings inputs = command.inputs();
  const auto is_cuda = [&command](const std::string& input) { return command.is_cuda_source(input); };
  const bool is_by_hand = rdc_request(context.settings(), command) == RdcRequest::ByHand;
  if (is_by_hand && std::ranges::all_of(inputs, is_cuda) && host_lto_of(command) == HostLto::None)
    become_nvcc(context, arguments);
  return compile_all(context, command);
}

}  // namespace autordc
