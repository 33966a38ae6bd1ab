#include "autordc/compile/compile.hpp"

#include "autordc/compile/attempt.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/support/cache.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/toolkit/real_nvcc.hpp"
#include "autordc/toolkit/symbol_names.hpp"
#include "autordc/twin/recipe.hpp"
#include "autordc/twin/twin.hpp"

namespace autordc {
namespace {

bool names_lto_target(const Argument& argument) {
  return argument.has_role(Role::Target) && contains(argument.value, "lto_");
}

// Whether another file could need this one's twin. Kernel templates are left out: most files have Thrust's.
bool may_be_needed(const Record& record) {
  return record.calls_runtime_stubs || !record.module.pointers.empty() ||
         std::ranges::any_of(record.module.symbols, [](const DeviceSymbol& symbol) {
           return symbol.kind == SymbolKind::Kernel ? symbol.linkage == Linkage::Strong
                                                    : symbol.linkage != Linkage::Private;
         });
}

// With no sm_ target, ptxas has not judged the PTX. Only it knows which extern functions the driver supplies.
bool ptx_needs_other_files(const Transcript& transcript, const std::vector<Target>& targets) {
  return std::ranges::any_of(transcript.device_passes(), [&](const DevicePass& pass) {
    const auto is_assembled = [&pass](const Target& target) {
      return !target.is_ptx() && target.virtual_architecture == pass.architecture;
    };
    return std::ranges::none_of(targets, is_assembled) &&
           !run({.words = {transcript.tool("ptxas"), "-O0", "-arch=sm_" + pass.architecture, pass.ptx, "-o",
                           new_scratch_folder() / "check"}})
                .succeeded();
  });
}

// A crash, a lack of memory or a full disk must not turn a file relocatable.
bool is_beyond_rdc(std::string_view errors) {
  while (!errors.empty()) {
    const std::string_view line = take_line(errors);
    if (starts_with_any(line, {"nvcc fatal", "Killed", "Segmentation fault", "cc1plus: out of memory",
                               "virtual memory exhausted", "LLVM ERROR: out of memory",
                               "Catastrophic error: out of memory", "ptxas fatal   : Memory allocation failure"}) ||
        line.ends_with("No space left on device") ||
        (line.starts_with("nvcc error") && contains(line, "died due to signal")) ||
        contains(line, "signal terminated program"))
      return true;
  }
  return false;
}

// ptxas refused the code for something other than a missing symbol, such as its use of constant memory.
bool is_ptxas_own_refusal(std::string_view errors, const Module& relocatable) {
  return (contains(errors, "ptxas error") || contains(errors, "ptxas fatal")) &&
         std::ranges::none_of(relocatable.symbols, [](const DeviceSymbol& symbol) {
           return (symbol.linkage == Linkage::Imported || symbol.is_also_imported) && !is_driver_function(symbol.name);
         });
}

class Compilation {
 public:
  Compilation(NvccCommand command, fs::path output, bool has_rdc_meaning)
      : command_(std::move(command)),
        source_(command_.inputs()[0]),
        output_(std::move(output)),
        has_rdc_meaning_(has_rdc_meaning) {}

  int run() {
    try {
      if (const std::optional<int> status = skip_known_failure()) return *status;
      const Attempt whole(command_, output_);
      if (!whole.outcome().succeeded()) {
        const bool is_final = whole.outcome().signal != 0 || is_beyond_rdc(whole.transcript().messages());
        return is_final ? whole.deliver({}) : compile_relocatable(whole);
      }
      if (!is_file(whole.object())) return whole.deliver({});  // As with -Xcompiler -fsyntax-only.
      const std::optional<Record> record = judge(whole);
      return record ? whole.deliver(record) : compile_relocatable(whole);
    } catch (const FormatError& error) {
      say(Severity::Warning, cat("compiling ", source_, " with plain -rdc=true, which may be slower\n",
                                 "autordc cannot read this toolkit's intermediate files: ", error.what()));
      return Attempt(NvccCommand(command_).add({"-rdc=true"}), output_).deliver({});
    }
  }

 private:
  [[nodiscard]] Record start_record(const Transcript& transcript) const {
    Record record;
    record.source = is_scratch_path(source_) ? "<stdin>" : source_;
    record.toolkit_version = transcript.toolkit_version();
    record.has_rdc_meaning = has_rdc_meaning_;
    record.uses_openmp = has(transcript.device_passes()[0].preprocessor_words, "-fopenmp");
    record.targets = transcript.targets();
    record.options = code_options(command_, transcript);
    return record;
  }

  // The record of a whole-program object, or nothing if the object would be wrong.
  [[nodiscard]] std::optional<Record> judge(const Attempt& whole) const {
    const Transcript& transcript = whole.transcript();
    Record record = start_record(transcript);
    WholeProgramEvidence evidence = whole_program_evidence(transcript, MappedFile(whole.object()).bytes());
    if (evidence.has_extern_functions && ptx_needs_other_files(transcript, record.targets)) return std::nullopt;
    record.module = std::move(evidence.module);
    record.calls_runtime_stubs = evidence.calls_runtime_stubs;
    const SourceDigests digests = digest_sources(transcript);
    if (has_rdc_meaning_ && !add_rdc_meaning(record, digests)) return std::nullopt;
    if (!settings().portable) record.recipe = make_recipe(command_, transcript, digests, output_);
    if (!record.recipe && (settings().portable || may_be_needed(record))) embed_twin(record);
    log(source_, ": whole-program", record.twin ? ", with its twin inside" : "");
    return record;
  }

