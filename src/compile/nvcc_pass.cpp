#include "autordc/compile/nvcc_pass.hpp"

#include <unistd.h>

#include "autordc/advice/advice.hpp"
#include "autordc/compile/cmake_probe.hpp"
#include "autordc/compile/device_link_step.hpp"
#include "autordc/compile/host_link.hpp"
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
  if (has(inputs, "-") &&
      (!command.is_cuda_source("-") || rdc_request(context.settings(), command) == RdcRequest::ByHand))
    return false;

  const auto is_usable_source = [&command](const std::string& input) {
    return is_source(command, input) && (input == "-" || fs::exists(input));
  };
  if (inputs.empty()) return command.has("library") && !compiles_only(command);
  if (!compiles_only(command)) return true;
  return std::ranges::all_of(inputs, is_usable_source) && (inputs.size() == 1 || !command.has("output-file")) &&
         !command.has("lib") && !command.has("run") && !command.has("device-link");
}

// nvcc would name the dependency file and its target after the scratch object.
void name_dependencies(NvccCommand& command, const std::string& target, const fs::path& product) {
  if (!command.has("generate-dependencies-with-compile") &&
      !command.has("generate-nonsystem-dependencies-with-compile"))
    return;

  if (!command.has("dependency-target-name")) command.add({"-MT", target});
  if (!command.has("dependency-output")) command.add({"-MF", fs::path(product).replace_extension(".d")});
}

int compile_as_typed(const Context& context, NvccCommand command, const fs::path& output) {
  Command invocation = nvcc_invocation(context, command.remove({"output-file"}).add({"-o", output}));
  invocation.capture = Capture::Errors;
  invocation.errors_are_shown = true;
  invocation.environment["TMPDIR"] = context.scratch().new_folder();
  const Outcome outcome = context.run(invocation);

  const int status = relay(outcome);
  const std::string source = command.inputs()[0];
  if (status != 0 && !command.is_cuda_source(source)) {
    for (const std::string& message : advice::for_host_compile(source, outcome.errors)) say(Severity::Note, message);
  }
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
  Command invocation = nvcc_invocation(context, command);
  invocation.capture = Capture::Errors;
  invocation.errors_are_shown = true;
  const Outcome outcome = context.run(invocation);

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

// Compiles the input at `position` among the arguments, to `object` or else to where nvcc would put it.
int compile_input(const Context& context, const NvccCommand& full_command, size_t position,
                  const std::optional<fs::path>& object) {
  const Argument& input = full_command.arguments()[position];
  NvccCommand command = full_command;
  size_t index = 0;
  command.remove_if([&](const Argument& argument) { return index++ != position && argument.is_input; });

  const RdcRequest request = rdc_request(context.settings(), command);
  const bool is_left_to_nvcc = !command.is_cuda_source(input.value) || request == RdcRequest::ByHand;
  if (!is_left_to_nvcc) show_to_observers(context, command);
  if (!compiles_only(command))
    command.remove({"link", "lib", "run", "run-args", "device-link", "no-device-link", "prune"}).add({"-c"});

  const fs::path source_name = input.value == "-" ? "stdin" : input.value;
  const std::string usual_name = compiles_only(full_command) ? source_name.stem().native() + ".o" : "a.out";
  const std::optional<std::string> named_output = full_command.value("output-file");
  const fs::path product = named_output ? fs::path(*named_output)
                                        : fs::path(full_command.value("output-directory").value_or("")) / usual_name;
  name_dependencies(command, named_output.value_or(usual_name), product);

  const HostLto lto = command.is_cuda_source(input.value) ? host_lto_of(command) : HostLto::None;
  if (lto == HostLto::Drop || (lto == HostLto::KeepIfPossible && is_left_to_nvcc)) {
    log("{}: its host code is compiled with -fno-lto, as LTO cannot carry its device code", input.value);
    command = without_host_lto(std::move(command));
  }

  const fs::path output = object.value_or(product);
  if (is_left_to_nvcc) return compile_as_typed(context, command, output);
  if (input.value == "-") keep_standard_input(context, command);
  return compile_cuda(context, without_rdc_options(command), output, request == RdcRequest::Decide);
}

int compile_all(const Context& context, const NvccCommand& command) {
  for (size_t position = 0; position < command.arguments().size(); ++position) {
    if (!command.arguments()[position].is_input) continue;
    if (const int status = compile_input(context, command, position, std::nullopt)) return status;
  }
  return 0;
}

// Replaces each source in `command` with its object.
int compile_to_scratch(const Context& context, NvccCommand& command) {
  const NvccCommand original = command;
  Strings names;
  for (size_t position = 0; position < original.arguments().size(); ++position) {
    const Argument& input = original.arguments()[position];
    if (!input.is_input || !is_source(original, input.value)) continue;

    // The name goes through nvcc's shell, and into an archive, where it must be unique.
    std::string name = fs::path(input.value).stem();
    std::ranges::replace_if(
        name, [](char c) { return !is_word_character(c); }, '_');
    names.push_back(has(names, name) ? fmt::format("{}.{}", name, position) : name);

    const bool keeps_objects = original.has("keep") || original.has("save-temps");
    const fs::path object =
        (keeps_objects ? fs::path(original.value("keep-dir").value_or(".")) : context.scratch().new_folder()) /
        fmt::format("{}.o", names.back());

    if (const int status = compile_input(context, original, position, object)) return status;
    command.replace_input(position, object);
  }

  command.remove({"x"});
  return 0;
}

// Runs the last step, which is the link or the archiver. The program that -run starts needs the terminal, and the
// user's own TMPDIR.
int run_last_step(const Context& context, const NvccCommand& command, Environment for_hook = {}) {
  const std::optional<Command> host_link = direct_host_link(context, command);
  Command invocation = host_link ? *host_link : nvcc_invocation(context, command);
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
  return outcome.succeeded() && command.has("run") ? run_last_step(context, command) : relay(outcome);
}

int link(const Context& context, NvccCommand command) {
  if (const int status = compile_to_scratch(context, command)) return status;
  release_own_core();
  if (command.has("device-link")) return run_device_link_step(context, without_host_lto(command));
  if (command.has("lib")) return run_last_step(context, command);

  command.add_first({"-Xcompiler", hook_option()});  // clang takes the first -B folder that has a linker.
  const Strings inputs = command.inputs();
  const bool has_device_inputs = std::ranges::any_of(inputs, [](const std::string& input) {
    return is_one_of(fs::path(input).extension().native(), {".ptx", ".cubin", ".fatbin", ".ltoir"});
  });
  const RdcRequest request = rdc_request(context.settings(), command);
  const bool by_hand = request == RdcRequest::ByHand ? command.value("relocatable-device-code") != "false"
                                                     : request == RdcRequest::None && asks_for_own_device_link(command);
  if ((by_hand || has_device_inputs) && !command.has("no-device-link")) {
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
