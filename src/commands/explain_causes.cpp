// Why a file has its mode, and what would make it whole-program again.
#include "autordc/binary/symbol_names.hpp"
#include "autordc/commands/explanation.hpp"
#include "autordc/link/device/launch_limits.hpp"
#include "autordc/record/summary_builder.hpp"

namespace autordc::explanation {
namespace {

// The kinds that have several wordings.
constexpr std::string_view kDemandsRdc = "demands-rdc";
constexpr std::string_view kDeviceRuntime = "device-runtime";
constexpr std::string_view kLentCodeHasState = "lent-code-has-state";
constexpr std::string_view kPointerCause = "pointer";
constexpr std::string_view kSharedAddress = "shared-address";
constexpr std::string_view kSharedKernel = "shared-kernel";

constexpr const char* kPassAddress = "take that address in one file, and pass it to the other's kernels";

// Whole-program mode refuses one. It takes a template's, and a function's static.
bool is_inline_variable(const DeviceSymbol& symbol) {
  const bool is_variable = symbol.kind != SymbolKind::Kernel && symbol.registered;
  return is_variable && symbol.linkage == Linkage::Weak && !is_template_instance(symbol.name);
}

// A record of format 1 has no digest, and its importers all have the macro.
bool needed_macro_to_compile(const Record& record) {
  return !record.hides_rdc_macro && !record.has_rdc_meaning && !record.host_symbols_digest.empty();
}

Cause why_it_demands_rdc(const Record& record) {
  if (!record.whole_program_error.empty())
    return {kDemandsRdc, "without -rdc, nvcc stops at " + record.whole_program_error,
            "mend or remove what that error names"};
  if (record.has_rdc_meaning) {
    return {kDemandsRdc,
            "it was compiled with -rdc, and without that its code is different, does not compile, or could take more "
            "registers or stack",
            "compile it without -rdc; plain `nvcc -c` shows any error"};
  }
  return {kDemandsRdc, "nvcc compiles it only with -rdc",
          "compile it with plain `nvcc -c`, and remove what the error names"};
}

std::string_view kind_of_change(KernelChange::Kind kind) {
  if (kind == KernelChange::Kind::Capped || kind == KernelChange::Kind::SmallerBlock) return "register-cap";
  if (kind == KernelChange::Kind::Stack) return "stack";
  return "shared-memory";
}

// Its causes have a unit as their other file.
class CauseFinder {
 public:
  CauseFinder(const LinkContext& context, size_t index)
      : context_(context), plan_(context.plan), index_(index), unit_(context.units[index]) {}

