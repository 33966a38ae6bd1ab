#include "autordc/codegen/lto.hpp"

#include <unordered_map>
#include <unordered_set>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/name_patterns.hpp"
#include "autordc/codegen/plain_ir.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"

namespace autordc::codegen {
namespace {

using plan::Holding;
using plan::SharedSymbol;

// A kernel or a constant that another piece owns may be dropped or folded here, and so may all of a group that is too
// large, but for the variables that other groups can name.
bool must_survive(const plan::Piece& piece, const SharedSymbol& symbol) {
  if (symbol.group && piece.groups.at(*symbol.group).is_too_large) return false;
  if (symbol.is_kernel || !symbol.is_state) return symbol.registered && symbol.holding != Holding::Extern;
  return true;
}

// Nothing if all that the files have is wanted.
std::optional<Selection> select_symbols(const ModuleJob& job, const plan::Piece& piece, const Sources& sources) {
  Selection wanted;
  std::unordered_set<std::string_view> names;
  for (const SharedSymbol& symbol : piece.contents.symbols) {
    if (!must_survive(piece, symbol)) continue;
    (symbol.is_kernel ? wanted.kernels : wanted.variables).push_back(symbol.name);
    names.insert(symbol.name);
  }

  // Nothing sets a follower in its own file, so LTO would take it for zero.
  for (const plan::Follower& follower : piece.contents.followers) {
    if (names.insert(follower.name).second) wanted.variables.push_back(follower.name);
  }

  Selection unwanted;
  for (const auto& [unit, source] : sources.files) {
    for (const DeviceSymbol& symbol : job.units.at(unit).code()->symbols) {
      if (symbol.registered && !names.contains(symbol.name))
        (symbol.kind == SymbolKind::Kernel ? unwanted.kernels : unwanted.variables).push_back(symbol.name);
    }
  }

  if (unwanted.kernels.empty() && unwanted.variables.empty()) return std::nullopt;
  return Selection{name_patterns(wanted.kernels, unwanted.kernels),
                   name_patterns(wanted.variables, unwanted.variables)};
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

// Throws Error if LTO has dropped or resized something that the module needs. A symbol may exist for other
// architectures only, which the files' own PTX shows.
void check_survivors(const ModuleJob& job, const plan::Piece& piece, const Sources& sources, std::string_view result) {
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

  for (const auto& [unit, source] : sources.files) {
    const plan::Unit& member = job.units.at(unit);
    const auto is_doubtful = [&doubtful](const DeviceSymbol& symbol) {
      return symbol.linkage != Linkage::Imported && doubtful.contains(symbol.name);
    };
    if (std::ranges::none_of(member.code()->symbols, is_doubtful)) continue;

    for (const ptx::Definition& own : own_ptx(member, source).definitions) {
      if (own.is_extern() || !doubtful.contains(own.name)) continue;
      const auto size = sizes.find(own.name);
      if (size == sizes.end() || size->second != own.bytes)
        throw Error("LTO dropped or changed {}", demangle(own.name));
    }
  }
}

// Throws Error unless the finished PTX offers other files all that the draft does. An inline function may go.
void check_same_interface(const ptx::Program& draft, const ptx::Program& finished) {
  std::unordered_map<std::string_view, const ptx::Definition*> kept;
  for (const ptx::Definition& definition : finished.definitions) kept[definition.name] = &definition;

  for (const ptx::Definition& own : draft.definitions) {
    if (own.is_extern() || own.linkage == ptx::Linkage::Private) continue;
    const auto found = kept.find(own.name);
    const bool may_go = own.kind == ptx::Kind::Function && own.linkage == ptx::Linkage::Weak;
    if (found == kept.end() ? !may_go : found->second->linkage != own.linkage)
      throw Error("LTO dropped or changed {}", demangle(own.name));
  }
}

// nvlink refuses the IR for sm_90a in a run for sm_90, though that code may use nothing that only the first has.
Architecture newest_of(const Sources& sources) {
  Architecture newest = sources.architecture;
  for (const auto& [unit, source] : sources.files) {
    if (is_older(newest, source)) newest = source;
  }
  return newest;
}

// An open run of this file alone.
Blob ptx_from_own_ir(const Context& context, const plan::Unit& member, const Architecture& architecture) {
  const std::string key = digest_of("finished", context.toolkit().identity, member.digest, architecture.text);
  const auto make = [&] {
    log("{}: finishing its PTX for {}", member.name, architecture.virtual_name());
    const LinkRequest none;
    DeviceTools tools(context, none, member.name);
    return Blob(tools.optimise({.architecture = architecture,
                                .files = {tools.add_ir(member, architecture, true)},
                                .nvvm_options = nvvm_options(context.toolkit(), member.options),
                                .is_open = true}));
  };
  return member.memo->get(key, [&] { return context.cache().remember(key, make); });
}

}  // namespace

ToolResult optimise(const ModuleJob& job, const plan::Piece& piece, const Sources& sources, bool has_plain_ir) {
  const std::string key = digest_of("LTO", digest_of_sources(job, piece, sources), serialize(piece.contents),
                                    has_plain_ir ? digest_of_plain_ir(job, piece) : "");
  return remember_tool_result(job, key, job.lead_of(piece).name, [&](DeviceTools& tools) {
    if (has_plain_ir) check_plain_ir(job, sources, newest_of(sources));
    LtoRun run{.architecture = newest_of(sources),
               .files = {},
               .nvvm_options = nvvm_options(job.context.toolkit(), job.lead_of(piece).options),
               .is_open = piece.needs_open_run()};
    for (const auto& [unit, source] : sources.files) {
      const plan::Unit& member = job.units.at(unit);
      const plan::Unit plain = has_plain_ir ? with_plain_ir(job.context, member) : plan::Unit();
      run.files.push_back(tools.add_ir(has_plain_ir ? plain : member, source, unit == piece.files[0]));
    }
    if (!run.is_open) run.selection = select_symbols(job, piece, sources);

    std::string text = tools.optimise(run);
    check_survivors(job, piece, sources, text);
    return text;
  });
}

ptx::Program own_ptx(const plan::Unit& member, const Architecture& architecture) {
  const std::optional<fatbin::Image> image = image_of(member, fatbin::Kind::Ptx, architecture);
  if (!image) throw Error("{} has no PTX for {}", member.name, architecture.virtual_name());
  return ptx::read(as_planned(member, image->contents()));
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
    const std::vector<DeviceSymbol>& symbols = job.units.at(unit).code()->symbols;
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      const DeviceSymbol& symbol = symbols[index];
      const bool is_settable =
          (symbol.kind == SymbolKind::Variable && symbol.registered) || job.units.at(unit).is_library_variable(index);
      if (is_settable && unplanned.contains(symbol.name))
        throw Error("LTO made a copy of {} from {}", demangle(symbol.name), job.units.at(unit).name);
    }
  }
}

}  // namespace autordc::codegen
