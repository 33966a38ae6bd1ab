#include "autordc/toolkit/steps.hpp"

#include "autordc/options/words.hpp"
#include "autordc/support/error.hpp"

namespace autordc {
namespace {

constexpr std::string_view kEmbeddedFatbin = "--embedded-fatbin=";

StepKind kind_of(const ListedStep& step) {
  const std::string tool = step.tool();
  if (tool == "cudafe++") return StepKind::HostFrontEnd;
  if (tool == "cicc") return StepKind::DeviceFrontEnd;
  if (tool == "ptxas" || tool == "tileiras") return StepKind::Assemble;
  if (tool == "fatbinary") return StepKind::Pack;

  const std::string output = step.find("-o").value_or("");
  if (step.has("-E") && output.ends_with(".cpp1.ii")) return StepKind::DevicePreprocess;
  if (step.has("-E") && output.ends_with(".cpp4.ii")) return StepKind::HostPreprocess;
  const auto is_host_text = [](const std::string& word) { return word.ends_with(".cudafe1.cpp"); };
  if (step.has("-c") && std::ranges::any_of(step.words, is_host_text)) return StepKind::HostCompile;
  throw FormatError("autordc does not know this step of {}", tool);
}

std::optional<std::string> output_of(const Step& step) {
  if (step.kind == StepKind::HostFrontEnd) return step.find("--gen_c_file_name");
  if (step.kind != StepKind::Pack) return step.find("-o");

  std::optional<std::string> output;
  for (const std::string& word : step.words) {
    if (word.starts_with(kEmbeddedFatbin) || (!output && word.starts_with("--create=")))
      output = word.substr(word.find('=') + 1);
  }
  return output;
}

Step read_step(const ListedStep& listed) {
  if (listed.shell.starts_with(kDependencyStep))
    return {listed, StepKind::Dependencies, listed.shell.substr(kDependencyStep.size())};

  Step step{listed, kind_of(listed)};
  step.output = output_of(step);
  const bool is_redirected = has(split_shell_command(step.shell), ">");
  if (is_redirected || (!step.output && step.kind != StepKind::Assemble))
    throw FormatError("the output of {} is unclear", step.words[0]);
  return step;
}

bool reads_from(const Step& reader, const Step& writer) {
  if (reader.kind == StepKind::Dependencies) return writer.kind <= StepKind::HostPreprocess;
  if (reader.kind == StepKind::HostCompile && writer.kind == StepKind::Pack) return true;

  for (const std::optional<std::string>& file :
       {writer.output, writer.find("-olto"), writer.find("--tile_bc_file_name")}) {
    const auto names_it = [&file](const std::string& word) { return word == file || word.ends_with(",file=" + *file); };
    if (file && std::ranges::any_of(reader.words, names_it)) return true;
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
    const std::optional<fs::path> written = step.find("--stub_file_name");  // A run that writes only IR has none.
    return step.kind == StepKind::DeviceFrontEnd && written && written->filename() == stub;
  });
  if (!graph.stub_writer) throw FormatError("no step writes {}", stub);
  graph.steps.back().needs.push_back(*graph.stub_writer);
}

}  // namespace

std::string StepGraph::variable(const std::string& name) const {
  return environment.contains(name) ? environment.at(name).value_or("") : autordc::environment(name.c_str());
}

StepGraph read_steps(const Transcript& listing) {
  // A later toolkit may pass something between its steps that the listing does not show.
  if (listing.is_at_least(13, 6)) throw FormatError("CUDA {} is newer than autordc knows", listing.toolkit_version());

  StepGraph graph;
  graph.environment.insert(listing.variables().begin(), listing.variables().end());

  for (const ListedStep& listed : listing.steps()) {
    if (listed.shell.starts_with("rm ")) continue;

    Step step = read_step(listed);
    for (size_t earlier = 0; earlier < graph.steps.size(); ++earlier) {
      if (step.output && graph.steps[earlier].output == step.output)
        throw FormatError("two steps write {}", *step.output);
      if (reads_from(step, graph.steps[earlier])) step.needs.push_back(earlier);
    }

    if (step.needs.empty() != (step.kind <= StepKind::HostPreprocess))
      throw FormatError("the input of {} is unclear", step.words[0]);
    graph.steps.push_back(std::move(step));
  }

  const auto id_writer = only_step(graph, [](const Step& step) { return step.has(kWritesModuleId); });
  if (!id_writer) throw FormatError("the source of the module ID is unclear");
  graph.module_id_writer = *id_writer;
  join_host_side(graph);
  return graph;
}

std::string with_writing_module_id(std::string_view shell) {
  return replace_all(shell, kModuleIdOption, fmt::format("{} {}", kWritesModuleId, kModuleIdOption));
}

std::string without_writing_module_id(std::string_view shell) { return replace_all(shell, kWritesModuleId, ""); }

std::string with_file(const Step& step, std::string_view shell, std::string_view option, const fs::path& path) {
  const std::string old = fmt::format(" {} \"{}\"", option, step.value_of(option));
  const size_t at = shell.rfind(old);
  if (at == std::string_view::npos) throw FormatError("the file of {} is quoted in an unknown way", option);
  return fmt::format("{} {} \"{}\"{}", shell.substr(0, at), option, path.native(), shell.substr(at + old.size()));
}

}  // namespace autordc
