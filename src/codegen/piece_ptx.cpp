#include "autordc/codegen/piece_ptx.hpp"

#include "autordc/codegen/lto.hpp"
#include "autordc/codegen/piece_shape.hpp"
#include "autordc/codegen/plain_ir.hpp"
#include "autordc/ptx/library_variables.hpp"
#include "autordc/ptx/parameters.hpp"
#include "autordc/ptx/splitter.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc::codegen {
namespace {

// LTO has nothing to add to variables alone, or to one file whose providers all stay outside it.
Sources sources_for_lto(const ModuleJob& job, const plan::Piece& piece, const Sources& sources) {
  Sources chosen = sources;
  std::erase_if(chosen.files, [&piece](const auto& file) { return has(piece.without_lto, file.first); });
  const bool is_idle = piece.code_bytes == 0 || (chosen.files.size() == 1 && !piece.without_lto.empty());
  const auto has_own_ptx = [&job](const auto& file) { return job.units.at(file.first).record.has_value(); };
  if (is_idle && std::ranges::all_of(chosen.files, has_own_ptx)) chosen.files.clear();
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

ptx::Program with_table(const ptx::Program& program, const plan::Contents& contents) {
  std::unordered_map<std::string_view, size_t> origins;
  for (const ptx::Definition& definition : program.definitions) origins[definition.name] = definition.origin;

  const std::map<std::string, uint64_t> slots = contents.slots(&plan::SharedSymbol::name_in_module);
  ptx::Program changed = ptx::read(ptx::with_addresses_from_table(ptx::write(program), slots, contents.table_size));
  for (ptx::Definition& definition : changed.definitions) {
    if (origins.contains(definition.name)) definition.origin = origins.at(definition.name);
  }
  return changed;
}

void cap_registers(const ModuleJob& job, const PtxRequest& request, ptx::Program& program) {
  for (ptx::Definition& definition : program.definitions) {
    if (definition.is_extern()) continue;
    if (job.caps_for_guess.contains(definition.name)) definition.cap_registers(job.caps_for_guess.at(definition.name));
    if (request.register_caps.contains(definition.name))
      definition.lower_register_cap(request.register_caps.at(definition.name));
  }
}

void add_texts(ptx::Program program, const PtxRequest& request, PiecePtx& result) {
  const Blob text(ptx::write(program));
  const std::vector<ptx::Symbol> symbols = ptx::parse(text.bytes());
  result.graph = ptx::call_graph(symbols);
  result.takes_function_addresses = std::ranges::any_of(result.graph.nodes, [](const ptx::CallGraph::Node& node) {
    return node.is_prototype() && !node.callees.empty();
  });
  result.has_hot_indirect_call = ptx::has_hot_indirect_call(symbols, result.calls.indirect);

  if (request.candidate != kBaseline) {
    result.texts = {{text, ptx::constants_of(program)}};
    return;
  }
  for (const ptx::Program& file : ptx::split_by_file(std::move(program), request.scope))
    result.texts.push_back({Blob(ptx::write(file)), ptx::constants_of(file)});
}

PiecePtx make_ptx(const ModuleJob& job, const plan::Piece& piece, const Sources& sources, const PtxRequest& request) {
  PiecePtx result;
  std::vector<ptx::Program> programs;
  const Sources optimised = request.candidate.has_lto ? sources_for_lto(job, piece, sources) : Sources();
  const bool has_lto = !optimised.files.empty();
  if (has_lto) {
    const ToolResult lto = optimise(job, piece, optimised, request.candidate.has_plain_ir);
    result.messages = lto.messages;
    programs.push_back(with_followers_bound(ptx::read(lto.file.bytes()), piece, optimised));
  }

  auto others = sources.files;
  std::erase_if(others, [&optimised](const auto& file) { return has(optimised.files, file); });
  std::vector<ptx::Program> own(others.size());
  for_each_in_parallel(others.size(), [&](size_t index) {
    const auto& [unit, source] = others[index];
    own[index] =
        with_followers_bound(finished_ptx(job.context, job.units.at(unit), source), piece, {{others[index]}, {}});
  });
  std::ranges::move(own, std::back_inserter(programs));

  ptx::Program program = ptx::shape_piece(std::move(programs), request.contents);
  if (has_lto) check_for_unplanned_state(job, piece, program);
  if (request.contents.borrows_variables()) program = with_table(program, request.contents);
  if (has_lto) result.kernels_that_leak_offsets = ptx::kernels_that_leak_offsets(program);
  if (request.candidate.has_direct_calls)
    result.calls = ptx::make_calls_direct(program, request.contents.has_all_targets);
  cap_registers(job, request, program);

  // nvlink writes sm_90 for sm_90a, and ptxas would then refuse that architecture's own instructions.
  program.target = sources.architecture.real_name();

  result.has_undefined_variables = !ptx::undefined_variables(program, request.contents).empty();
  add_texts(std::move(program), request, result);
  return result;
}

}  // namespace

std::optional<Sources> sources_for(const ModuleJob& job, const plan::Piece& piece, const Target& target) {
  Sources sources;
  bool has_owner = piece.owners.empty();
  for (const size_t unit : piece.files) {
    const std::optional<Architecture> source = ir_source_for(job.units.at(unit), target);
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

std::string digest_of_sources(const ModuleJob& job, const plan::Piece& piece, const Sources& sources) {
  Hasher key;
  key.add(job.context.toolkit().identity).add(job.request.nvlink).add(job.lead_of(piece).digest);
  key.add(sources.architecture.text).add(serialize(piece.groups));
  for (const auto& [unit, source] : sources.files) {
    key.add(job.units.at(unit).digest).add(source.text);
    key.add(fmt::format("{}{}", has(piece.owners, unit), has(piece.without_lto, unit)));
  }
  return key.add(std::to_string(piece.needs_open_run())).digest();
}

PiecePtx piece_ptx(const ModuleJob& job, const plan::Piece& piece, const Sources& sources, const PtxRequest& request) {
  // Beyond these, a candidate changes only the assembly.
  const std::string method = fmt::format("{}{}{}{}{}", request.candidate.has_lto, request.candidate.has_direct_calls,
                                         request.candidate == kBaseline, request.scope,
                                         request.candidate.has_plain_ir ? digest_of_plain_ir(job, piece) : "");
  const std::string key =
      digest_of("piece", digest_of_sources(job, piece, sources), serialize(piece.contents), serialize(request.contents),
                method, serialize(job.caps_for_guess), serialize(request.register_caps));

  return remember(job, key, [&] {
    log("{}: making its piece for {}{}", job.lead_of(piece).name, sources.architecture.virtual_name(),
        request.candidate.has_lto ? "" : ", from each file's own PTX");
    return make_ptx(job, piece, sources, request);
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