  // Only a relocatable compile shows the variables that rdc merges. False if the code itself depends on rdc.
  bool add_rdc_meaning(Record& record, const SourceDigests& digests) const {
    try {
      const CompiledTwin relocatable = compile_twin(command_, record, RdcMacro::Defined);
      for (const DeviceSymbol& symbol : relocatable.twin.module.symbols) {
        if (!symbol.shared_state) continue;
        const auto known = std::ranges::find(record.module.symbols, symbol.name, &DeviceSymbol::name);
        DeviceSymbol& own = known != record.module.symbols.end() ? *known : record.module.symbols.emplace_back();
        own = {symbol.name, SymbolKind::Variable, Linkage::Weak, own.registered, true};
      }
      return relocatable.digests.own_code == digests.own_code;
    } catch (const Error&) {
      return false;
    }
  }

  // nvcc has built the object, so a twin that fails matters only if a link asks for it.
  void embed_twin(Record& record) const {
    try {
      record.twin = compile_twin(command_, record, RdcMacro::Hidden).twin;
    } catch (const Error& error) {
      if (settings().portable) throw Error("cannot make ", source_, " portable\n", error.what());
      log(source_, ": no twin: ", error.what());
    }
  }

  struct Relocatable {
    Attempt attempt;
    std::optional<Record> record;
  };

  [[nodiscard]] Relocatable try_relocatable() const {
    const Outcome steps = autordc::run(NvccCommand(command_).add({"-dryrun"}).invocation(real_nvcc()));
    if (!steps.succeeded()) return {Attempt(command_, output_), std::nullopt};
    Record record = start_record(Transcript(steps.errors));
    NvccCommand command = command_;
    command.remove_if([](const Argument& argument) { return argument.has_role(Role::Target); });
    const auto asks_for_host_lto = [](const Argument& argument) { return contains(argument.value, "-flto"); };
    // The link renames symbols in a copy of the object, which it cannot do in the host compiler's IR.
    if (std::ranges::any_of(command.arguments(), asks_for_host_lto)) command.add({"-Xcompiler", "-fno-lto"});
    // For want of a real architecture, CUDA 13.0's ptxas calls any cap too big. It warns again at the link.
    const auto is_cap = [](const std::string& option) { return contains(option, "maxrregcount"); };
    if (record.options.is_assembled_at_link() && std::ranges::any_of(record.options.ptxas, is_cap))
      command.add({"-Xptxas", "-w"});
    Attempt attempt(command.add(relocatable_targets(record)).add({"-rdc=true"}), output_);
    if (!attempt.outcome().succeeded()) return {std::move(attempt), std::nullopt};
    record.relocatable = true;
    record.module = relocatable_module(attempt.transcript());
    return {std::move(attempt), std::move(record)};
  }

  // If rdc fails too, its errors are the ones to show: none of them is one that rdc would have cured.
  [[nodiscard]] int compile_relocatable(const Attempt& whole) const {
    const std::string& whole_program_errors = whole.transcript().messages();
    Relocatable result = try_relocatable();
    if (result.record && is_ptxas_own_refusal(whole_program_errors, result.record->module)) {
      std::error_code ignored;
      if (result.attempt.object() == output_ && is_file(output_)) fs::remove(output_, ignored);
      return whole.deliver({});
    }
    if (result.record) {
      log(source_, ": relocatable, as whole-program mode cannot build it");
      remember_failure(result.record->module, whole_program_errors);
      // An importer may skip the failing attempt next time, and its object must come out the same.
      if (imports_of_kernels(result.record->module).empty())
        result.record->whole_program_error = first_source_error(whole_program_errors);
    }
    return result.attempt.deliver(result.record);
  }

  [[nodiscard]] std::string failure_key() const {
    Hasher key;
    key.add("failure").add(real_nvcc().native()).add(fs::current_path().native());
    for (const Argument& argument : command_.arguments()) key.add(argument.spelling);
    return key.digest();
  }

  // Notes a function that whole-program mode lacked. While a kernel still calls it, that mode is sure to fail again.
  void remember_failure(const Module& module, std::string_view errors) const {
    for (const std::string& name : imports_of_kernels(module)) {
      const bool is_cause = contains(errors, cat("function '", name, '\'')) || is_device_launch(name);
      if (is_cause) return cache().store(failure_key(), name);
    }
  }

  [[nodiscard]] std::optional<int> skip_known_failure() const {
    const std::optional<std::string> missing = cache().find(failure_key());
    if (!missing || missing->empty()) return std::nullopt;
    const Relocatable result = try_relocatable();
    if (result.record && has(imports_of_kernels(result.record->module), *missing)) {
      log(source_, ": relocatable, as it still needs ", demangle(*missing));
      return result.attempt.deliver(result.record);
    }
    if (result.record) cache().store(failure_key(), "");
    return std::nullopt;
  }

  NvccCommand command_;
  std::string source_;
  fs::path output_;
  bool has_rdc_meaning_;
};

}  // namespace

RdcRequest rdc_request(const NvccCommand& command) {
  const std::optional<std::string> rdc = command.value("relocatable-device-code");
  if (command.has("device-w") || (rdc && *rdc != "true")) return RdcRequest::ByHand;
  if (std::ranges::any_of(command.arguments(), names_lto_target)) return RdcRequest::ByHand;
  if (!rdc && !command.has("device-c") && !command.has("dlink-time-opt") && !command.has("lto"))
    return RdcRequest::None;
  return settings().optimize_explicit_rdc ? RdcRequest::Decide : RdcRequest::ByHand;
}

NvccCommand without_rdc_options(NvccCommand command) {
  if (command.has("device-c")) command.add({"-c"});
  return command.remove({"device-c", "relocatable-device-code", "dlink-time-opt", "lto", "gen-opt-lto"});
}

int compile_cuda(const NvccCommand& command, const fs::path& output, bool has_rdc_meaning) {
  return Compilation(command, output, has_rdc_meaning).run();
}

}  // namespace autordc
