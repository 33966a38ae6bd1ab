#include "autordc/codegen/parts.hpp"

#include "autordc/codegen/piece_shape.hpp"
#include "autordc/plan/ptxas_options.hpp"
#include "autordc/ptx/library_variables.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc::codegen {
namespace {

// The file's own machine code serves, unless its names, its registers or a variable that is defined nowhere must be
// changed.
std::vector<Part> given_parts(const ModuleJob& job, size_t index, const Target& target) {
  const plan::Contents& contents = job.module.pieces[index].contents;
  const plan::Unit& member = job.first_file_of(job.module.pieces[index]);
  const std::optional<Architecture> offered = architecture_for(member, target);
  if (!offered) return {};

  Strings defined_nowhere;
  for (const plan::SharedSymbol& symbol : contents.symbols) {
    if (symbol.is_defined_nowhere) defined_nowhere.push_back(symbol.name);
  }

  const bool keeps_names = defined_nowhere.empty() && member.own_names.empty() && member.weakened.empty();
  const bool keeps_code = job.caps_for_guess.empty() && !contents.borrows_variables() && !contents.numbers_functions;
  const bool has_cubin = !target.is_ptx() && image_of(member, fatbin::Kind::Cubin, *offered);
  if (has_cubin && keeps_names && keeps_code) return {{index}};
  const std::optional<fatbin::Image> ptx = image_of(member, fatbin::Kind::Ptx, *offered);
  if (!member.record || !ptx) return {{index}};

  std::string text = as_planned(member, ptx->contents());
  text = ptx::with_linkage(std::move(text), defined_nowhere, ptx::Linkage::Extern, ptx::Linkage::Weak);
  if (contents.borrows_variables())
    text = ptx::with_addresses_from_table(text, contents.slots(&plan::SharedSymbol::name), contents.table_size);
  if (contents.numbers_functions) {
    ptx::Program program = ptx::read(text);
    ptx::number_as_planned(program, contents);
    text = ptx::write(program);
  }
  return {{.piece = index, .ptx = {.objects = {{Blob(std::move(text))}}}}};
}

// Groups share a part unless their text or its options must differ. The groups that are too large stay by themselves,
// so that the baseline of their neighbours does not assemble them again. One that is tuned to have LTO all the same is
// optimised alone. Two slow groups are assembled side by side, but one that uses the constant bank stays with its
// neighbours, as a second user could force both to be relocatable.
std::vector<std::vector<size_t>> groups_by_part(const plan::Piece& piece, const std::vector<Way>& ways) {
  std::vector<bool> is_wanted(piece.groups.size());
  is_wanted[0] = true;
  for (const plan::SharedSymbol& symbol : piece.contents.symbols) {
    if (symbol.holding != plan::Holding::Extern) is_wanted[symbol.holding_group()] = true;
  }

  std::vector<std::vector<size_t>> parts;
  std::map<std::pair<Candidate, bool>, std::vector<size_t>> by_kind;
  std::set<Candidate> has_slow_group;
  for (size_t group = 0; group < piece.groups.size(); ++group) {
    if (!is_wanted[group]) continue;

    // A cap reaches the functions of relocatable code with pointers, and a baseline's texts could not keep to one.
    Candidate kind = ways[group].candidate;
    kind.is_capped &= kind.is_relocatable && (piece.groups[group].uses_pointers || !kind.has_lto);
    const bool is_past_limit = kind.has_lto && piece.groups[group].is_too_large;
    const bool is_slow = kind.has_lto && !is_past_limit && piece.groups[group].is_slow;
    const bool is_another_slow_one = is_slow && !has_slow_group.insert(kind).second;
    if (is_past_limit || (is_another_slow_one && !piece.groups[group].uses_constants)) {
      parts.push_back({group});
    } else {
      by_kind[{kind, piece.groups[group].is_too_large}].push_back(group);
    }
  }

  for (auto& [kind, groups] : by_kind) parts.push_back(std::move(groups));
  return parts;
}

PtxRequest request_for(const plan::Piece& piece, const std::vector<size_t>& groups, const std::vector<Way>& ways) {
  PtxRequest request{piece.contents, {ways[groups[0]].candidate}};
  for (const size_t group : groups) {
    request.contents.calls_out |= piece.groups[group].calls_out;
    request.way.register_caps.insert(ways[group].register_caps.begin(), ways[group].register_caps.end());
  }
  for (plan::SharedSymbol& symbol : request.contents.symbols) {
    const bool may_be_copied = !symbol.group && !symbol.is_state && !symbol.registered;
    if (!may_be_copied && !std::ranges::binary_search(groups, symbol.holding_group()))
      symbol.holding = plan::Holding::Extern;
  }
  return request;
}

bool reaches_address_taken_code(const ptx::CallGraph& graph, const std::string& kernel) {
  const std::set<std::string_view> address_taken = address_taken_functions(graph);
  const auto start = std::ranges::find(graph.nodes, kernel, &ptx::CallGraph::Node::name);
  if (address_taken.empty() || start == graph.nodes.end()) return false;
  const ptx::CallGraph reached = ptx::reached_from(graph, static_cast<size_t>(start - graph.nodes.begin()));
  return std::ranges::any_of(reached.nodes, [&](const auto& node) { return address_taken.contains(node.name); });
}

// The baseline's link warns of a recursion, as rdc's does, so ptxas need not.
Strings options_for(const ModuleJob& job, const Part& part) {
  Strings options = ptxas_options_of(job, job.module.pieces[part.piece]);
  if (part.assembly == Assembly::Relocatable) {
    options = relocatable_options_of(job, part);
    options.emplace_back("--compile-only");
  } else if (part.assembly == Assembly::Extensible) {
    options.emplace_back("--extensible-whole-program");
    if (!contains(join(options, " "), "-suppress-stack-size-warning"))
      options.emplace_back("--suppress-stack-size-warning");
  }
  return options;
}

std::string with_constants_in_bank(const Object& object, Assembly assembly) {
  ptx::Program program = ptx::read(object.text.bytes());
  if (assembly == Assembly::Extensible) {
    ptx::address_constants(program, object.bank_places);
  } else {
    ptx::declare_constants(program, object.bank_places);
  }
  return ptx::write(program);
}

// LTO leaves out the groups that are too large, so here all but this one count as such. A partial link has them all.
plan::Piece for_lto_of(plan::Piece piece, size_t group) {
  const bool has_all = piece.needs_partial_link();
  for (plan::KernelGroup& other : piece.groups) other.is_too_large = !has_all;
  piece.groups[group].is_too_large = false;
  return piece;
}

Part make_part(const ModuleJob& job, size_t piece, const Inputs& inputs, const PtxRequest& request,
               const std::vector<size_t>& groups = {}) {
  const plan::Piece& planned = job.module.pieces[piece];
  Part part{piece, groups, request.way, request.scope};
  if (request.way.candidate.has_lto && planned.groups[groups[0]].is_too_large) {
    part.ptx = piece_ptx(job, for_lto_of(planned, groups[0]), inputs, request);
  } else {
    part.ptx = piece_ptx(job, planned, inputs, request);
  }

  // Whole-program ptxas would give an undefined variable a private copy, where nvlink refuses it.
  const bool is_complete = request.contents.is_alone && !part.ptx.has_undefined_variables;
  if (!request.way.candidate.is_relocatable)
    part.assembly = is_complete ? Assembly::WholeProgram : Assembly::Extensible;
  return part;
}

void for_groups(size_t piece, const std::vector<size_t>& groups, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    throw PieceError(error.what(), {piece}, groups);
  }
}

}  // namespace

