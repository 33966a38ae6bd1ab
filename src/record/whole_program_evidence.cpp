#include "autordc/binary/host_symbols.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/record/compiled_file.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/toolkit/declarations.hpp"

namespace autordc {
namespace {

// Whether each file that includes the function has its own instance of it, with its statics, and C++ makes them one.
bool has_vague_linkage(const LoweredFunction& function) {
  if (function.is_static_kernel() || is_private_name(function.name)) return false;
  return function.is_inline || is_template_instance(function.name);
}

// A static's name is "_ZZ", then its function's, and then its own. These are the starts that belong to one file.
std::set<std::string, std::less<>> starts_of_own_statics(const LoweredCode& lowered) {
  std::set<std::string, std::less<>> starts;
  for (const LoweredFunction& function : lowered.functions()) {
    if (has_vague_linkage(function)) continue;
    const std::string_view name = function.name;
    const bool is_mangled = name.starts_with("_Z");
    starts.insert(is_mangled ? fmt::format("_ZZ{}", name.substr(2)) : fmt::format("_ZZ{}{}E", name.size(), name));
  }
  return starts;
}

bool is_static_of_vague_function(std::string_view name, const std::set<std::string, std::less<>>& own_starts) {
  if (!name.starts_with("_ZZ") || is_private_name(name)) return false;
  for (size_t length = 1; length <= name.size(); ++length) {
    if (own_starts.contains(name.substr(0, length))) return false;
  }
  return true;
}

std::unordered_set<std::string_view> mentioned_in(const std::vector<ptx::Symbol>& symbols) {
  std::unordered_set<std::string_view> names;
  for (const ptx::Symbol& user : symbols) {
    for (const uint32_t index : user.mentions) names.insert(symbols[index].name);
  }
  return names;
}

Linkage linkage_of(const RegisteredVariable& variable, bool is_from_toolkit) {
  if (variable.is_extern) return Linkage::Imported;
  if (is_private_name(variable.name) || is_from_toolkit) return Linkage::Private;
  return is_template_instance(variable.name) ? Linkage::Weak : Linkage::Strong;
}

// The link must know what a whole-program file could provide and what it needs, without compiling it again. Its PTX
// does not say, as whole-program mode drops the functions that no kernel calls, and makes every variable the file's
// own:
//
//     extern __device__ int total;
//     __device__ int next() { return ++total; }       in the PTX: no `next`, and at most a private `total`
//
// So the facts are pieced together from what else the compile left:
//
//     the front end's lowered code     every function, before any was dropped, and what each leads to
//     the registration stub            the variables, and which of them were declared extern
//     the host object                  a function's linkage, from its host copy, and which variables host code names
//     the PTX                          the kernels, what they do with variables, and their calls through pointers
//
// What the file provides is only a forecast. Once its twin is made, the planner goes by that.
class WholeProgramReader {
 public:
  WholeProgramReader(const Context& context, const Transcript& transcript, std::string_view object)
      : file_(transcript, ptx::Callers::OwnKernels), host_uses_(context, transcript, object, file_.headers) {
    for (const HostSymbol& symbol : read_host_symbols(object)) {
      if (symbol.defined) host_linkage_[symbol.name] = symbol.weak ? Linkage::Weak : Linkage::Strong;
    }
  }

  WholeProgramEvidence read() {
    for (const PassFiles& pass : file_.passes) {
      file_.in_ptx.add_ptx(pass.ptx);
      add_kernels(pass);
      add_functions(pass.lowered);
      add_variables(pass);
      add_onward_needs(pass);
      add_other_copies(pass);
    }
    add_device_uses();
    note_static_header_variables();
    note_meant_for_others(file_, builder_);

    Summary summary = builder_.finish();
    summary.id = file_.module_id;
    describe_copies(summary, file_, &host_uses_);
    summary.pointers = pointer_facts(summary, file_);
    return {std::move(summary), calls_runtime_stubs_};
  }

