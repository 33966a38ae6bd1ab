#include "autordc/codegen/target_code.hpp"

#include <numeric>

#include "autordc/codegen/constant_bank.hpp"
#include "autordc/ptx/library_variables.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/toolkit/resource_usage.hpp"

namespace autordc::codegen {
namespace {

template <class Test>
bool any_given_file(const ModuleJob& job, const Test& test) {
  return std::ranges::any_of(job.module.pieces, [&](const plan::Piece& piece) {
    return piece.contents.method == plan::Method::Given && std::invoke(test, job.first_file_of(piece));
  });
}

// The largest start first, so that none is left to run alone at the end.
void for_each_piece(const ModuleJob& job, const std::function<void(size_t)>& work) {
  const std::vector<plan::Piece>& pieces = job.module.pieces;
  std::vector<size_t> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&pieces](size_t piece) { return pieces[piece].code_bytes; });

  std::vector<std::optional<PieceError>> errors(pieces.size());
  for_each_in_parallel(order.size(), [&](size_t turn) {
    try {
      work(order[turn]);
    } catch (const PieceError& error) {
      errors[order[turn]] = error;
    } catch (const Error& error) {
      errors[order[turn]] = PieceError(error.what(), {}, {});
    }
  });

  std::vector<size_t> failed;
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    if (errors[piece]) failed.push_back(piece);
  }
  if (!failed.empty()) throw PieceError(errors[failed[0]]->what(), failed, errors[failed[0]]->groups);
}

// Given code brings all its kernels and variables, also where it only lends. All stay if some file's are not known.
Selection select_symbols(const ModuleJob& job, const ConstantBank& bank) {
  if (any_given_file(job, &plan::Unit::is_unread)) return {};

  Selection selection{.wanted = {.variables = bank.names}};
  if (!job.module.borrowed.empty()) selection.wanted.variables.emplace_back(ptx::kAddressTable);
  for (const plan::Piece& piece : job.module.pieces) {
    for (const plan::SharedSymbol& symbol : piece.contents.symbols)
      selection.wanted.of(symbol.is_kernel).push_back(symbol.name_in_module);

    // A dropped kernel that stayed would fail the link.
    if (!piece.contents.dropped_kernels.empty()) selection.most_kernel_patterns = SIZE_MAX;
    if (piece.contents.method != plan::Method::Given) continue;

    append(selection.unwanted.kernels, piece.contents.dropped_kernels);
    for (const DeviceSymbol& symbol : job.first_file_of(piece).code()->symbols) {
      if (symbol.registered && piece.owners.empty())
        selection.unwanted.of(symbol.kind == SymbolKind::Kernel).push_back(symbol.name);
    }
  }
  return selection;
}

// Given bare fatbins of IR, nvlink drops the functions that only machine code calls. It keeps those of an object.
Strings add_files(const plan::Unit& file, const Part& part, DeviceTools& tools) {
  Strings files;
  for (const Object& object : part.ptx.objects)
    files.push_back(tools.add_file(object.cubin.file.bytes(), ".cubin", file.name));
  if (!files.empty()) return files;

  if (has_only_ir(file)) return {tools.add_file(file.object_bytes, ".o", file.name)};
  for (const std::string_view bytes : file.fatbins) files.push_back(tools.add_file(bytes, ".fatbin", file.name));
  return files;
}

ToolResult link_parts(const ModuleJob& job, const Target& target, const std::vector<Part>& parts,
                      const ConstantBank& bank) {
  // A whole program is alone in its module, and needs no nvlink.
  if (!parts.empty() && parts[0].assembly == Assembly::WholeProgram) return {parts[0].ptx.objects[0].cubin.file};

  NvlinkRun run{target.architecture(), {}, select_symbols(job, bank)};
  const bool has_ir = any_given_file(job, has_only_ir);
  DeviceTools tools(job.context, job.request, job.name());
  if (!bank.cubin.bytes().empty()) run.files.push_back(tools.add_file(bank.cubin.bytes(), ".cubin", job.name()));
  for (size_t part = 0; part < parts.size(); ++part) {
    const plan::Unit& file = job.first_file_of(job.module.pieces[parts[part].piece]);
    if (has_ir && file.build == plan::Build::DeviceRuntime) continue;
    const Strings files = add_files(file, parts[part], tools);
    run.files.insert(part == bank.first_part ? run.files.begin() : run.files.end(), files.begin(), files.end());
  }

  // A link with IR expects libcudadevrt as its last input, and drops it again if nothing uses it.
  if (has_ir && job.device_runtime) run.files.push_back(fmt::format(R"("{}")", job.device_runtime->native()));

  const Blob cubin(tools.link(run, any_given_file(job, has_debug_code), has_ir));
  const Blob& first = bank.first_part ? parts[*bank.first_part].ptx.objects[0].cubin.file : bank.cubin;
  if (!first.bytes().empty()) check_constant_offsets(first.bytes(), cubin.bytes());
  return {cubin, tools.messages()};
}

