// Why a file has its mode, and what would make it whole-program again.
#include <set>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/commands/explanation.hpp"
#include "autordc/link/device/launch_limits.hpp"
#include "autordc/record/summary_builder.hpp"

namespace autordc::explanation {
namespace {

// Whole-program mode refuses one. It takes a template's, and a function's static.
bool is_inline_variable(const DeviceSymbol& symbol) {
  return symbol.kind != SymbolKind::Kernel && symbol.registered && symbol.linkage == Linkage::Weak &&
         !is_template_instance(symbol.name);
}

class CauseFinder {
 public:
  CauseFinder(const LinkContext& context, size_t index, const std::vector<size_t>& positions)
      : context_(context), plan_(context.plan), index_(index), unit_(context.units[index]), positions_(positions) {}

  std::vector<Cause> run() {
    if (unit_.origin) return {};
    if (unit_.build == plan::Build::DeviceRuntime)
      return {{CauseKind::RuntimeLibrary, {}, {}, "it is the toolkit's device runtime", ""}};
    if (unit_.build == plan::Build::ByHand) {
      return {{CauseKind::ByHand,
               {},
               {},
               "it was compiled with -dc or -rdc=true",
               "compile it with autordc and without that option, or set AUTORDC_EXPLICIT_RDC=optimize"}};
    }

    if (unit_.build == plan::Build::Relocatable) add_compile_causes();
    if (unit_.build == plan::Build::Relocatable && unit_.users_dlink) {
      add(CauseKind::OwnDeviceLink, {}, {},
          "the build's own -dlink has linked it, as plain relocatable code; without that step, or with "
          "AUTORDC_EXPLICIT_RDC=optimize, it would get LTO",
          "");
    }

    for (const plan::Edge& edge : plan_.edges) {
      if (edge.user == index_ || edge.provider == index_) add_link_cause(edge);
    }
    if (plan_.modes[index_] == plan::Mode::Promoted) add_promotion();

    for (const BuiltModule& built : context_.built) {
      for (const KernelChange& change : built.changes) {
        if (change.unit == index_) add_change(change);
      }
    }
    add_left_apart();
    return std::move(causes_);
  }

 private:
  [[nodiscard]] std::string file_name(size_t unit) const {
    const std::optional<Record>& record = context_.units[unit].record;
    return record ? record->source : context_.units[unit].name;
  }

  void add(CauseKind kind, std::optional<Symbol> symbol, std::optional<size_t> other, std::string text,
           std::string remedy, bool is_of_header = false) {
    if (!texts_.insert(text).second) return;
    if (other) other = positions_[*other];
    causes_.push_back({kind, std::move(symbol), other, std::move(text), std::move(remedy), is_of_header});
  }

  void add_compile_causes() {
    for (const plan::Edge& edge : plan_.edges) {
      if (edge.user == index_ && edge.reason <= plan::Reason::Kernel) add_call(edge.symbol, edge.provider);
    }
    for (const plan::Obstacle& obstacle : plan_.obstacles) {
      if (obstacle.user == index_) add_call(obstacle.symbol, obstacle.unit);
    }
    for (const plan::Need& need : plan_.unresolved) {
      if (need.unit == index_ && context_.is_truly_missing(need)) add_call(need.symbol, std::nullopt);
    }

    // A header may make its variables inline only for rdc, as cuRAND's does.
    const bool may_be_refused = !unit_.has_rdc_meaning() || !unit_.record->whole_program_error.empty();
    for (const DeviceSymbol& symbol : unit_.own().symbols) {
      if (!is_inline_variable(symbol) || !may_be_refused) continue;
      add(CauseKind::InlineVariable, symbol_named(symbol.name), {},
          fmt::format("it has the inline device variable {}", demangle(symbol.name)),
          "make the variable `static` instead, and pass its address to any file that must share it", true);
    }

    if (!unit_.rdc_macro_cause.empty()) {
      add(CauseKind::RdcMacro, symbol_named(unit_.rdc_macro_cause), {},
          fmt::format("it gets __CUDACC_RDC__, without which it and the other files disagree on {}",
                      demangle(unit_.rdc_macro_cause)),
          "make the code that tests that macro the same with and without it");
    }

    if (causes_.empty() && unit_.is_replaced) {
      add(CauseKind::HostLto, {}, {}, "other files need its kernels, and its object holds only the host compiler's IR",
          "compile it with -Xcompiler -ffat-lto-objects");
    }
    if (causes_.empty()) add_refusal();

    if (unit_.rdc_macro_cause.empty() && needed_macro_to_compile())
      causes_[0].text += "; it gets __CUDACC_RDC__, as it does not compile without that";
  }

