// An Explanation for Graphviz.
#include "autordc/commands/explanation.hpp"

namespace autordc::explanation {
namespace {

constexpr size_t kMostSymbolsOnEdge = 4;

// Even in a quoted label, Graphviz reads backslashes and HTML entities.
std::string label(Strings lines) {
  for (std::string& line : lines)
    line = replace_all(replace_all(replace_all(visible(line), "\\", "\\\\"), "\"", "\\\""), "&", "&amp;");
  return fmt::format("label=\"{}\"", join(lines, "\\n"));
}

std::string_view colour_of(const File& file) {
  if (file.mode == FileMode::Relocatable || file.mode == FileMode::Promoted) return "#ffd8a8";
  if (file.mode == FileMode::Lender) return "#d0ebff";
  return file.mode == FileMode::WholeProgram ? "#d3f9d8" : "#e9ecef";
}

std::string node(const Explanation& explanation, size_t index) {
  const File& file = explanation.files[index];
  return fmt::format("f{} [{}, fillcolor=\"{}\"];\n", index,
                     label({file.short_name(), std::string(name_of(file.mode))}), colour_of(file));
}

std::string cluster(const Explanation& explanation, size_t index) {
  const Island& island = explanation.islands[index];
  const std::string lto = island.why_no_lto ? "no LTO, as " + *island.why_no_lto : "LTO";
  std::string text =
      fmt::format("  subgraph cluster_{} {{\n    {};\n", index, label({fmt::format("island {}: {}", index, lto)}));
  for (const size_t file : island.files) text += "    " + node(explanation, file);
  return text + "  }\n";
}

// One arrow for each pair of files.
std::string arrows(const std::vector<Edge>& edges) {
  std::map<std::pair<size_t, size_t>, Strings> symbols;
  for (const Edge& edge : edges)
    symbols[{edge.user, edge.provider}].push_back((edge.kind == plan::Reason::Pointer ? "pointer " : "") +
                                                  edge.symbol.name);

  std::string text;
  for (auto& [ends, names] : symbols) {
    if (const size_t count = names.size(); count > kMostSymbolsOnEdge) {
      names.resize(kMostSymbolsOnEdge);
      names.push_back(fmt::format("and {} more", count - kMostSymbolsOnEdge));
    }
    text += fmt::format("  f{} -> f{} [{}];\n", ends.first, ends.second, label(names));
  }
  return text;
}

// A node between the files that call and those that take addresses keeps the arrows as few as the files.
std::string suspect_node(const Suspect& suspect, size_t index) {
  std::string text =
      fmt::format("  s{} [{}, style=dashed];\n", index, label({"left alone", "pointer " + suspect.prototype}));
  for (const size_t file : suspect.callers) text += fmt::format("  f{} -> s{} [style=dashed];\n", file, index);
  for (const size_t file : suspect.address_takers) text += fmt::format("  s{} -> f{} [style=dashed];\n", index, file);
  return text;
}

std::string problem_node(const Problem& problem, size_t index) {
  std::string text =
      fmt::format("  p{} [{}, fillcolor=\"#ffc9c9\"];\n", index,
                  label({std::string(name_of(problem.kind)), problem.symbol ? problem.symbol->name : problem.text}));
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