std::vector<Part> make_parts(const ModuleJob& job, size_t piece, const Target& target, const std::vector<Way>& ways) {
  const plan::Piece& planned = job.module.pieces[piece];
  if (planned.contents.method == plan::Method::Given) return given_parts(job, piece, target);

  const std::optional<Inputs> inputs = inputs_for(job, planned, target);
  if (!inputs) return {};
  if (planned.contents.method == plan::Method::Separate)
    return {make_part(job, piece, *inputs, {planned.contents, {kBaseline}})};

  const std::vector<std::vector<size_t>> by_part = groups_by_part(planned, ways);
  std::vector<Part> parts(by_part.size());
  for_each_in_parallel(parts.size(), [&](size_t part) {
    const std::vector<size_t>& groups = by_part[part];
    PtxRequest request = request_for(planned, groups, ways);
    request.contents.is_alone &= by_part.size() == 1;
    if (request.way.candidate == kBaseline && !request.contents.is_alone)
      request.scope = fmt::format("piece{}_{}", piece, groups[0]);
    for_groups(piece, groups, [&] { parts[part] = make_part(job, piece, *inputs, request, groups); });
  });
  return parts;
}

// A lent function that allows fused multiply-adds must not get its borrower's -fmad=false.
Strings ptxas_options_of(const ModuleJob& job, const plan::Piece& piece) {
  const CodeOptions& options = job.first_file_of(piece).options;
  const auto allows_fusing = [&job](size_t unit) { return !has(job.units.at(unit).options.floating_point, "-fma=0"); };
  Strings words = std::ranges::any_of(piece.files, allows_fusing) ? plan::without_fusing_ban(options) : options.ptxas;

  for (const std::string& word : ptxas_options_among(job.request.nvlink)) {
    if (!has(words, word)) words.push_back(word);
  }
  return words;
}

