#include "autordc/codegen/piece_code.hpp"

#include "autordc/codegen/device_tools.hpp"
#include "autordc/codegen/piece_ptx.hpp"
#include "autordc/plan/ptxas_options.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc::codegen {
namespace {

// Relocatable functions serve all of the module's kernels, so they must keep to the lowest cap.
void add_lowest_cap(const ModuleJob& job, Strings& words) {
  const auto is_relocatable = [](const plan::Piece& piece) {
    return piece.contents.method != plan::Method::Optimised || piece.contents.calls_out;
  };
  if (job.register_caps.empty() || std::ranges::none_of(job.module.pieces, is_relocatable)) return;

  size_t cap =
      std::ranges::min_element(job.register_caps, {}, [](const auto& kernel) { return kernel.second; })->second;
  if (const size_t own = plan::PtxasOptions({.ptxas = words}).register_cap; own > 0) cap = std::min(cap, own);
  std::erase_if(words, [](const std::string& word) { return contains(word, "-maxrregcount="); });
  words.push_back(cat("-maxrregcount=", cap));
}

// A lent function that allows fused multiply-adds must not get its borrower's -fmad=false.
Strings ptxas_options_of(const ModuleJob& job, const plan::Piece& piece) {
  const CodeOptions& options = job.lead_of(piece).options;
  const auto allows_fusing = [&job](size_t unit) {
    return !has(job.members.at(unit).options.floating_point, "-fma=0");
  };
  Strings words = std::ranges::any_of(piece.files, allows_fusing) ? plan::without_fusing_ban(options) : options.ptxas;

  for (const std::string& word : ptxas_options_among(job.request.nvlink)) {
    if (!has(words, word)) words.push_back(word);
  }
  add_lowest_cap(job, words);
  return words;
}

// The key is the PTX itself, so an edit to a provider assembles only the borrowers whose code it changed.
std::string cubin_key(const ModuleJob& job, std::string_view ptx, const Target& target, const Strings& options) {
  return digest_of("cubin", job.context.toolkit().identity, target.architecture().text, options, ptx);
}

// The text is rewritten for the bank only if the cache does not have the result.
Blob assemble_for(const ModuleJob& job, const plan::Piece& piece, const Target& target, Strings options,
                  const TargetCode& code) {
  if (code.assembly == Assembly::Extensible) options.emplace_back("--extensible-whole-program");
  if (code.assembly == Assembly::Relocatable) options.emplace_back("--compile-only");

  const std::string& name = job.lead_of(piece).name;
  if (code.bank_places.empty()) return assemble(job, name, code.ptx.bytes(), target, options);

  const std::string key = digest_of(cubin_key(job, code.ptx.bytes(), target, options), serialize(code.bank_places));
  return remember_tool_result(job, key, name, [&](DeviceTools& tools) {
    ptx::Program program = ptx::read(code.ptx.bytes());
    (code.assembly == Assembly::Extensible ? ptx::address_constants : ptx::declare_constants)(program,
                                                                                              code.bank_places);
    return Blob(tools.assemble(ptx::write(program), target.architecture(), options));
  });
}

// The file's own machine code serves, unless its names, its registers or a variable that is defined nowhere must be
// changed.
std::optional<TargetCode> given_code(const ModuleJob& job, const plan::Piece& piece, const Target& target) {
  const Member& member = job.lead_of(piece);
  const std::optional<Architecture> source = member.source_for(target);
  if (!source) return std::nullopt;

  Strings defined_nowhere;
  for (const plan::SharedSymbol& symbol : piece.contents.symbols) {
    if (symbol.is_defined_nowhere) defined_nowhere.push_back(symbol.name);
  }

  const std::optional<fatbin::Image> ptx = member.image(fatbin::Kind::Ptx, *source);
  const bool is_unchanged = defined_nowhere.empty() && member.own_names.empty() && job.register_caps.empty();
  const bool has_cubin = !target.is_ptx() && is_unchanged && member.image(fatbin::Kind::Cubin, *source);
  if (!member.has_record || !ptx || has_cubin) return TargetCode{};
  return TargetCode{Blob(ptx::with_linkage(member.as_planned(ptx->contents()), defined_nowhere, ptx::Linkage::Extern,
                                           ptx::Linkage::Weak))};
}

void add_given_code(const ModuleJob& job, const plan::Piece& piece, PieceCode& code) {
  for (const Target& target : job.targets) code.targets.push_back(given_code(job, piece, target));
}

void add_ptx(const ModuleJob& job, const plan::Piece& piece, PieceCode& code) {
  // Targets with the same sources share their PTX, so each set of sources is made once.
  std::vector<std::optional<Sources>> by_target;
  std::map<Sources, PiecePtx> made;
  for (const Target& target : job.targets) {
    if (by_target.emplace_back(sources_for(job, piece, target))) made[*by_target.back()];
  }

  for_each_in_parallel(made.size(), [&](size_t index) {
    auto& [sources, ptx] = *std::next(made.begin(), static_cast<ptrdiff_t>(index));
    ptx = piece_ptx(job, piece, sources);
  });

  for (const std::optional<Sources>& sources : by_target) {
    std::optional<TargetCode>& target = code.targets.emplace_back();
    if (!sources) continue;
    code.report = made.at(*sources).report;
    target = {made.at(*sources).text, code.report.assembly, made.at(*sources).constants};
  }
}

}  // namespace

PieceCode start_piece_code(const ModuleJob& job, const plan::Piece& piece) {
  PieceCode code{{}, ptxas_options_of(job, piece), {}};
  (piece.contents.method == plan::Method::Given ? add_given_code : add_ptx)(job, piece, code);
  return code;
}

void assemble_piece(const ModuleJob& job, const plan::Piece& piece, PieceCode& code) {
  for_each_in_parallel(job.targets.size(), [&](size_t target) {
    std::optional<TargetCode>& own = code.targets[target];
    if (own && !own->ptx.bytes().empty() && job.is_assembled[target])
      own->cubin = assemble_for(job, piece, job.targets[target], code.ptxas_options, *own);
  });
}

Blob assemble(const ModuleJob& job, const std::string& subject, std::string_view ptx, const Target& target,
              const Strings& options) {
  return remember_tool_result(job, cubin_key(job, ptx, target, options), subject, [&](DeviceTools& tools) {
    return Blob(tools.assemble(ptx, target.architecture(), options));
  });
}

}  // namespace autordc::codegen