// None if ptxas has inlined the function.
Frame frame_of(const Frames& frames, const Part& part, const std::string& kernel, const std::string& function) {
  const std::string in_scope = part.scope ? name_in_scope(*part.scope, function) : std::string(function);
  for (const Frames::key_type& key : {Frames::key_type(kernel, function), {"", function}, {"", in_scope}}) {
    if (const Frame* frame = find_in(frames, key)) return *frame;
  }
  return {};
}

// The cubin has no frames of a whole program's functions, and no spills at all. They come from ptxas's messages.
void add_stack_and_spills(const cubin::Kernel& kernel, const Part& part, size_t start, const Frames& frames,
                          Usage& usage) {
  ptx::CallGraph graph = ptx::reached_from(part.ptx.graph, start);
  std::vector<uint64_t> frame_bytes;
  usage.spill_bytes = 0;
  for (ptx::CallGraph::Node& node : graph.nodes) {
    const Frame frame = frame_of(frames, part, kernel.name, node.name);
    frame_bytes.push_back(frame.bytes);
    *usage.spill_bytes += frame.spill_bytes;
    node.is_extern &= !is_driver_function(node.name);
  }

  usage.stack = ptx::stack_use(graph, frame_bytes, kernel.has_unknown_stack);
  if (usage.stack.is_bounded) usage.stack.bytes = std::max(usage.stack.bytes, kernel.stack_bytes);
}

}  // namespace

TargetCode start_target_code(const ModuleJob& job, const Target& target, const Ways& ways) {
  std::vector<std::vector<Part>> by_piece(ways.size());
  for_each_piece(job, [&](size_t piece) { by_piece[piece] = make_parts(job, piece, target, ways[piece]); });

  TargetCode code;
  for (std::vector<Part>& parts : by_piece) std::ranges::move(parts, std::back_inserter(code.parts));
  return code;
}

bool loses_shared_memory(const ModuleJob& job, const Part& part) {
  return part.assembly == Assembly::Extensible && any_given_file(job, has_debug_code) &&
         contains(part.ptx.objects[0].text.bytes(), ".shared");
}

void assemble_and_link(const ModuleJob& job, const Target& target, TargetCode& code) {
  const ConstantBank bank = lay_out_constants(job, target, code.parts);
  for_each_piece(job, [&](size_t piece) {
    const auto parts = std::ranges::equal_range(code.parts, piece, {}, &Part::piece);
    for_each_in_parallel(parts.size(),
                         [&](size_t part) { assemble_part(job, target, parts[static_cast<ptrdiff_t>(part)]); });
    job.on_piece_assembled(piece);
  });

  code.cubin = link_parts(job, target, code.parts, bank);
  code.kernels = cubin::kernels(code.cubin.file.bytes());
}

std::map<std::string, Usage> measure(const ModuleJob& job, const TargetCode& code, const Part& part) {
  const std::string messages = messages_of(part);
  const Frames frames = read_frames(messages, part.assembly == Assembly::Relocatable);
  std::map<std::string_view, size_t> nodes;
  for (size_t node = 0; node < part.ptx.graph.nodes.size(); ++node) nodes[part.ptx.graph.nodes[node].name] = node;

  std::map<std::string, Usage> usages;
  for (const plan::SharedSymbol& symbol : job.module.pieces[part.piece].contents.symbols) {
    const cubin::Kernel* kernel = cubin::find_kernel(code.kernels, symbol.name_in_module);
    const bool is_in_part = part.groups.empty() || std::ranges::binary_search(part.groups, symbol.holding_group());
    if (kernel == nullptr || !symbol.is_kept_kernel() || !is_in_part) continue;

    Usage& usage = usages[kernel->name];
    usage = {kernel->registers, kernel->launch_bound, {kernel->stack_bytes, !kernel->has_unknown_stack}};
    usage.shared_bytes = kernel->shared_bytes;
    if (part.groups.empty() || !nodes.contains(kernel->name)) continue;

    usage.uses_pointers = job.module.pieces[part.piece].groups[symbol.holding_group()].uses_pointers;
    add_stack_and_spills(*kernel, part, nodes.at(kernel->name), frames, usage);
  }
  return usages;
}

}  // namespace autordc::codegen