 private:
  // Copies what the PTX shows of each variable.
  void add_device_uses() {
    for (DeviceSymbol& symbol : builder_.summary().symbols) {
      const DeviceSymbol* in_ptx = file_.in_ptx.find(symbol.name);
      if (in_ptx == nullptr || symbol.kind != SymbolKind::Variable || foldable_.contains(symbol.name)) continue;
      symbol.device_use = in_ptx->device_use;
      symbol.is_blank = in_ptx->is_blank;
      symbol.in_constant_bank = in_ptx->in_constant_bank;
    }
  }

  // What host code cannot name, and other files may have too: statics, and functions that are more than their code.
  void add_other_copies(const PassFiles& pass) {
    const std::set<std::string, std::less<>> own_starts = starts_of_own_statics(pass.lowered);
    std::set<std::string_view> functions;
    for (const ptx::Symbol& symbol : pass.ptx) {
      const std::string name(symbol.name);
      const bool is_named = file_.in_ptx.access(name).is_named;
      if (symbol.kind == ptx::Kind::Function) {
        if (is_named || symbol.declares_state) functions.insert(symbol.name);
      } else if (is_named && symbol.kind != ptx::Kind::Kernel && is_static_of_vague_function(name, own_starts)) {
        builder_.add({name, SymbolKind::Variable, Linkage::Weak});
      }
    }
    for (const LoweredFunction& function : pass.lowered.functions()) {
      if (!functions.contains(function.name) || !has_vague_linkage(function)) continue;
      DeviceSymbol& added = builder_.add({std::string(function.name), SymbolKind::Function, Linkage::Weak});
      added.declares_state = file_.in_ptx.find(function.name)->declares_state;
    }
  }

  // Outside any namespace, a static variable has the name that an external one would. Only the source tells.
  void note_static_header_variables() {
    std::vector<DeviceSymbol*> in_doubt;
    std::set<std::string_view> headers;
    for (DeviceSymbol& symbol : builder_.summary().symbols) {
      if (!symbol.is_from_header || symbol.linkage != Linkage::Strong || symbol.name.starts_with("_Z")) continue;
      in_doubt.push_back(&symbol);
      headers.insert(file_.variable(symbol.name)->file);
    }
    if (in_doubt.empty()) return;

    for (const fs::path& text : device_texts(file_.transcript)) {
      const std::set<std::string> statics = static_device_names(MappedFile(text).bytes(), headers);
      for (DeviceSymbol* symbol : in_doubt) {
        if (statics.contains(symbol->name)) symbol->linkage = Linkage::Private;
      }
    }
  }

  // The linkage of a function's host copy, or Private if the object exports none. The host compiler mangles a dependent
  // name, which starts with "sr", in its own way. So names that agree up to there are compared more closely.
  [[nodiscard]] Linkage host_linkage(std::string_view name) const {
    if (const Linkage* found = find_in(host_linkage_, name)) return *found;

    const std::string_view start = name.substr(0, name.find("sr"));
    for (auto own = host_linkage_.lower_bound(start); own != host_linkage_.end() && own->first.starts_with(start);
         ++own) {
      if (is_same_function(name, own->first)) return own->second;
    }
    return Linkage::Private;
  }

  void add_kernels(const PassFiles& pass) {
    for (const ptx::Symbol& symbol : pass.ptx) {
      if (symbol.linkage == ptx::Linkage::Extern || symbol.kind != ptx::Kind::Kernel) continue;
      Linkage linkage = Linkage::Weak;
      if (const Linkage* of_stub = find_in(host_linkage_, symbol.name)) linkage = *of_stub;
      if (symbol.linkage == ptx::Linkage::Private || is_private_name(symbol.name)) linkage = Linkage::Private;
      builder_.add({std::string(symbol.name), SymbolKind::Kernel, linkage, true});
    }
  }

