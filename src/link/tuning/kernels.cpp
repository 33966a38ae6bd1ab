#include "autordc/link/tuning/kernels.hpp"

#include "autordc/link/device/module_names.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc::tuning {
namespace {

// A template's kernel is its first owner's.
std::map<std::string_view, const std::string*> sources_by_kernel(const codegen::ModuleJob& job,
                                                                 const plan::Piece& piece) {
  std::map<std::string_view, const std::string*> sources;
  for (const size_t owner : piece.owners) {
    const plan::Unit& unit = job.units.at(owner);
    for (const DeviceSymbol& symbol : unit.code()->symbols) {
      if (symbol.kind == SymbolKind::Kernel && symbol.is_defined())
        sources.try_emplace(symbol.name, unit.record ? &unit.record->source : &unit.name);
    }
  }
  return sources;
}

// Only a template's name has its result type.
std::string signature_of(std::string_view name_in_module) {
  constexpr std::string_view kResult = "void ";
  const std::string readable = name_in_source(name_before_link(name_in_module));
  return readable.substr(readable.starts_with(kResult) ? kResult.size() : 0);
}

}  // namespace

std::vector<Kernel> kernels_of(const codegen::ModuleJob& job) {
  std::vector<Kernel> kernels;
  for (size_t index = 0; index < job.module.pieces.size(); ++index) {
    const plan::Piece& piece = job.module.pieces[index];
    if (piece.contents.method != plan::Method::Optimised) continue;

    const std::map<std::string_view, const std::string*> sources = sources_by_kernel(job, piece);
    for (const plan::SharedSymbol& symbol : piece.contents.symbols) {
      if (!symbol.is_kept_kernel() || !sources.contains(symbol.name)) continue;
      const std::string signature = signature_of(symbol.name_in_module);
      kernels.push_back({index, symbol.holding_group(), symbol.name_in_module, *sources.at(symbol.name), signature,
                         std::string(without_parameters(signature))});
    }
  }
  return kernels;
}

const codegen::GroupReport* report_of(const codegen::ModuleCode& code, size_t piece, size_t group,
                                      std::string_view target) {
  const std::vector<codegen::GroupReport>& groups = code.pieces[piece].groups;
  const auto found = std::ranges::find_if(
      groups, [&](const codegen::GroupReport& report) { return report.group == group && report.target == target; });
  return found == groups.end() ? nullptr : &*found;
}

}  // namespace autordc::tuning