  // A record of format 1 has no digest, and its importers all have the macro.
  [[nodiscard]] bool needed_macro_to_compile() const {
    const Record& record = *unit_.record;
    return !record.hides_rdc_macro && !record.has_rdc_meaning && !record.host_symbols_digest.empty();
  }

  void add_refusal() {
    if (const std::string& error = unit_.record->whole_program_error; !error.empty()) {
      return add(CauseKind::DemandsRdc, {}, {}, "without -rdc, nvcc stops at " + error,
                 "mend or remove what that error names");
    }
    if (unit_.record->has_rdc_meaning) {
      return add(CauseKind::DemandsRdc, {}, {},
                 "it was compiled with -rdc, and without that its code is different, does not compile, or could take "
                 "more registers or stack",
                 "compile it without -rdc; plain `nvcc -c` shows any error");
    }
    add(CauseKind::DemandsRdc, {}, {}, "nvcc compiles it only with -rdc",
        "compile it with plain `nvcc -c`, and remove what the error names");
  }

  void add_call(std::string_view mangled, std::optional<size_t> provider) {
    const Symbol symbol = symbol_named(mangled);
    if (is_device_launch(mangled))
      return add(CauseKind::DeviceLaunch, symbol, provider, "it launches a kernel from the device",
                 "launch it from the host");
    if (provider && context_.units[*provider].build == plan::Build::DeviceRuntime) {
      if (contains(mangled, "GetParameterBuffer")) return;  // Part of a launch.
      return add(CauseKind::DeviceRuntime, symbol, provider,
                 fmt::format("it calls {} of the device runtime", symbol.name), "make that call from the host");
    }
    add(CauseKind::Imports, symbol, provider,
        fmt::format("it needs {}{}", symbol.name,
                    provider ? " from " + file_name(*provider) : ", which it does not define"),
        "define what it needs in a header, as inline");
  }

  void add_link_cause(const plan::Edge& edge) {
    const size_t other = edge.user == index_ ? edge.provider : edge.user;
    const Symbol symbol = symbol_of(edge);
    const std::string partner = file_name(other);
    if (plan_.modes[index_] == plan::Mode::Lender) {
      if (edge.provider == index_)
        add(CauseKind::Lends, symbol, other, fmt::format("it lends {} to {}", symbol.name, partner), "");
    } else if (edge.reason == plan::Reason::Variable) {
      add_variable(symbol, other, false);
    } else if (edge.reason == plan::Reason::Copy) {
      add_copy(symbol, other);
    } else if (edge.reason == plan::Reason::Kernel && edge.provider == index_) {
      add(CauseKind::SharedKernel, symbol, other,
          fmt::format("device code in {} uses its kernel {}", partner, symbol.name),
          "launch that kernel only from the host");
    } else if (edge.symbol == plan::kForNumbers) {
      add(CauseKind::Pointer, symbol, {}, "its function pointers may cross to a shared library, and so are numbers",
          "take each function's address in the library or program that calls through it");
    } else if (edge.reason == plan::Reason::Pointer) {
      add(CauseKind::Pointer, symbol, other,
          fmt::format("calls through function pointers cross between it and {}", partner),
          "take each function's address in the file that calls through it");
    } else if (edge.reason == plan::Reason::Class) {
      add(CauseKind::Class, symbol, other,
          fmt::format("virtual calls on {} cross between it and {}", symbol.name, partner),
          "make those objects in the file that calls their virtual functions");
    }
  }

  void add_change(const KernelChange& change) {
    constexpr std::array kKinds{CauseKind::RegisterCap, CauseKind::RegisterCap, CauseKind::SharedMemory,
                                CauseKind::Stack, CauseKind::SharedMemory};
    add(kKinds.at(static_cast<size_t>(change.kind)), symbol_named(change.before.name), {},
        "after the join, " + describe(change), "");
  }

  void add_left_apart() {
    const auto why = context_.overrides.left_apart.find(index_);
    const auto is_party = [this](const plan::Suspect& suspect) {
      return has(suspect.callers, index_) || has(suspect.address_takers, index_);
    };
    if (why == context_.overrides.left_apart.end() || std::ranges::none_of(plan_.suspects, is_party)) return;
    add(CauseKind::LeftApart, {}, {},
        "it is left apart from files whose functions its pointers could mean: " + replace_all(why->second, "\n", "; "),
        "");
  }

