#include "autordc/compile/verdict/verdict.hpp"

#include <regex>
#include "autordc/binary/symbol_names.hpp"
#include "autordc/compile/objects/header_variables.hpp"
#include "autordc/compile/objects/relocatable_attempt.hpp"
#include "autordc/compile/objects/whole_program_object.hpp"
#include "autordc/ptx/call_graph.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/record/signs.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/compile_messages.hpp"
#include "autordc/toolkit/declarations.hpp"
#include "autordc/toolkit/device_messages.hpp"
#include "autordc/toolkit/forecast.hpp"
#include "autordc/twin/movable.hpp"
#include "autordc/twin/recipe.hpp"
#include "autordc/twin/unused_options.hpp"

namespace autordc {
namespace {

bool names_lto_target(const Argument& argument) {
  return argument.has_role(Role::Target) && contains(argument.value, "lto_");
}

// The options that take the place of one that names a target such as lto_90. IR for one architecture can be linked for
// any later one, so machine code alone could not take its place, and PTX is asked for too.
Strings without_lto_target(const Argument& argument) {
  if (argument.is("gpu-architecture")) return {"--gpu-architecture=" + replace_all(argument.value, "lto_", "sm_")};

  static const std::regex lto_target("lto_([0-9a-z]+)");
  Strings options;
  for (const char* replacement : {"sm_$1", "compute_$1"}) {
    const std::string value = std::regex_replace(argument.value, lto_target, replacement);
    options.push_back(fmt::format("--{}={}", argument.option->name, value));
  }
  return options;
}

// ptxas refused the code for something other than a missing symbol, such as its use of constant memory.
bool is_ptxas_own_refusal(std::string_view errors, const Summary& relocatable) {
  return has_ptxas_error(errors) && std::ranges::none_of(relocatable.symbols, [](const DeviceSymbol& symbol) {
           return (symbol.linkage == Linkage::Imported || symbol.is_also_imported) && !is_driver_function(symbol.name);
         });
}

class Compilation {
 public:
  Compilation(const Context& context, NvccCommand command, fs::path output, bool has_rdc_meaning)
      : job_(context, std::move(command), std::move(output), has_rdc_meaning),
        first_macro_(has_rdc_meaning ? RdcMacro::Defined : RdcMacro::Hidden) {}

  int run() {
    Attempt& whole = job_.whole;
    const bool has_text = whole.is_stepwise() && whole.reach(Stage::Text);
    if (has_text && find_redefinition()) return compile_relocatable();

    const Forecast expected = has_text ? read_forecast() : Forecast::SelfContained;
    if (expected == Forecast::Importer && is_surely_importer()) return compile_relocatable();

    // If the forecast is in doubt, the device's side runs alone until the verdict is in. The host's front end would
    // have to run again for a relocatable object.
    const bool is_in_doubt = expected != Forecast::SelfContained;
    const bool is_refused = is_in_doubt && (!whole.reach(Stage::Ptx) || needs_other_files(job_.context, whole));
    if (!is_refused) {
      relocatable_.reset();
      if (const std::optional<int> status = deliver_whole_program_object(job_)) return *status;
    }

    // A crash, a lack of memory or a full disk must not turn a file relocatable.
    const Outcome refusal = whole.outcome();
    if (refusal.signal != 0 || failed_outside_the_source(refusal.errors) || !whole.was_listed()) return whole.deliver();
    return compile_relocatable();
  }

 private:
  [[nodiscard]] Forecast read_forecast() const {
    ToolkitHeaders headers(job_.whole.transcript());
    return forecast(
        MappedFile(device_texts(job_.whole.transcript()).back()).bytes(),
        [&headers](std::string_view file) { return headers.is_in_toolkit_folder(file) || is_standard_header(file); });
  }

  // It is the host's text that counts.
  [[nodiscard]] std::optional<std::string> find_redefinition() const {
    if (!job_.whole.was_preprocessed()) return std::nullopt;
    const Transcript& transcript = job_.whole.transcript();
    ToolkitHeaders headers(transcript);
    const auto is_skipped = [&headers](std::string_view file) {
      return headers.contains(file) || is_standard_header(file);
    };
    return redefined_variable(variable_declarations(MappedFile(all_texts(transcript).back()).bytes(), is_skipped));
  }

