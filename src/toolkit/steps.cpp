#include "autordc/toolkit/steps.hpp"

#include <ranges>

#include "autordc/options/words.hpp"
#include "autordc/support/error.hpp"

namespace autordc {
namespace {

constexpr std::string_view kEmbeddedFatbin = "--embedded-fatbin=";

StepKind kind_of(const Step& step) {
  const std::string tool = fs::path(step.words[0]).filename();
  if (tool == "cudafe++") return StepKind::HostFrontEnd;
  if (tool == "cicc") return StepKind::DeviceFrontEnd;
  if (tool == "ptxas" || tool == "tileiras") return StepKind::Assemble;
  if (tool == "fatbinary") return StepKind::Pack;

  const std::string output = step.value_of("-o");
  if (has(step.words, "-E") && output.ends_with(".cpp1.ii")) return StepKind::DevicePreprocess;
  if (has(step.words, "-E") && output.ends_with(".cpp4.ii")) return StepKind::HostPreprocess;
  const auto is_host_text = [](const std::string& word) { return word.ends_with(".cudafe1.cpp"); };
  if (has(step.words, "-c") && std::ranges::any_of(step.words, is_host_text)) return StepKind::HostCompile;
  throw FormatError("autordc does not know this step of {}", tool);
}

std::string output_of(const Step& step) {
  if (step.kind == StepKind::HostFrontEnd) return step.value_of("--gen_c_file_name");
  if (step.kind != StepKind::Pack) return step.value_of("-o");

  std::string output;
  for (const std::string& word : step.words) {
    if (word.starts_with(kEmbeddedFatbin) || (output.empty() && word.starts_with("--create=")))
      output = word.substr(word.find('=') + 1);
  }
  return output;
}

Step read_step(const std::string& shell) {
  if (shell.starts_with(kDependencyStep))
    return {StepKind::Dependencies, shell, {shell}, shell.substr(kDependencyStep.size())};

  Step step{{}, shell, split_shell_command(shell), {}};
  step.kind = kind_of(step);
  step.output = output_of(step);

  const bool only_checks = step.kind == StepKind::Assemble;  // So ptxas does, for a target of PTX.
  if ((step.output.empty() && !only_checks) || has(step.words, ">"))
    throw FormatError("the output of {} is unclear", step.words[0]);
  return step;
}

bool reads_from(const Step& reader, const Step& writer) {
  if (reader.kind == StepKind::Dependencies) return writer.kind <= StepKind::HostPreprocess;
  if (reader.kind == StepKind::HostCompile && writer.kind == StepKind::Pack) return true;

  for (const std::string& file : {writer.output, writer.value_of("-olto"), writer.value_of("--tile_bc_file_name")}) {
    const auto names_it = [&file](const std::string& word) { return word == file || word.ends_with(",file=" + file); };
    if (!file.empty() && std::ranges::any_of(reader.words, names_it)) return true;
  }
  return false;
}

template <class Test>
std::optional<size_t> only_step(const StepGraph& graph, const Test& test) {
  if (std::ranges::count_if(graph.steps, test) != 1) return std::nullopt;
  return static_cast<size_t>(std::ranges::find_if(graph.steps, test) - graph.steps.begin());
}

// The host compiler needs the stub, but its command does not show that: the host text includes the stub by its name
// alone. So the step that writes a file of that name is looked for.
void join_host_side(StepGraph& graph) {
  const auto front_end = only_step(graph, [](const Step& step) { return step.kind == StepKind::HostFrontEnd; });
  graph.host_compile = only_step(graph, [](const Step& step) { return step.kind == StepKind::HostCompile; });

  if (!front_end && !graph.host_compile && graph.steps.back().kind == StepKind::Pack) return;
  if (!front_end || graph.host_compile != graph.steps.size() - 1) throw FormatError("the host's steps are unclear");

  const std::string stub = graph.steps[*front_end].value_of("--stub_file_name");
  graph.stub_writer = only_step(graph, [&stub](const Step& step) {
    return step.kind == StepKind::DeviceFrontEnd && fs::path(step.value_of("--stub_file_name")).filename() == stub;
  });
  if (!graph.stub_writer) throw FormatError("no step writes {}", stub);
  graph.steps.back().needs.push_back(*graph.stub_writer);
}

}  // namespace

std::string Step::value_of(std::string_view option) const {
  const auto found = std::ranges::find(words.rbegin(), words.rend(), option);
  return found == words.rend() || found == words.rbegin() ? "" : *(found - 1);
}

std::string StepGraph::variable(const std::string& name) const {
  return environment.contains(name) ? environment.at(name).value_or("") : autordc::environment(name.c_str());
}

StepGraph read_steps(const Transcript& listing) {
  // A later toolkit may pass something between its steps that the listing does not show.
  if (listing.is_at_least(13, 6)) throw FormatError("CUDA {} is newer than autordc knows", listing.toolkit_version());

  StepGraph graph;
  graph.environment.insert(listing.variables().begin(), listing.variables().end());

  for (const std::string& shell : listing.shell_commands()) {
    if (shell.starts_with("rm ")) continue;

    Step step = read_step(shell);
    for (size_t earlier = 0; earlier < graph.steps.size(); ++earlier) {
      if (!step.output.empty() && graph.steps[earlier].output == step.output)
        throw FormatError("two steps write {}", step.output);
      if (reads_from(step, graph.steps[earlier])) step.needs.push_back(earlier);
    }

    if (step.needs.empty() != (step.kind <= StepKind::HostPreprocess))
      throw FormatError("the input of {} is unclear", step.words[0]);
    graph.steps.push_back(std::move(step));
  }

  const auto id_writer = only_step(graph, [](const Step& step) { return has(step.words, kWritesModuleId); });
  if (!id_writer) throw FormatError("the source of the module ID is unclear");
  graph.module_id_writer = *id_writer;
  join_host_side(graph);
  return graph;
}

std::string Step::input() const {
  const std::string_view extension = kind == StepKind::Assemble ? ".ptx" : ".ii";
  const auto is_input = [extension](const std::string& word) { return word.ends_with(extension); };
  const auto last_first = std::views::reverse(words);
  const auto found = std::ranges::find_if(last_first, is_input);
  return found == last_first.end() ? "" : *found;
}

std::string without_writing_module_id(std::string_view shell) { return replace_all(shell, kWritesModuleId, ""); }

std::string with_file(const Step& step, std::string_view shell, std::string_view option, const fs::path& path) {
  const std::string old = fmt::format(" {} \"{}\"", option, step.value_of(option));
  const size_t at = shell.rfind(old);
  if (at == std::string_view::npos) throw FormatError("the file of {} is quoted in an unknown way", option);
  return fmt::format("{} {} \"{}\"{}", shell.substr(0, at), option, path.native(), shell.substr(at + old.size()));
}

}  // namespace autordc