// The job's own caps may be for kernels of any piece, and a relocatable function can serve them all.
Strings relocatable_options_of(const ModuleJob& job, const Part& part) {
  std::set<size_t> caps;
  for (const auto& [kernel, cap] : job.caps_for_guess) caps.insert(cap);
  for (const auto& [kernel, cap] : part.way.register_caps) {
    if (reaches_address_taken_code(part.ptx.graph, kernel)) caps.insert(cap);
  }
  Strings own = ptxas_options_of(job, job.module.pieces[part.piece]);
  if (caps.empty() || !plan::lowers_register_cap(own, *caps.begin())) return own;

  Strings options;
  for (size_t word = 0; word < own.size(); ++word) {
    if (!contains(own[word], "-maxrregcount")) options.push_back(own[word]);
    if (own[word].ends_with("-maxrregcount")) ++word;  // The value is a word of its own.
  }
  options.push_back(fmt::format("-maxrregcount={}", *caps.begin()));
  return options;
}

std::set<std::string_view> address_taken_functions(const ptx::CallGraph& graph) {
  std::set<std::string_view> names;
  for (const ptx::CallGraph::Node& node : graph.nodes) {
    if (!node.is_prototype()) continue;
    for (const size_t target : node.callees) names.insert(graph.nodes[target].name);
  }
  return names;
}

void assemble_part(const ModuleJob& job, const Target& target, Part& part) {
  const Strings options = options_for(job, part);
  const std::string& subject = job.first_file_of(job.module.pieces[part.piece]).name;
  for_each_in_parallel(part.ptx.objects.size(), [&](size_t index) {
    Object& object = part.ptx.objects[index];
    const auto work = [&] { object.cubin = assemble(job, subject, object, part.assembly, target, options); };
    for_groups(part.piece, part.groups, work);
  });
}

std::string messages_of(const Part& part) {
  std::string messages;
  for (const Object& object : part.ptx.objects) messages += object.cubin.messages;
  return messages;
}

// The key is the PTX itself, so an edit to a provider assembles only the borrowers whose code it changed. The text is
// rewritten for the bank only if the cache does not have the result.
ToolResult assemble(const ModuleJob& job, const std::string& subject, const Object& object, Assembly assembly,
                    const Target& target, const Strings& options) {
  const std::string key = digest_of("machine code", job.context.toolkit().identity, target.architecture().text, options,
                                    object.text.bytes(), serialize(object.bank_places));
  return remember_tool_result(job, key, subject, [&](DeviceTools& tools) {
    if (object.bank_places.empty()) return tools.assemble(object.text.bytes(), target.architecture(), options);
    return tools.assemble(with_constants_in_bank(object, assembly), target.architecture(), options);
  });
}

}  // namespace autordc::codegen