  // A redefinition is told in the same words, whether or not the whole-program attempt has met it.
  [[nodiscard]] std::string describe_refusal() const {
    if (const std::optional<std::string> name = find_redefinition())
      return fmt::format("a redefinition of {}, which the file both declares extern and defines", *name);
    return first_source_error(job_.whole.outcome().errors).value_or("");
  }

  // Takes the relocatable attempt as far as its PTX, and looks there for proof that whole-program mode must fail.
  bool is_surely_importer() {
    // Two attempts that run side by side cannot both have the intermediate files that the user has named.
    if (names_its_files(job_.command)) return false;

    Attempt& attempt = start_relocatable(true);
    attempt.allow(Stage::HostText);
    const bool has_borrowed = first_macro_ == RdcMacro::Hidden;
    if (!attempt.reach(Stage::Ptx) || (has_borrowed && read_signs(attempt.transcript()).has_runtime_stubs)) {
      relocatable_.reset();
      return false;
    }

    return std::ranges::any_of(attempt.transcript().device_passes(), [](const DevicePass& pass) {
      return ptx::surely_calls_out(ptx::parse(MappedFile(pass.ptx).bytes()));
    });
  }

  // With the macro hidden, the whole-program attempt's preprocessed texts can be used again. They differ only in having
  // stubs in place of the device runtime, so the device's serve only if no code leads to a stub. On a forecast, that is
  // not known yet.
  Attempt& start_relocatable(bool is_on_forecast) {
    const Attempt& whole = job_.whole;
    Attempt& attempt = relocatable_.emplace(job_, first_macro_).attempt();
    if (first_macro_ == RdcMacro::Defined) return attempt;

    const bool has_no_stubs = is_on_forecast || (whole.has_ptx() && !read_signs(whole.transcript()).has_runtime_stubs);
    attempt.borrow_texts(whole, has_no_stubs);
    relocatable_->weaken_header_variables(job_);
    return attempt;
  }

  // Unless the user asked for rdc, the file sees __CUDACC_RDC__ only if it does not compile without. If rdc fails too,
  // its errors are the ones to show: none of them is one that rdc would have cured.
  int compile_relocatable() {
    if (!relocatable_) start_relocatable(false);

    // If the text with weakened variables fails, start again without them. Any error must be about what the user wrote.
    if (relocatable_->has_changed_text() && !relocatable_->attempt().reach(Stage::Product))
      relocatable_.emplace(job_, first_macro_);

    Attempt& first = relocatable_->attempt();
    if (first.reach(Stage::Product)) return deliver(*relocatable_);
    if (first_macro_ == RdcMacro::Defined || failed_outside_the_source(first.outcome().errors)) return first.deliver();

    // Try with the macro, unless it leaves the code as it was, which would fail in the same way.
    const std::optional<std::string> first_code = code_digest(first);
    RelocatableAttempt with_macro(job_, RdcMacro::Defined);
    Attempt& second = with_macro.attempt();
    const bool has_same_code = second.is_stepwise() && second.reach(Stage::Text) && code_digest(second) == first_code;
    if (!has_same_code && second.reach(Stage::Product)) return deliver(with_macro);
    if (second.was_preprocessed() && !first.was_preprocessed()) return second.deliver();
    return first.deliver();
  }

  static std::optional<std::string> code_digest(const Attempt& attempt) {
    if (!attempt.is_stepwise() || !attempt.was_preprocessed()) return std::nullopt;
    return digest_sources(attempt.transcript(), all_texts(attempt.transcript())).code;
  }

