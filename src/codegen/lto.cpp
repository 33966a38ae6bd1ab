#include "autordc/codegen/lto.hpp"

#include <unordered_map>
#include <unordered_set>

#include "autordc/codegen/plain_ir.hpp"
#include "autordc/support/log.hpp"

namespace autordc::codegen {
namespace {

using plan::SharedSymbol;

// A kernel or a constant that another piece owns may be dropped or folded here, and so may all of a group that is too
// large, but for the variables that other groups can name.
bool must_survive(const plan::Piece& piece, const SharedSymbol& symbol) {
  if (symbol.group && piece.groups.at(*symbol.group).is_too_large) return false;
  if (symbol.is_kernel || !symbol.is_state) return symbol.registered && symbol.holding != plan::Holding::Extern;
  return true;
}

Selection select_symbols(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs) {
  Selection selection;
  std::unordered_set<std::string_view> names;
  for (const SharedSymbol& symbol : piece.contents.symbols) {
    if (!must_survive(piece, symbol)) continue;
    selection.wanted.of(symbol.is_kernel).push_back(symbol.name);
    names.insert(symbol.name);
  }

  // Nothing sets a lender's per-file variable in its own file, so LTO would take it for zero.
  for (const plan::Redirect& redirect : piece.contents.redirects) {
    if (names.insert(redirect.from).second) selection.wanted.variables.push_back(redirect.from);
  }

  for (const auto& [unit, offered] : inputs.files) {
    for (const DeviceSymbol& symbol : job.units.at(unit).code()->symbols) {
      if (symbol.registered && !names.contains(symbol.name))
        selection.unwanted.of(symbol.kind == SymbolKind::Kernel).push_back(symbol.name);
    }
  }
  return selection;
}

// An nvlink without -Xnvvm takes the floating-point options from the IR. One with it takes only -prec-sqrt from there,
// and libnvvm refuses an option that it gets twice.
Strings nvvm_options(const Toolkit& toolkit, const CodeOptions& options) {
  if (!toolkit.lto_takes_options) return {};
  Strings words = options.floating_point;
  std::erase(words, "-prec-sqrt=0");
  append(words, options.optimiser);
  return words;
}

// The file's PTX as it was compiled.
ptx::Program own_ptx(const plan::Unit& member, const Architecture& architecture) {
  const std::optional<fatbin::Image> image = image_of(member, fatbin::Kind::Ptx, architecture);
  if (!image) throw Error("{} has no PTX for {}", member.name, architecture.virtual_name());
  return ptx::read(as_planned(member, image->contents()));
}

// Throws Error if LTO has dropped or resized something that the module needs. A symbol may exist for other
// architectures only, which the files' own PTX shows.
void check_survivors(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs, std::string_view result) {
  std::unordered_map<std::string_view, uint64_t> sizes;
  for (const ptx::Symbol& symbol : ptx::parse(result)) sizes[symbol.name] = symbol.bytes;

  std::unordered_set<std::string_view> doubtful;
  for (const SharedSymbol& symbol : piece.contents.symbols) {
    if (must_survive(piece, symbol) && (!sizes.contains(symbol.name) || !symbol.registered))
      doubtful.insert(symbol.name);
  }
  for (const std::string& target : piece.contents.pointer_targets) {
    if (!sizes.contains(target)) doubtful.insert(target);
  }

  for (const auto& [unit, offered] : inputs.files) {
    const plan::Unit& member = job.units.at(unit);
    const auto is_doubtful = [&doubtful](const DeviceSymbol& symbol) {
      return symbol.is_defined() && doubtful.contains(symbol.name);
    };
    if (std::ranges::none_of(member.code()->symbols, is_doubtful)) continue;

    for (const ptx::Definition& own : own_ptx(member, offered).definitions) {
      if (own.is_extern() || !doubtful.contains(own.name)) continue;
      const uint64_t* size = find_in(sizes, own.name);
      if (size == nullptr || *size != own.bytes) throw Error("LTO dropped or changed {}", demangle(own.name));
    }
  }
}

// Throws Error unless the finished PTX offers other files all that the draft does. An inline function may go.
void check_same_interface(const ptx::Program& draft, const ptx::Program& finished) {
  std::unordered_map<std::string_view, ptx::Linkage> kept;
  for (const ptx::Definition& definition : finished.definitions) kept[definition.name] = definition.linkage;

  for (const ptx::Definition& own : draft.definitions) {
    if (own.is_extern() || own.linkage == ptx::Linkage::Private) continue;
    const ptx::Linkage* linkage = find_in(kept, own.name);
    if (linkage == nullptr && own.kind == ptx::Kind::Function && own.linkage == ptx::Linkage::Weak) continue;
    if (linkage == nullptr || *linkage != own.linkage) throw Error("LTO dropped or changed {}", demangle(own.name));
  }
}

// nvlink refuses the IR for sm_90a in a run for sm_90, though that code may use nothing that only the first has.
Architecture newest_of(const Inputs& inputs) {
  Architecture newest = inputs.architecture;
  for (const auto& [unit, offered] : inputs.files) {
    if (is_older(newest, offered)) newest = offered;
  }
  return newest;
}

// A partial link of this file alone.
Blob ptx_from_own_ir(const Context& context, const plan::Unit& member, const Architecture& architecture) {
  const std::string key = digest_of("finished", context.toolkit().identity, member.digest, architecture.text);
  const auto make = [&] {
    log("{}: finishing its PTX for {}", member.name, architecture.virtual_name());
    DeviceTools tools(context, {}, member.name);
    const NvlinkRun run{
        .architecture = architecture, .files = {tools.add_ir(member, architecture, true)}, .is_partial = true};
    return Blob(tools.optimise(run, nvvm_options(context.toolkit(), member.options)));
  };
  return member.memo->get(key, [&] { return context.cache().remember(key, make); });
}

}  // namespace

ToolResult optimise(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs, bool has_plain_ir) {
  const std::string key = digest_of("LTO", digest_of_inputs(job, piece, inputs, has_plain_ir));
  return remember_tool_result(job, key, job.first_file_of(piece).name, [&](DeviceTools& tools) {
    NvlinkRun run{.architecture = newest_of(inputs), .is_partial = piece.needs_partial_link()};
    if (has_plain_ir) check_plain_ir(job, inputs, run.architecture);
    for (const auto& [unit, offered] : inputs.files) {
      const plan::Unit& member = job.units.at(unit);
      const plan::Unit plain = has_plain_ir ? with_plain_ir(job.context, member) : plan::Unit();
      run.files.push_back(tools.add_ir(has_plain_ir ? plain : member, offered, unit == piece.files[0]));
    }
    if (!run.is_partial) run.selection = select_symbols(job, piece, inputs);

    std::string text = tools.optimise(run, nvvm_options(job.context.toolkit(), job.first_file_of(piece).options));
    check_survivors(job, piece, inputs, text);
    return text;
  });
}

ptx::Program finished_ptx(const Context& context, const plan::Unit& member, const Architecture& architecture) {
  if (!member.record) return ptx::read(ptx_from_own_ir(context, member, architecture).bytes());

  ptx::Program draft = own_ptx(member, architecture);
  const bool has_code = std::ranges::any_of(draft.definitions, &ptx::Definition::is_code);
  if (!member.options.has_draft_ptx || !has_code || !context.toolkit().libnvvm) return draft;

  try {
    const Blob text = ptx_from_own_ir(context, member, architecture);
    ptx::Program finished = ptx::read(as_planned(member, std::string(text.bytes())));
    check_same_interface(draft, finished);
    finished.target = draft.target;
    return finished;
  } catch (const Error& error) {
    log("{}: its draft PTX stays: {}", member.name, error.what());
    return draft;
  }
}

void check_for_unplanned_state(const ModuleJob& job, const plan::Piece& piece, const ptx::Program& program) {
  std::unordered_set<std::string_view> unplanned;
  for (const ptx::Definition& definition : program.definitions) {
    if (!definition.is_code()) unplanned.insert(definition.name);
  }
  for (const SharedSymbol& symbol : piece.contents.symbols) unplanned.erase(symbol.name_in_module);

  for (const size_t unit : piece.files) {
    const plan::Unit& member = job.units.at(unit);
    for (uint32_t index = 0; index < member.code()->symbols.size(); ++index) {
      const DeviceSymbol& symbol = member.code()->symbols[index];
      const bool is_hosts = symbol.kind == SymbolKind::Variable && symbol.registered;
      if ((is_hosts || member.is_library_variable(index)) && unplanned.contains(symbol.name))
        throw Error("LTO made a copy of {} from {}", demangle(symbol.name), member.name);
    }
  }
}

}  // namespace autordc::codegen
