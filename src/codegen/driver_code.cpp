#include "autordc/codegen/driver_code.hpp"

#include <numeric>

#include "autordc/codegen/ptx/linker.hpp"
#include "autordc/plan/ptxas_options.hpp"

namespace autordc::codegen {
namespace {

using PieceIndices = std::vector<size_t>;

// The chosen pieces' PTX as one text. `caps` has the register cap of each piece that has one. A text has only one set
// of options, so the caps are written onto the kernels.
Blob joined_text(const std::vector<PieceCode>& pieces, const PieceIndices& chosen, size_t target,
                 const std::map<size_t, size_t>& caps) {
  PieceIndices present = chosen;
  std::erase_if(present, [&](size_t piece) {
    return !pieces[piece].targets[target] || pieces[piece].targets[target]->ptx.bytes().empty();
  });
  if (present.empty()) return {};
  if (present.size() == 1 && caps.empty()) return pieces[present[0]].targets[target]->ptx;

  std::vector<ptx::Program> parts;
  for (const size_t piece : present) {
    ptx::Program& part = parts.emplace_back(ptx::read(pieces[piece].targets[target]->ptx.bytes()));
    for (ptx::Definition& definition : part.definitions) {
      if (caps.contains(piece) && definition.kind == ptx::Kind::Kernel && !definition.is_extern())
        definition.cap_registers(caps.at(piece));
    }
  }

  const Strings roots = ptx::visible_names(parts);
  return Blob(ptx::write(ptx::link(std::move(parts), roots)));
}

DriverPart part_of(const ModuleJob& job, const std::vector<PieceCode>& pieces, const PieceIndices& chosen,
                   Strings ptxas_options, const std::map<size_t, size_t>& caps = {}) {
  DriverPart part{{}, std::move(ptxas_options)};
  for (size_t target = 0; target < job.targets.size(); ++target) {
    const Blob text = job.targets[target].is_ptx() ? joined_text(pieces, chosen, target, caps) : Blob();
    if (!text.bytes().empty()) part.texts.emplace_back(job.targets[target], text);
  }
  return part;
}

// Nothing if the pieces' options differ in more than can be said in the text.
std::optional<DriverPart> whole_program_part(const ModuleJob& job, const std::vector<PieceCode>& pieces,
                                             const PieceIndices& with_kernels) {
  PieceIndices all(pieces.size());
  std::iota(all.begin(), all.end(), 0);
  const Strings& first = pieces[with_kernels.empty() ? 0 : with_kernels[0]].ptxas_options;
  if (std::ranges::all_of(with_kernels, [&](size_t piece) { return pieces[piece].ptxas_options == first; }))
    return part_of(job, pieces, all, first);

  // Register caps and line information can be reconciled, but the options that shape the code must be the same.
  std::set<Strings> shapings;
  std::map<size_t, size_t> caps;
  bool has_line_information = false;
  for (const size_t piece : with_kernels) {
    const plan::PtxasOptions options(
        {job.lead_of(job.module.pieces[piece]).options.floating_point, pieces[piece].ptxas_options});
    shapings.insert(options.shaping);
    if (options.register_cap > 0) caps[piece] = options.register_cap;
    has_line_information |= has(options.others, "--generate-line-info");
  }
  if (shapings.size() > 1) return std::nullopt;

  Strings words = split(join(*shapings.begin(), " "), ' ');
  if (has_line_information) words.emplace_back("--generate-line-info");
  return part_of(job, pieces, all, words, caps);
}

// A given piece may have debug information, which cannot be joined.
std::vector<DriverPart> relocatable_parts(const ModuleJob& job, const std::vector<PieceCode>& pieces) {
  std::vector<DriverPart> parts;
  std::map<Strings, PieceIndices> by_options;
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    if (job.module.pieces[piece].contents.method == plan::Method::Given) {
      parts.push_back(part_of(job, pieces, {piece}, pieces[piece].ptxas_options));
      parts.back().has_debug_code = job.lead_of(job.module.pieces[piece]).has_debug_code();
    } else {
      by_options[pieces[piece].ptxas_options].push_back(piece);
    }
  }

  for (const auto& [options, chosen] : by_options) parts.push_back(part_of(job, pieces, chosen, options));
  std::erase_if(parts, [](const DriverPart& part) { return part.texts.empty(); });
  return parts;
}

}  // namespace

DriverCode code_for_driver(const ModuleJob& job, const std::vector<PieceCode>& pieces) {
  PieceIndices with_kernels;
  bool all_are_optimised = true;
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    const plan::Contents& contents = job.module.pieces[piece].contents;
    all_are_optimised &= contents.method == plan::Method::Optimised;
    if (contents.has_kernels()) with_kernels.push_back(piece);
  }

  const auto is_relocatable = [&pieces](size_t piece) {
    return pieces[piece].report.assembly == Assembly::Relocatable;
  };
  const bool prefers_relocatable = !with_kernels.empty() && std::ranges::all_of(with_kernels, is_relocatable);
  if (all_are_optimised && !prefers_relocatable) {
    if (std::optional<DriverPart> part = whole_program_part(job, pieces, with_kernels))
      return {true, {std::move(*part)}};
  }
  return {false, relocatable_parts(job, pieces)};
}

}  // namespace autordc::codegen