  std::vector<Cause> run() {
    if (unit_.origin) return {};
    if (unit_.build == plan::Build::DeviceRuntime) return {{"runtime-library", "it is the toolkit's device runtime"}};
    if (unit_.build == plan::Build::ByHand) {
      return {{"by-hand", "it was compiled with -dc or -rdc=true",
               "compile it with autordc and without that option, or set AUTORDC_EXPLICIT_RDC=optimize"}};
    }

    if (unit_.build == plan::Build::Relocatable) add_compile_causes();
    for (const plan::Edge& edge : plan_.edges) {
      if (edge.user == index_) {
        add_link_cause(edge, edge.provider);
      } else if (edge.provider == index_) {
        add_link_cause(edge, edge.user);
      }
    }
    if (plan_.modes[index_] == plan::Mode::Promoted) add_promotion();

    for (const BuiltModule& built : context_.built) {
      for (const KernelChange& change : built.changes) {
        if (change.unit != index_) continue;
        add({kind_of_change(change.kind), "after the join, " + describe(change), {}, symbol_named(change.before.name)});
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

  // What the file does not define is taken for a variable.
  [[nodiscard]] DeviceSymbol own_symbol(std::string_view name) const {
    for (const DeviceSymbol& symbol : unit_.best_known().symbols) {
      if (symbol.name == name) return symbol;
    }
    return {.name = {}, .kind = SymbolKind::Variable};
  }

  void add(Cause cause) {
    if (texts_.insert(cause.text).second) causes_.push_back(std::move(cause));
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
      add({.kind = "inline-variable",
           .text = "it has the inline device variable " + demangle(symbol.name),
           .remedy = "make the variable `static` instead, and pass its address to any file that must share it",
           .symbol = symbol_named(symbol.name),
           .is_of_header = true});
    }

    if (!unit_.rdc_macro_cause.empty()) {
      const Symbol symbol = symbol_named(unit_.rdc_macro_cause);
      add({"rdc-macro", "it gets __CUDACC_RDC__, without which it and the other files disagree on " + symbol.name,
           "make the code that tests that macro the same with and without it", symbol});
    }

    if (causes_.empty() && unit_.is_replaced) {
      add({"host-lto", "other files need its kernels, and its object holds only the host compiler's IR",
           "compile it with -Xcompiler -ffat-lto-objects"});
    }
    if (causes_.empty()) add(why_it_demands_rdc(*unit_.record));
    if (unit_.rdc_macro_cause.empty() && needed_macro_to_compile(*unit_.record))
      causes_[0].text += "; it gets __CUDACC_RDC__, as it does not compile without that";

    if (unit_.users_dlink) {
      add({"own-device-link",
           "the build's own -dlink has linked it, as plain relocatable code; without that step, or with "
           "AUTORDC_EXPLICIT_RDC=optimize, it would get LTO"});
    }
  }

  void add_call(std::string_view mangled, std::optional<size_t> provider) {
    constexpr const char* kInlineIt = "define what it needs in a header, as inline";
    const Symbol symbol = symbol_named(mangled);
    if (is_device_launch(mangled)) {
      add({"device-launch", "it launches a kernel from the device", "launch it from the host", symbol, provider});
    } else if (!provider) {
      add({kImports, fmt::format("it needs {}, which it does not define", symbol.name), kInlineIt, symbol});
    } else if (context_.units[*provider].build != plan::Build::DeviceRuntime) {
      add({kImports, fmt::format("it needs {} from {}", symbol.name, file_name(*provider)), kInlineIt, symbol,
           provider});
    } else if (!contains(mangled, "GetParameterBuffer")) {  // That is part of a launch.
      add({kDeviceRuntime, fmt::format("it calls {} of the device runtime", symbol.name),
           "make that call from the host", symbol, provider});
    }
  }

  void add_link_cause(const plan::Edge& edge, size_t other) {
    const Symbol symbol = symbol_of(edge);
    const std::string& name = symbol.name;
    const std::string partner = file_name(other);
    const bool provides = edge.provider == index_;
    const bool is_copy = edge.reason == plan::Reason::Copy;
    const SymbolKind copied = is_copy ? own_symbol(symbol.mangled).kind : SymbolKind::Variable;
    if (plan_.modes[index_] == plan::Mode::Lender) {
      if (provides) add({kLends, fmt::format("it lends {} to {}", name, partner), {}, symbol, other});
    } else if (copied == SymbolKind::Kernel) {
      add({kSharedKernel, fmt::format("it shares the attributes of {} with {}", name, partner),
           "set them in each file that launches the kernel, and only there", symbol, other});
    } else if (copied != SymbolKind::Variable) {
      add({kSharedAddress, fmt::format("it shares the address of {} with {}", name, partner), kPassAddress, symbol,
           other});
    } else if (is_copy || edge.reason == plan::Reason::Variable) {
      add({kSharedVariable, fmt::format("it shares the variable {} with {}", name, partner),
           fmt::format("keep {} in one file, and pass its address or value to the other's code as an argument", name),
           symbol, other, is_copy});
    } else if (edge.reason == plan::Reason::Kernel && provides) {
      add({kSharedKernel, fmt::format("device code in {} uses its kernel {}", partner, name),
           "launch that kernel only from the host", symbol, other});
    } else if (edge.symbol == plan::kForNumbers) {
      add({kPointerCause, "its function pointers may cross to a shared library, and so are numbers",
           "take each function's address in the library or program that calls through it", symbol});
    } else if (edge.reason == plan::Reason::Pointer) {
      add({kPointerCause, "calls through function pointers cross between it and " + partner,
           "take each function's address in the file that calls through it", symbol, other});
    } else if (edge.reason == plan::Reason::Class) {
      add({"class", fmt::format("virtual calls on {} cross between it and {}", name, partner),
           "make those objects in the file that calls their virtual functions", symbol, other});
    }
  }

  void add_left_apart() {
    const std::string* why = find_in(context_.overrides.left_apart, index_);
    const auto is_party = [this](const plan::Suspect& suspect) {
      return has(suspect.callers, index_) || has(suspect.address_takers, index_);
    };
    if (why == nullptr || std::ranges::none_of(plan_.suspects, is_party)) return;
    add({"left-apart",
         "it is left apart from files whose functions its pointers could mean: " + replace_all(*why, "\n", "; ")});
  }

  // Why the file was promoted, also when no edge shows it: what the file lends may lead to something of which there
  // must be only one.
  void add_promotion() {
    const std::string_view name = plan_.promoted_for[index_].value_or("");
    const auto is_about_it = [name](const Cause& cause) { return cause.symbol && cause.symbol->mangled == name; };
    if (unit_.record->calls_runtime_stubs) {
      add({kDeviceRuntime, "it calls the CUDA runtime from the device, which only returns errors in whole-program code",
           "make those calls from the host"});
    } else if (name == plan::kForDirectCalls) {
      add({"direct-calls", "the link makes its calls through pointers direct",
           "compile it without AUTORDC_DIRECT_CALLS, and without -rdc under AUTORDC_EXPLICIT_RDC=optimize"});
    } else if (std::ranges::none_of(causes_, is_about_it)) {
      add(why_only_one(symbol_named(name)));
    }
  }

  [[nodiscard]] Cause why_only_one(const Symbol& symbol) const {
    const std::string& name = symbol.name;
    const DeviceSymbol own = own_symbol(symbol.mangled);
    const bool is_function = own.kind == SymbolKind::Function;
    const bool may_be_compared = own.kind == SymbolKind::Literal || (is_function && !own.touches_pointers);
    if (may_be_compared) {
      return {
          kSharedAddress,
          fmt::format("both its own kernels and other files may have the address of {}, which must be the same", name),
          kPassAddress, symbol};
    }

    const std::string subject = "code that other files call";
    if (is_function || is_vtable(symbol.mangled)) {
      const char* use = is_vtable(symbol.mangled) ? "uses the" : "takes or calls a function's address in";
      return {kLentCodeHasState,
              fmt::format("{} {} {}, and such an address holds only within one module", subject, use, name),
              "move that code to the file that calls it", symbol};
    }
    return {kLentCodeHasState,
            fmt::format("{} uses {}, which its own kernels and host code must see too", subject, name),
            fmt::format("pass {} to that code as an argument, or move both to the file that calls it", name), symbol};
  }

  const LinkContext& context_;
  const plan::Plan& plan_;
  size_t index_;
  const plan::Unit& unit_;
  std::vector<Cause> causes_;
  std::set<std::string> texts_;
};

}  // namespace

std::vector<Cause> causes_of(const LinkContext& context, size_t unit, const std::vector<size_t>& file_of_unit) {
  std::vector<Cause> causes = CauseFinder(context, unit).run();
  for (Cause& cause : causes) {
    if (cause.other_file) cause.other_file = file_of_unit[*cause.other_file];
  }
  return causes;
}

}  // namespace autordc::explanation
