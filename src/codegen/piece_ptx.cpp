#include "autordc/codegen/piece_ptx.hpp"

#include "autordc/codegen/lto.hpp"
#include "autordc/codegen/ptx/piece.hpp"
#include "autordc/plan/assembly.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"

namespace autordc::codegen {
namespace {

using plan::Method;

// Whole-program ptxas would give an undefined variable a private copy, where nvlink refuses it.
// A relocatable function has one count of registers for all kernels, so it cannot serve one that has a cap.
Assembly choose_assembly(const ModuleJob& job, const plan::Contents& contents, const ptx::ShapedPiece& shaped,
                         std::string_view text) {
  if (contents.method != Method::Optimised || contents.calls_out) return Assembly::Relocatable;

  // nvlink gives relocatable code's dynamic shared memory no more than this alignment.
  constexpr uint32_t kLinkedAlignment = 16;
  const auto needs_more = [](const plan::DynamicArray& array) { return array.alignment > kLinkedAlignment; };
  if (!shaped.calls.indirect.empty() && job.register_caps.empty() &&
      std::ranges::none_of(contents.dynamic_arrays, needs_more) && plan::prefers_relocatable_assembly(ptx::parse(text)))
    return Assembly::Relocatable;

  const bool is_whole = contents.is_alone && ptx::undefined_variables(shaped.program, contents).empty();
  return is_whole ? Assembly::WholeProgram : Assembly::Extensible;
}

// LTO has nothing to add to variables alone, or to one file whose providers all stay outside it.
Sources sources_for_lto(const ModuleJob& job, const plan::Piece& piece, const Sources& sources) {
  Sources chosen = sources;
  std::erase_if(chosen.files, [&piece](const auto& file) { return has(piece.without_lto, file.first); });
  const bool is_idle = piece.code_bytes == 0 || (chosen.files.size() == 1 && !piece.without_lto.empty());
  const auto has_own_ptx = [&job](const auto& file) { return job.members.at(file.first).has_record; };
  if (piece.contents.method != Method::Optimised || (is_idle && std::ranges::all_of(chosen.files, has_own_ptx)))
    chosen.files.clear();
  return chosen;
}

// Makes the uses of each lender's follower refer to its stand-in, the owner's own variable (see
// plan/header_variables.hpp). `files` are those that `part` was made from. Only the part with the piece's first file
// keeps a definition.
ptx::Program with_followers_bound(ptx::Program part, const plan::Piece& piece, const Sources& files) {
  const bool has_first =
      std::ranges::any_of(files.files, [&piece](const auto& file) { return file.first == piece.files[0]; });
  for (const plan::Follower& follower : piece.contents.followers) {
    const auto own = std::ranges::find(part.definitions, follower.stand_in, &ptx::Definition::name);
    const bool has_own = own != part.definitions.end();
    if (has_own && !has_first) own->make_extern();
    if (has_own && own->linkage == ptx::Linkage::Private) own->linkage = ptx::Linkage::Visible;

    const auto lenders_copy = std::ranges::find(part.definitions, follower.name, &ptx::Definition::name);
    if (lenders_copy == part.definitions.end() || lenders_copy == own) continue;
    lenders_copy->make_extern();
    if (has_own) part.definitions.erase(lenders_copy);
    part.rename({{follower.name, follower.stand_in}});
  }
  return part;
}

void cap_registers(const ModuleJob& job, ptx::Program& program) {
  for (ptx::Definition& definition : program.definitions) {
    const auto cap = job.register_caps.find(definition.name);
    if (cap != job.register_caps.end() && !definition.is_extern()) definition.cap_registers(cap->second);
  }
}

PiecePtx make_ptx(const ModuleJob& job, const plan::Piece& piece, const Sources& sources, DeviceTools& tools) {
  std::vector<ptx::Program> parts;
  const Sources optimised = sources_for_lto(job, piece, sources);
  if (!optimised.files.empty())
    parts.push_back(with_followers_bound(optimise(job, piece, optimised, tools), piece, optimised));

  for (const auto& file : sources.files) {
    if (has(optimised.files, file)) continue;
    parts.push_back(
        with_followers_bound(finished_ptx(job.context, job.members.at(file.first), file.second), piece, {{file}, {}}));
  }

  ptx::ShapedPiece shaped = ptx::shape_piece(std::move(parts), piece.contents);
  cap_registers(job, shaped.program);
  if (!optimised.files.empty()) check_for_unplanned_state(job, piece, shaped.program);

  // nvlink writes sm_90 for sm_90a, and ptxas would then refuse that architecture's own instructions.
  shaped.program.target = sources.architecture.real_name();

  const Blob text(ptx::write(shaped.program));
  return {text,
          {choose_assembly(job, piece.contents, shaped, text.bytes()), shaped.calls},
          ptx::constants_of(shaped.program)};
}

}  // namespace

std::optional<Sources> sources_for(const ModuleJob& job, const plan::Piece& piece, const Target& target) {
  Sources sources;
  bool has_owner = piece.owners.empty();
  for (const size_t unit : piece.files) {
    const std::optional<Architecture> source = job.members.at(unit).ir_source_for(target);
    if (!source) continue;

    sources.files.emplace_back(unit, *source);
    has_owner |= has(piece.owners, unit);

    // Code for sm_90a can serve sm_90, as long as it uses nothing that only the first has.
    const bool loses_suffix = source->is_specific() && !target.architecture().is_specific();
    const Architecture usable = loses_suffix ? source->plain() : *source;
    if (is_older(sources.architecture, usable)) sources.architecture = usable;
  }

  return has_owner && !sources.files.empty() ? std::optional(sources) : std::nullopt;
}

PiecePtx piece_ptx(const ModuleJob& job, const plan::Piece& piece, const Sources& sources) {
  Hasher key;
  key.add("piece").add(job.context.toolkit().identity).add(serialize(piece.contents)).add(sources.architecture.text);
  key.add(job.request.nvlink).add(job.lead_of(piece).digest).add(job.digest_of_caps());
  for (const auto& [unit, source] : sources.files) {
    key.add(job.members.at(unit).digest).add(source.text);
    key.add(cat(has(piece.owners, unit), has(piece.without_lto, unit)));
  }

  return remember_tool_result(job, key.digest(), job.lead_of(piece).name, [&](DeviceTools& tools) {
    log(job.lead_of(piece).name, ": making its piece for ", sources.architecture.virtual_name());
    return make_ptx(job, piece, sources, tools);
  });
}

std::string ptx_of_ir(const Context& context, std::string_view fatbin) {
  const fatbin::Image image = fatbin::images(fatbin).back();
  return context.cache().remember(digest_of("PTX of IR", context.toolkit().identity, image.entry), [&] {
    const LinkRequest none;
    DeviceTools tools(context, none, "its IR");
    const std::string file = tools.add_file(fatbin::of_one_image(image, image.options), ".fatbin", "its IR");
    return tools.optimise({.architecture = image.architecture, .files = {file}, .is_open = true});
  });
}

}  // namespace autordc::codegen
