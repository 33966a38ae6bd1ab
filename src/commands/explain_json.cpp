// An Explanation for programs. The format is released: keys may be added, and any other change needs a new version.
#include <nlohmann/json.hpp>

#include "autordc/commands/explanation.hpp"
#include "autordc/link/lto_report.hpp"

namespace autordc::explanation {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 2;

Json json_of(size_t number) { return number; }
Json json_of(const std::string& text) { return text; }
Json json_of(codegen::Assembly assembly) { return assembly_name(assembly); }
Json json_of(const Symbol& symbol) { return {{"name", symbol.name}, {"mangled", symbol.mangled}}; }
Json json_of(const Reason& reason) { return {{"kind", reason.kind}, {"text", reason.text}}; }

template <class Item>
Json or_null(const std::optional<Item>& item);
template <class Item>
Json list_of(const std::vector<Item>& items);

Json json_of(const Cause& cause) {
  return {{"kind", cause.kind},
          {"symbol", or_null(cause.symbol)},
          {"other_file", or_null(cause.other_file)},
          {"text", cause.text},
          {"remedy", or_null(cause.remedy)}};
}

Json json_of(const Edge& edge) {
  return {{"user", edge.user}, {"provider", edge.provider}, {"kind", edge.kind}, {"symbol", json_of(edge.symbol)}};
}

Json json_of(const ptx::IndirectCall& call) {
  const Symbol caller = symbol_named(call.caller);
  const Reason reason = why_indirect(call);
  return {{"caller", json_of(caller)}, {"prototype", call.prototype},           {"reason", reason.kind},
          {"targets", call.targets},   {"direct_targets", call.direct_targets}, {"text", reason.text}};
}

Json json_of(const plan::Suspect& suspect) {
  return {{"prototype", suspect.prototype}, {"callers", suspect.callers}, {"takers", suspect.address_takers}};
}

Json json_of(const Problem& problem) {
  return {
      {"kind", problem.kind}, {"files", problem.files}, {"symbol", or_null(problem.symbol)}, {"text", problem.text}};
}

Json json_of(const codegen::Usage& usage) {
  return {{"registers", usage.registers},
          {"stack", usage.stack.bytes},
          {"stack_is_bounded", usage.stack.is_bounded},
          {"spills", or_null(usage.spill_bytes)},
          {"shared_memory", usage.shared_bytes},
          {"largest_block", usage.largest_block()}};
}

Json json_of(const Kernel& kernel) {
  return {{"symbol", json_of(kernel.symbol)},
          {"target", kernel.target},
          {"lto", kernel.has_lto},
          {"assembly", json_of(kernel.assembly)},
          {"register_cap", or_null(kernel.register_cap)},
          {"reasons", list_of(kernel.reasons)},
          {"usage", json_of(kernel.usage)},
          {"rdc", or_null(kernel.baseline)}};
}

Json json_of(const File& file) {
  return {{"object", file.object},        {"source", or_null(file.source)},
          {"mode", file.mode.name},       {"island", or_null(file.island)},
          {"targets", file.targets},      {"provides", list_of(file.provides)},
          {"needs", list_of(file.needs)}, {"causes", list_of(file.causes)},
          {"lends", list_of(file.lends)}, {"borrowed", list_of(file.borrowed)}};
}

Json json_of(const Piece& piece) {
  return {{"module", piece.module},
          {"files", piece.files},
          {"borrows_from", piece.borrows_from},
          {"lto", !piece.why_no_lto},
          {"lto_obstacle", or_null(piece.why_no_lto)},
          {"assembly", or_null(piece.assembly)},
          {"ptx", or_null(piece.ptx)},
          {"calls_made_direct", piece.calls.made_direct},
          {"calls_open_to_casts", piece.calls.open_to_casts},
          {"indirect_calls", list_of(piece.calls.indirect)},
          {"kernels", list_of(piece.kernels)}};
}

Json json_of(const Island& island) {
  return {{"files", island.files}, {"targets", island.targets}, {"pieces", list_of(island.pieces)}};
}

template <class Item>
Json or_null(const std::optional<Item>& item) {
  return item ? json_of(*item) : Json();
}

template <class Item>
Json list_of(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

}  // namespace

std::string as_json(const Explanation& explanation) {
  const Json document{{"version", kFormatVersion},
                      {"files", list_of(explanation.files)},
                      {"edges", list_of(explanation.edges)},
                      {"islands", list_of(explanation.islands)},
                      {"suspects", list_of(explanation.suspects)},
                      {"problems", list_of(explanation.problems)}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace autordc::explanation
