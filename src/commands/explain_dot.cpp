// An Explanation for Graphviz.
#include "autordc/advice/note.hpp"
#include "autordc/commands/explanation.hpp"

namespace autordc::explanation {
namespace {

constexpr size_t kMostOnEdge = 4;

// Even in a quoted label, Graphviz reads backslashes and HTML entities.
std::string label(Strings lines) {
  for (std::string& line : lines) {
    line = replace_all(visible(line), "\\", "\\\\");
    line = replace_all(line, "\"", "\\\"");
    line = replace_all(line, "&", "&amp;");
  }
  return fmt::format("label=\"{}\"", join(lines, "\\n"));
}

std::string node(const Explanation& explanation, size_t index) {
  const File& file = explanation.files[index];
  const std::string title = label({file.short_name(), std::string(file.mode.name)});
  return fmt::format("f{} [{}, fillcolor=\"{}\"];\n", index, title, file.mode.colour);
}

std::string cluster(const Explanation& explanation, size_t index) {
  const Island& island = explanation.islands[index];
  const std::optional<std::string> why = why_no_lto(island);
  const std::string lto = why ? "no LTO, as " + *why : "LTO";
  const std::string title = label({fmt::format("island {}: {}", index, lto)});
  std::string text = fmt::format("  subgraph cluster_{} {{\n    {};\n", index, title);
  for (const size_t file : island.files) text += "    " + node(explanation, file);
  return text + "  }\n";
}

// One arrow for each pair of files.
std::string arrows(const std::vector<Edge>& edges) {
  std::map<std::pair<size_t, size_t>, Strings> symbols;
  for (const Edge& edge : edges) {
    const char* prefix = edge.kind == kPointerEdge ? "pointer " : "";
    symbols[{edge.user, edge.provider}].push_back(prefix + edge.symbol.name);
  }

  std::string text;
  for (const auto& [ends, names] : symbols)
    text += fmt::format("  f{} -> f{} [{}];\n", ends.first, ends.second, label(advice::abridged(names, kMostOnEdge)));
  return text;
}

// A node between the files that call and those that take addresses keeps the arrows as few as the files.
std::string suspect_node(const plan::Suspect& suspect, size_t index) {
  const std::string title = label({"left alone", fmt::format("pointer {}", suspect.prototype)});
  std::string text = fmt::format("  s{} [{}, style=dashed];\n", index, title);
  for (const size_t file : suspect.callers) text += fmt::format("  f{} -> s{} [style=dashed];\n", file, index);
  for (const size_t file : suspect.address_takers) text += fmt::format("  s{} -> f{} [style=dashed];\n", index, file);
  return text;
}

std::string problem_node(const Problem& problem, size_t index) {
  const std::string subject = problem.symbol ? problem.symbol->name : problem.text;
  const std::string title = label({std::string(problem.kind), subject});
  std::string text = fmt::format("  p{} [{}, fillcolor=\"#ffc9c9\"];\n", index, title);
  for (const size_t file : problem.files) text += fmt::format("  f{} -> p{} [color=red];\n", file, index);
  return text;
}

}  // namespace

std::string as_dot(const Explanation& explanation) {
  std::string text =
      "digraph autordc {\n"
      "  graph [rankdir=LR, fontname=Helvetica, style=rounded, color=gray50];\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica];\n"
      "  edge [fontname=Helvetica, fontsize=11];\n";

  for (size_t index = 0; index < explanation.files.size(); ++index) {
    if (!explanation.files[index].island) text += "  " + node(explanation, index);
  }
  for (size_t index = 0; index < explanation.islands.size(); ++index) text += cluster(explanation, index);
  text += arrows(explanation.edges);

  for (size_t index = 0; index < explanation.suspects.size(); ++index)
    text += suspect_node(explanation.suspects[index], index);
  for (size_t index = 0; index < explanation.problems.size(); ++index)
    text += problem_node(explanation.problems[index], index);
  return text + "}\n";
}

}  // namespace autordc::explanation
