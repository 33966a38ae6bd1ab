#include "autordc/codegen/piece_ptx.hpp"

#include "autordc/codegen/lto.hpp"
#include "autordc/codegen/piece_shape.hpp"
#include "autordc/codegen/plain_ir.hpp"
#include "autordc/ptx/library_variables.hpp"
#include "autordc/ptx/parameters.hpp"
#include "autordc/ptx/splitter.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc::codegen {
namespace {

// LTO has nothing to add to variables alone, or to one file whose providers all stay outside it.
Inputs inputs_for_lto(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs) {
  Inputs chosen = inputs;
  std::erase_if(chosen.files, [&piece](const auto& file) { return has(piece.without_lto, file.first); });
  const bool is_idle = piece.code_bytes == 0 || (chosen.files.size() == 1 && !piece.without_lto.empty());
  const auto has_own_ptx = [&job](const auto& file) { return job.units.at(file.first).record.has_value(); };
  if (is_idle && std::ranges::all_of(chosen.files, has_own_ptx)) chosen.files.clear();
  return chosen;
}

// Makes the uses of each lender's per-file variable refer to the owner's own (see plan/header_variables.hpp). Only the
// text that `has_first` file of the piece keeps a definition.
ptx::Program redirected(ptx::Program text, const plan::Piece& piece, bool has_first) {
  for (const plan::Redirect& redirect : piece.contents.redirects) {
    const auto own = std::ranges::find(text.definitions, redirect.to, &ptx::Definition::name);
    const bool has_own = own != text.definitions.end();
    if (has_own && !has_first) own->make_extern();
    if (has_own && own->linkage == ptx::Linkage::Private) own->linkage = ptx::Linkage::Visible;

    const auto lenders_copy = std::ranges::find(text.definitions, redirect.from, &ptx::Definition::name);
    if (lenders_copy == text.definitions.end() || lenders_copy == own) continue;
    lenders_copy->make_extern();
    if (has_own) text.definitions.erase(lenders_copy);
    text.rename({{redirect.from, redirect.to}});
  }
  return text;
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
    if (const size_t* cap = find_in(job.caps_for_guess, definition.name)) definition.cap_registers(*cap);
    if (const size_t* cap = find_in(request.way.register_caps, definition.name)) definition.lower_register_cap(*cap);
  }
}

void add_texts(ptx::Program program, const PtxRequest& request, PiecePtx& result) {
  const Blob text(ptx::write(program));
  const std::vector<ptx::Symbol> symbols = ptx::parse(text.bytes());
  result.graph = ptx::call_graph(symbols);
  result.has_hot_indirect_call = ptx::has_hot_indirect_call(symbols, result.calls.indirect);

  if (request.way.candidate != kBaseline) {
    result.objects = {{text, ptx::constants_of(program)}};
    return;
  }
  for (const ptx::Program& file : ptx::split_by_file(std::move(program), request.scope))
    result.objects.push_back({Blob(ptx::write(file)), ptx::constants_of(file)});
}

PiecePtx make_ptx(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs, const PtxRequest& request) {
  PiecePtx result;
  std::vector<ptx::Program> programs;
  const Inputs optimised = request.way.candidate.has_lto ? inputs_for_lto(job, piece, inputs) : Inputs();
  const bool has_lto = !optimised.files.empty();
  if (has_lto) {
    const ToolResult lto = optimise(job, piece, optimised, request.way.candidate.has_plain_ir);
    result.messages = lto.messages;
    programs.push_back(redirected(ptx::read(lto.file.bytes()), piece, optimised.files[0].first == piece.files[0]));
  }

  auto others = inputs.files;
  std::erase_if(others, [&optimised](const auto& file) { return has(optimised.files, file); });
  const size_t start = programs.size();
  programs.resize(start + others.size());
  for_each_in_parallel(others.size(), [&](size_t index) {
    const auto& [unit, architecture] = others[index];
    ptx::Program own = finished_ptx(job.context, job.units.at(unit), architecture);
    programs[start + index] = redirected(std::move(own), piece, unit == piece.files[0]);
  });

  ptx::Program program = ptx::shape_piece(std::move(programs), request.contents);
  if (has_lto) check_for_unplanned_state(job, piece, program);
  if (request.contents.borrows_variables()) program = with_table(program, request.contents);
  if (has_lto) result.kernels_that_leak_offsets = ptx::kernels_that_leak_offsets(program);
  if (request.way.candidate.has_direct_calls)
    result.calls = ptx::make_calls_direct(program, request.contents.has_all_targets);
  cap_registers(job, request, program);

  // nvlink writes sm_90 for sm_90a, and ptxas would then refuse that architecture's own instructions.
  program.target = inputs.architecture.real_name();

  result.has_undefined_variables = !ptx::undefined_variables(program, request.contents).empty();
  add_texts(std::move(program), request, result);
  return result;
}

}  // namespace

std::optional<Inputs> inputs_for(const ModuleJob& job, const plan::Piece& piece, const Target& target) {
  Inputs inputs;
  bool has_owner = piece.owners.empty();
  for (const size_t unit : piece.files) {
    const std::optional<Architecture> offered = ir_architecture_for(job.units.at(unit), target);
    if (!offered) continue;

    inputs.files.emplace_back(unit, *offered);
    has_owner |= has(piece.owners, unit);

    // Code for sm_90a can serve sm_90, as long as it uses nothing that only the first has.
    const bool loses_suffix = offered->is_specific() && !target.architecture().is_specific();
    const Architecture usable = loses_suffix ? offered->plain() : *offered;
    if (is_older(inputs.architecture, usable)) inputs.architecture = usable;
  }

  if (!has_owner || inputs.files.empty()) return std::nullopt;
  return inputs;
}

std::string digest_of_inputs(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs, bool has_plain_ir) {
  Hasher key;
  key.add(key_of(job.context.toolkit().identity, job.request.nvlink, job.first_file_of(piece).digest));
  key.add(key_of(inputs.architecture.text, piece.contents, piece.groups, piece.needs_partial_link()));
  for (const auto& [unit, offered] : inputs.files)
    key.add(key_of(job.units.at(unit).digest, offered.text, has(piece.owners, unit), has(piece.without_lto, unit)));
  if (has_plain_ir) key.add(digest_of_plain_ir(job, piece));
  return key.digest();
}

PiecePtx piece_ptx(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs, const PtxRequest& request) {
  // Beyond these, a candidate changes only the assembly.
  const Candidate& candidate = request.way.candidate;
  const std::string method = key_of(candidate.has_lto, candidate.has_direct_calls, candidate == kBaseline);
  const std::string key = key_of("piece", digest_of_inputs(job, piece, inputs, candidate.has_plain_ir), method,
                                 request.contents, request.scope, request.way.register_caps, job.caps_for_guess);

  return remember(job, key, [&] {
    const std::string_view how = candidate.has_lto ? "" : ", from each file's own PTX";
    log("{}: making its piece for {}{}", job.first_file_of(piece).name, inputs.architecture.virtual_name(), how);
    return make_ptx(job, piece, inputs, request);
  });
}

std::string ptx_of_ir(const Context& context, std::string_view fatbin) {
  const fatbin::Image image = fatbin::images(fatbin).back();
  return context.cache().remember(digest_of("PTX of IR", context.toolkit().identity, image.entry), [&] {
    DeviceTools tools(context, {}, "its IR");
    const std::string file = tools.add_file(fatbin::of_one_image(image, image.options), ".fatbin", "its IR");
    return tools.optimise({.architecture = image.architecture, .files = {file}, .is_partial = true});
  });
}

}  // namespace autordc::codegen