  void add_copy(const Symbol& symbol, size_t other) {
    const std::vector<DeviceSymbol>& symbols = unit_.best_known().symbols;
    const auto own = std::ranges::find(symbols, symbol.mangled, &DeviceSymbol::name);
    const SymbolKind kind = own == symbols.end() ? SymbolKind::Variable : own->kind;
    if (kind == SymbolKind::Kernel) {
      add(CauseKind::SharedKernel, symbol, other,
          fmt::format("it shares the attributes of {} with {}", symbol.name, file_name(other)),
          "set them in each file that launches the kernel, and only there");
    } else if (kind == SymbolKind::Variable) {
      add_variable(symbol, other, true);
    } else {
      add(CauseKind::SharedAddress, symbol, other,
          fmt::format("it shares the address of {} with {}", symbol.name, file_name(other)),
          "take that address in one file, and pass it to the other's kernels");
    }
  }

  void add_variable(const Symbol& symbol, size_t other, bool is_of_header) {
    add(CauseKind::SharedVariable, symbol, other,
        fmt::format("it shares the variable {} with {}", symbol.name, file_name(other)),
        fmt::format("keep {} in one file, and pass its address or value to the other's code as an argument",
                    symbol.name),
        is_of_header);
  }

  // Whether the lender's own kernels may compare the symbol's address with one that a borrower has.
  [[nodiscard]] bool is_compared(std::string_view name) const {
    const std::vector<DeviceSymbol>& symbols = unit_.best_known().symbols;
    const auto found = std::ranges::find(symbols, name, &DeviceSymbol::name);
    return found != symbols.end() &&
           (found->kind == SymbolKind::Literal || (found->kind == SymbolKind::Function && !found->touches_pointers));
  }

  [[nodiscard]] bool involves_pointers(std::string_view name) const {
    const std::vector<DeviceSymbol>& symbols = unit_.best_known().symbols;
    const auto found = std::ranges::find(symbols, name, &DeviceSymbol::name);
    return is_vtable(name) || (found != symbols.end() && found->kind == SymbolKind::Function);
  }

  // Why the file was promoted, also when no edge shows it: what the file lends may lead to something of which there
  // must be only one.
  void add_promotion() {
    if (unit_.record->calls_runtime_stubs) {
      return add(CauseKind::DeviceRuntime, {}, {},
                 "it calls the CUDA runtime from the device, which only returns errors in whole-program code",
                 "make those calls from the host");
    }
    if (plan_.promoted_for[index_] == plan::kForDirectCalls) {
      return add(CauseKind::DirectCalls, {}, {}, "the link makes its calls through pointers direct",
                 "compile it without AUTORDC_DIRECT_CALLS, and without -rdc under AUTORDC_EXPLICIT_RDC=optimize");
    }

    const Symbol symbol = symbol_named(plan_.promoted_for[index_]);
    const auto is_about_it = [&symbol](const Cause& cause) {
      return cause.symbol && cause.symbol->mangled == symbol.mangled;
    };
    if (std::ranges::any_of(causes_, is_about_it)) return;

    if (is_compared(symbol.mangled)) {
      return add(CauseKind::SharedAddress, symbol, {},
                 fmt::format("both its own kernels and other files may have the address of {}, which must be the same",
                             symbol.name),
                 "take that address in one file, and pass it to the other's kernels");
    }

    if (involves_pointers(symbol.mangled)) {
      return add(
          CauseKind::LentCodeHasState, symbol, {},
          fmt::format("code that other files call {}{}, and such an address holds only within one module",
                      is_vtable(symbol.mangled) ? "uses the " : "takes or calls a function's address in ", symbol.name),
          "move that code to the file that calls it");
    }

    add(CauseKind::LentCodeHasState, symbol, {},
        fmt::format("code that other files call uses {}, which its own kernels and host code must see too",
                    symbol.name),
        fmt::format("pass {} to that code as an argument, or move both to the file that calls it", symbol.name));
  }

  const LinkContext& context_;
  const plan::Plan& plan_;
  size_t index_;
  const plan::Unit& unit_;
  const std::vector<size_t>& positions_;
  std::vector<Cause> causes_;
  std::set<std::string> texts_;
};

}  // namespace

std::vector<Cause> causes_of(const LinkContext& context, size_t unit, const std::vector<size_t>& file_of_unit) {
  return CauseFinder(context, unit, file_of_unit).run();
}

}  // namespace autordc::explanation