  int deliver(RelocatableAttempt& relocatable) {
    Attempt& attempt = relocatable.attempt();
    if (!is_file(attempt.product())) return attempt.deliver();

    Record record = relocatable.finish_record();
    if (is_ptxas_own_refusal(job_.whole.outcome().errors, record.summary)) return job_.whole.deliver();

    log("{}: relocatable, as whole-program mode cannot build it{}", job_.source,
        record.hides_rdc_macro ? "" : ", and with __CUDACC_RDC__");

    // The refusal is recorded only for a file whose kernels import nothing. Any other may have been spared the failing
    // attempt, and its object must come out the same either way.
    if (!kernels_reach_import(record.summary)) record.whole_program_error = describe_refusal();

    // If the macro would change the code, the object carries that version too, for a link that needs it.
    std::optional<std::string> object_with_macro;
    record.forbids_rdc_macro = record.hides_rdc_macro && forbids_rdc_macro(job_, attempt);
    if (record.hides_rdc_macro && !record.forbids_rdc_macro && job_.may_test_rdc_macro(attempt)) {
      RdcMacroAttempt macro_attempt(job_);
      record.forbids_rdc_macro = macro_attempt.is_forbidden();
      if (macro_attempt.differs_from(attempt)) object_with_macro = macro_attempt.object();
      if (object_with_macro) attempt.depend_on(macro_attempt.attempt());
    }

    record.may_need_rdc_macro = object_with_macro.has_value();
    const MappedFile object(attempt.product());
    if (!relocatable.has_changed_text()) add_recipe(attempt.transcript(), object.bytes(), record);
    return attempt.deliver(with_record(object.bytes(), record, object_with_macro));
  }

  // For the plain IR that tuning may ask for.
  void add_recipe(const Transcript& transcript, std::string_view object, Record& record) const {
    if (job_.context.settings().portable || !record.options.allows_lto()) return;

    const std::optional<fs::path> root = job_.root(transcript);
    const SourceDigests digests = digest_sources(transcript, device_texts(transcript), root);
    const std::optional<MadeRecipe> made =
        make_recipe(job_.context, job_.command, transcript, digests, job_.output, root);
    if (!made) return;

    record.recipe = made->recipe;
    record.recipe->exact_digest.clear();  // It depends on which attempt has preprocessed the text.
    drop_unused_options(job_.context, {transcript}, *record.recipe);
    if (root) make_movable(job_.context.cache(), record, *root, object);
  }

  SourceJob job_;
  RdcMacro first_macro_;
  std::optional<RelocatableAttempt> relocatable_;
};

}  // namespace

RdcRequest rdc_request(const Settings& settings, const NvccCommand& command) {
  const std::optional<std::string> rdc = command.value("relocatable-device-code");
  if (command.has("device-w") || (rdc && *rdc != "true")) return RdcRequest::ByHand;

  const bool asks_for_lto =
      command.has("dlink-time-opt") || command.has("lto") || std::ranges::any_of(command.arguments(), names_lto_target);
  if (!rdc && !command.has("device-c") && !asks_for_lto) return RdcRequest::None;
  return settings.optimize_explicit_rdc ? RdcRequest::Decide : RdcRequest::ByHand;
}

NvccCommand without_rdc_options(NvccCommand command) {
  if (command.has("device-c")) command.add({"-c"});

  Strings targets;
  for (const Argument& argument : command.arguments()) {
    if (names_lto_target(argument)) append(targets, without_lto_target(argument));
  }

  command.remove_if(names_lto_target).add(targets);
  return command.remove({"device-c", "relocatable-device-code", "dlink-time-opt", "lto", "gen-opt-lto"});
}

int compile_cuda(const Context& context, const NvccCommand& command, const fs::path& output, bool has_rdc_meaning) {
  try {
    return Compilation(context, command, output, has_rdc_meaning).run();
  } catch (const FormatError& error) {
    Workshop workshop(context, command, output);
    workshop.run_nvcc_whole(error.what());
    Attempt plain(NvccCommand(command).add({"-rdc=true"}), output, workshop);

    // Inline PTX with a mistake cannot be read either, and ptxas has the words for that.
    if (plain.reach(Stage::Product)) {
      say(Severity::Warning, fmt::format("compiling {} with plain -rdc=true, which may be slower\n"
                                         "autordc cannot read this toolkit's intermediate files: {}",
                                         command.inputs()[0], error.what()));
    }
    return plain.deliver();
  }
}

}  // namespace autordc