  // An inline function is emitted for others only if it is instantiated explicitly, and then it has a host copy too.
  // A function with no host copy is for the device pass only: strong, unless it comes from a template.
  void add_functions(const LoweredCode& lowered) {
    std::set<std::string_view> stubs;
    for (const LoweredFunction& function : lowered.functions()) {
      if (function.from_toolkit && is_stubbed_runtime_function(function.name)) stubs.insert(function.name);
      if (function.is_kernel || function.name.empty() || function.from_toolkit) continue;

      Linkage linkage = host_linkage(function.name);
      if (function.is_inline && linkage == Linkage::Private) continue;
      if (linkage == Linkage::Private) linkage = is_template_instance(function.name) ? Linkage::Weak : Linkage::Strong;
      if (is_private_name(function.name)) linkage = Linkage::Private;
      builder_.add({std::string(function.name), SymbolKind::Function, linkage});
    }

    calls_runtime_stubs_ |= lowered.reaches(stubs);
  }

  // Whole-program mode makes every variable static, so only a twin can tell which of them are provided.
  void add_variables(const PassFiles& pass) {
    // The optimiser takes the private copy of an extern constant for zero, which leaves no trace in the PTX.
    const std::unordered_set<std::string_view> in_ptx = mentioned_in(pass.ptx);
    const auto is_used_on_device = [&](const std::string& name) {
      const LoweredVariable* lowered = pass.lowered.variable(name);
      return in_ptx.contains(name) || (lowered != nullptr && lowered->is_const && pass.lowered.reaches({name}));
    };

    std::unordered_set<std::string_view> registered;
    for (const RegisteredVariable& variable : pass.variables) {
      registered.insert(variable.name);
      const LoweredVariable* lowered = pass.lowered.variable(variable.name);
      const bool is_from_toolkit = lowered != nullptr && lowered->from_toolkit;
      DeviceSymbol symbol{variable.name, SymbolKind::Variable, linkage_of(variable, is_from_toolkit), true};
      pass.describe(symbol);

      if (lowered == nullptr || lowered->is_const) foldable_.insert(variable.name);
      const bool is_toolkits_constant = is_from_toolkit && lowered->is_const && !variable.is_extern;
      symbol.host_use = is_toolkits_constant ? HostUse::None : host_uses_.of(variable, lowered, symbol.is_from_header);
      symbol.may_be_set_by_host = symbol.host_use != HostUse::None && !variable.is_extern;

      // An extern declaration that nothing uses is no import.
      if (!variable.is_extern || symbol.host_use != HostUse::None || is_used_on_device(variable.name))
        builder_.add(std::move(symbol));
    }

    for (const std::string& name : pass.lowered.shared_variables())
      builder_.add({name, SymbolKind::Literal, Linkage::Strong});

    // A variable that is declared extern inside a function is not registered at all.
    for (const std::string& name : pass.lowered.uninitialised_variables()) {
      if (!registered.contains(name) && is_used_on_device(name))
        builder_.add({name, SymbolKind::Variable, Linkage::Imported});
    }
  }

  // Fills in `leads_to`, by which the planner asks for the twins along a chain of calls all at once.
  void add_onward_needs(const PassFiles& pass) {
    std::set<std::string_view> external_names;
    for (const RegisteredVariable& variable : pass.variables) {
      if (variable.is_extern) external_names.insert(variable.name);
    }
    for (const DeviceSymbol& symbol : builder_.summary().symbols) {
      if (symbol.kind == SymbolKind::Function && symbol.is_provided()) external_names.insert(symbol.name);
    }

    for (const LoweredFunction& function : pass.lowered.functions()) {
      if (!external_names.contains(function.name)) continue;
      Strings& needs = builder_.find(function.name)->leads_to;
      append(needs, pass.lowered.ends_reached(function, external_names));
      sort_unique(needs);
    }
  }

  CompiledFile file_;
  HostUses host_uses_;
  std::map<std::string_view, Linkage> host_linkage_;
  std::set<std::string> foldable_;  // Variables whose use may leave no trace in the PTX.
  SummaryBuilder builder_;
  bool calls_runtime_stubs_ = false;
};

}  // namespace

WholeProgramEvidence whole_program_evidence(const Context& context, const Transcript& transcript,
                                            const fs::path& object) {
  return WholeProgramReader(context, transcript, MappedFile(object).bytes()).read();
}

}  // namespace autordc
