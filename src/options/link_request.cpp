#include "autordc/options/link_request.hpp"

#include "autordc/options/words.hpp"

namespace autordc {
namespace {

constexpr const char* kRequestVariable = "__AUTORDC_LINK_OPTIONS";

// nvcc splits a tool's options at commas, and its shell at spaces.
Strings words_for_tool(const Argument& argument) {
  if (argument.is("no-compress")) return {"-compress=false"};
  if (argument.is("concat")) return {"--concat"};
  if (argument.is("compress-mode")) return {"--compress-mode=" + argument.value};
  return split_shell_command(replace_all(argument.value, ",", " "));
}

// The hook passes on the options that change only messages, or how the code that it has chosen is made. The others go
// to `ignored_by_hook`.
void add_nvlink_options(const Strings& words, LinkRequest& request) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string option = word->substr(word->starts_with("--") ? 1 : 0);
    const std::string name = option.substr(0, option.find('='));
    const bool has_value = is_one_of(name, {"-Xptxas", "-Xnvvm", "-maxrregcount", "-split-compile"});
    const bool is_flag =
        starts_with_any(name, {"-suppress-", "-disable-", "-dump-callgraph"}) ||
        is_one_of(name, {"-v", "-verbose", "-w", "-Werror", "-warning-as-error", "-extrawarn", "-extra-warnings",
                         "-report-arch", "-preserve-relocs", "-keep-system-libraries"});

    if (name == "-ignore-host-info") continue;  // The hook always passes this one itself.
    Strings& list = has_value || is_flag ? request.nvlink : request.ignored_by_hook;
    list.push_back(*word);
    if (has_value && name == option && word + 1 != words.end()) list.back() += '=' + *++word;
  }
}

bool asks_for_resource_usage(const Argument& argument) {
  if (!argument.is("ptxas-options") && !argument.is("nvlink-options")) return argument.is("resource-usage");
  const Strings words = words_for_tool(argument);
  return has(words, "-v") || has(words, "--verbose");
}

// Every "sm_90", "lto_90" and "compute_90" in `text`, as in "[sm_90,compute_90]".
std::vector<Target> targets_in(std::string text) {
  std::ranges::replace_if(text, std::not_fn(is_word_character), ' ');
  std::vector<Target> targets;
  for (const std::string& word : split(text, ' ')) {
    if (!starts_with_any(word, {"sm_", "lto_", "compute_"})) continue;
    const Architecture named = Architecture::named(word);
    targets.push_back(word.starts_with("compute_") ? Target::ptx(named) : Target::machine_code(named));
  }
  return targets;
}

std::vector<Target> named_targets(const NvccCommand& command) {
  std::vector<Target> targets;
  for (const std::string& value : command.values("gpu-code")) append(targets, targets_in(value));
  for (const std::string& value : command.values("generate-code"))
    append(targets, targets_in(value.substr(std::min(value.size(), value.find("code=")))));

  // Without -code, -arch also asks for PTX. nvcc alone knows what "native" and "all" mean.
  if (const auto architecture = command.value("gpu-architecture"); architecture && !command.has("gpu-code")) {
    const std::vector<Target> named = targets_in(*architecture);
    if (named.empty()) return {};
    append(targets, {named[0], Target::ptx(named[0].virtual_architecture)});
  }
  sort_unique(targets);
  return targets;
}

}  // namespace

LinkRequest link_request(const NvccCommand& command) {
  Strings nvlink;
  LinkRequest request{{}, {}, {}, named_targets(command)};
  for (const Argument& argument : command.arguments()) {
    if (argument.has_route(Route::Nvlink)) append(nvlink, words_for_tool(argument));
    if (argument.has_route(Route::Fatbinary)) append(request.fatbinary, words_for_tool(argument));
    request.shows_resource_usage |= asks_for_resource_usage(argument);
  }

  add_nvlink_options(nvlink, request);
  return request;
}

void pass_link_request(const NvccCommand& command, Command& link) {
  Strings words;
  for (const Argument& argument : command.arguments()) {
    const bool is_for_tool = argument.has_route(Route::Nvlink) || argument.has_route(Route::Fatbinary);
    if (!is_for_tool && !argument.has_role(Role::Target)) continue;

    words.push_back(fmt::format("--{}", argument.option->name));
    if (argument.option->takes != Takes::Nothing) words.push_back(argument.value);
  }
  if (std::ranges::any_of(command.arguments(), asks_for_resource_usage)) words.emplace_back("--resource-usage");
  link.environment[kRequestVariable] = response_file(words);
}

LinkRequest received_link_request() {
  return link_request(NvccCommand(split_response_file(environment(kRequestVariable))));
}

}  // namespace autordc
