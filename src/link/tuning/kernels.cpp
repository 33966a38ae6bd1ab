#include "autordc/link/tuning/kernels.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/module_names.hpp"

namespace autordc::tuning {
namespace {

// A template's kernel is its first owner's.
std::map<std::string_view, std::string> sources_by_kernel(const plan::Units& units, const plan::Piece& piece) {
  std::map<std::string_view, std::string> sources;
  for (const size_t owner : piece.owners) {
    const plan::Unit& unit = units.at(owner);
    for (const DeviceSymbol& symbol : unit.code()->symbols) {
      if (symbol.kind == SymbolKind::Kernel && symbol.is_defined())
        sources.try_emplace(symbol.name, unit.record ? unit.record->source : unit.name);
    }
  }
  return sources;
}

// A template's name comes after its result type, at the last space that is in no brackets.
std::string signature_of(std::string_view name_in_module) {
  const std::string readable = name_in_source(name_before_link(name_in_module));
  const std::string_view name = without_parameters(readable);
  size_t start = 0;
  int parentheses = 0;
  int angles = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '(') ++parentheses;
    if (name[at] == ')') --parentheses;
    if (parentheses > 0) continue;

    if (name[at] == '<') ++angles;
    if (name[at] == '>') --angles;
    if (name[at] == ' ' && angles == 0) start = at + 1;
  }
  return readable.substr(start);
}

}  // namespace

std::vector<Kernel> kernels_of(const codegen::ModuleJob& job) {
  std::vector<Kernel> kernels;
  for (size_t index = 0; index < job.module.pieces.size(); ++index) {
    const plan::Piece& piece = job.module.pieces[index];
    if (piece.contents.method != plan::Method::Optimised) continue;

    const std::map<std::string_view, std::string> sources = sources_by_kernel(job.units, piece);
    for (const plan::SharedSymbol& symbol : piece.contents.symbols) {
      if (!symbol.is_kept_kernel() || !sources.contains(symbol.name)) continue;
      const std::string signature = signature_of(symbol.name_in_module);
      kernels.push_back({index, symbol.holding_group(), symbol.name_in_module, sources.at(symbol.name), signature,
                         std::string(without_parameters(signature))});
    }
  }
  return kernels;
}

EntryIndex index_of(const std::vector<Entry>& entries) {
  EntryIndex index;
  for (const Entry& entry : entries) index[entry.kernel].push_back(&entry);
  return index;
}

std::vector<const Entry*> entries_for(const Kernel& kernel, const EntryIndex& index) {
  std::vector<const Entry*> found;
  for (const std::string_view name : std::set<std::string_view>{kernel.name, kernel.signature}) {
    if (index.contains(name)) append(found, index.at(name));
  }
  std::erase_if(found, [&kernel](const Entry* entry) { return !names_file(*entry, kernel.source); });
  return found;
}

const codegen::GroupReport* report_of(const codegen::ModuleCode& code, const Kernel& kernel, std::string_view target) {
  for (const codegen::GroupReport& report : code.pieces[kernel.piece].groups) {
    if (report.group == kernel.group && report.target == target) return &report;
  }
  return nullptr;
}

}  // namespace autordc::tuning
