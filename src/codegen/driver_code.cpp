#include "autordc/codegen/driver_code.hpp"

#include <numeric>
#include <ranges>

#include "autordc/codegen/ptx/linker.hpp"
#include "autordc/plan/ptxas_options.hpp"

namespace autordc::codegen {
namespace {

using PieceIndices = std::vector<size_t>;
using PartsByTarget = std::vector<std::vector<Part>>;

// The chosen pieces' PTX as one text, without their baselines. `caps` has the register cap of each piece that has one.
// A text has only one set of options, so the caps are written onto the kernels.
Blob joined_text(const std::vector<Part>& parts, const PieceIndices& chosen, const std::map<size_t, size_t>& caps) {
  std::vector<const Part*> present;
  for (const Part& part : parts) {
    if (std::ranges::binary_search(chosen, part.piece) && part.candidate != kBaseline) present.push_back(&part);
  }
  if (present.empty()) return {};
  if (present.size() == 1 && caps.empty()) return present[0]->objects[0].ptx.text;

  std::vector<ptx::Program> programs;
  for (const Part* part : present) {
    ptx::Program& program = programs.emplace_back(ptx::read(part->objects[0].ptx.text.bytes()));
    for (ptx::Definition& definition : program.definitions) {
      if (caps.contains(part->piece) && definition.kind == ptx::Kind::Kernel && !definition.is_extern())
        definition.cap_registers(caps.at(part->piece));
    }
  }

  const Strings roots = ptx::visible_names(programs);
  return Blob(ptx::write(ptx::link(std::move(programs), roots)));
}

DriverPart part_of(const ModuleJob& job, const PartsByTarget& parts, const PieceIndices& chosen, Strings ptxas_options,
                   const std::map<size_t, size_t>& caps = {}) {
  DriverPart part{{}, std::move(ptxas_options)};
  for (size_t target = 0; target < job.targets.size(); ++target) {
    const Blob text = joined_text(parts[target], chosen, caps);
    if (!text.bytes().empty()) part.texts.emplace_back(job.targets[target], text);
  }
  return part;
}

// Nothing if the pieces' options differ in more than can be said in the text.
std::optional<DriverPart> whole_program_part(const ModuleJob& job, const PartsByTarget& parts,
                                             const PieceIndices& with_kernels) {
  PieceIndices all(job.module.pieces.size());
  std::iota(all.begin(), all.end(), 0);
  const auto options_of = [&job](size_t piece) { return ptxas_options_of(job, job.module.pieces[piece]); };
  const Strings first = options_of(with_kernels.empty() ? 0 : with_kernels[0]);
  if (std::ranges::all_of(with_kernels, [&](size_t piece) { return options_of(piece) == first; }))
    return part_of(job, parts, all, first);

  // Register caps and line information can be reconciled, but the options that shape the code must be the same.
  std::set<Strings> shapings;
  std::map<size_t, size_t> caps;
  bool has_line_information = false;
  for (const size_t piece : with_kernels) {
    const plan::PtxasOptions options({job.lead_of(job.module.pieces[piece]).options.floating_point, options_of(piece)});
    shapings.insert(options.shaping);
    if (options.register_cap > 0) caps[piece] = options.register_cap;
    has_line_information |= has(options.others, "--generate-line-info");
  }
  if (shapings.size() > 1) return std::nullopt;

  Strings words = split(join(*shapings.begin(), " "), ' ');
  if (has_line_information) words.emplace_back("--generate-line-info");
  return part_of(job, parts, all, words, caps);
}

// For each piece, with the lowest cap that its functions need on any target.
std::vector<Strings> relocatable_options(const ModuleJob& job, const PartsByTarget& parts) {
  std::vector<Strings> options;
  for (const plan::Piece& piece : job.module.pieces) options.push_back(ptxas_options_of(job, piece));
  for (const std::vector<Part>& of_target : parts) {
    for (const Part& part : of_target)
      options[part.piece] = with_register_cap(options[part.piece], cap_for_functions(job, part));
  }
  return options;
}

// A baseline's texts stay apart, as they were measured, and a given piece may have debug information that cannot be
// joined. The first part of the result has the piece's first such text on each target, and so on.
std::vector<DriverPart> baseline_parts(const ModuleJob& job, const PartsByTarget& parts, size_t piece,
                                       const Strings& options) {
  const plan::Piece& planned = job.module.pieces[piece];
  const bool has_debug_code = planned.contents.method == plan::Method::Given && job.lead_of(planned).has_debug_code();

  std::vector<DriverPart> for_driver;
  for (size_t target = 0; target < parts.size(); ++target) {
    size_t count = 0;
    for (const Part& part : std::ranges::equal_range(parts[target], piece, {}, &Part::piece)) {
      if (part.candidate != kBaseline) continue;
      for (const Object& object : part.objects) {
        if (count == for_driver.size()) for_driver.push_back({{}, options, has_debug_code});
        for_driver[count++].texts.emplace_back(job.targets[target], object.ptx.text);
      }
    }
  }
  return for_driver;
}

// The driver takes the newest text that each part has. Where targets have different candidates, it must not mix an
// older target's text with a newer one's, so the part gets an empty text for the newer.
void add_empty_texts(const ModuleJob& job, const PartsByTarget& parts, DriverPart& part) {
  const auto [known_target, known_text] = part.texts[0];
  for (size_t target = 0; target < parts.size(); ++target) {
    const Target& wanted = job.targets[target];
    const bool is_newer = is_older(known_target.architecture(), wanted.architecture());
    if (!is_newer || parts[target].empty() || has(std::views::keys(part.texts), wanted)) continue;

    const auto with_text = std::ranges::find_if(parts[target], [](const Part& any) { return !any.objects.empty(); });
    if (with_text == parts[target].end()) continue;
    const std::string version = ptx::read(with_text->objects[0].ptx.text.bytes()).version;
    part.texts.emplace_back(wanted, Blob(ptx::write({version, wanted.architecture().real_name(), {}, {}, {}, {}})));
  }
}

std::vector<DriverPart> relocatable_parts(const ModuleJob& job, const PartsByTarget& parts) {
  const std::vector<Strings> options = relocatable_options(job, parts);
  std::vector<DriverPart> for_driver;
  std::map<Strings, PieceIndices> by_options;
  for (size_t piece = 0; piece < options.size(); ++piece) {
    append(for_driver, baseline_parts(job, parts, piece, options[piece]));
    by_options[options[piece]].push_back(piece);
  }

  for (const auto& [common, chosen] : by_options) for_driver.push_back(part_of(job, parts, chosen, common));
  std::erase_if(for_driver, [](const DriverPart& part) { return part.texts.empty(); });
  for (DriverPart& part : for_driver) add_empty_texts(job, parts, part);
  return for_driver;
}

}  // namespace

DriverCode code_for_driver(const ModuleJob& job, const PartsByTarget& parts) {
  PieceIndices with_kernels;
  bool needs_relocatable = false;
  for (size_t piece = 0; piece < job.module.pieces.size(); ++piece) {
    const plan::Contents& contents = job.module.pieces[piece].contents;
    needs_relocatable |= contents.method != plan::Method::Optimised;
    if (contents.has_kernels()) with_kernels.push_back(piece);
  }
  for (const std::vector<Part>& of_target : parts)
    needs_relocatable |= std::ranges::any_of(of_target, [](const Part& part) { return part.candidate.is_relocatable; });

  if (!needs_relocatable) {
    if (std::optional<DriverPart> part = whole_program_part(job, parts, with_kernels))
      return {true, {std::move(*part)}};
  }
  return {false, relocatable_parts(job, parts)};
}

}  // namespace autordc::codegen
