#include "autordc/compile/objects/whole_program_object.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/host_symbols.hpp"
#include "autordc/compile/objects/header_variables.hpp"
#include "autordc/compile/objects/relocatable_attempt.hpp"
#include "autordc/compile/verdict/rdc_limits.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/record/signs.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/twin/full_twin.hpp"
#include "autordc/twin/movable.hpp"
#include "autordc/twin/recipe.hpp"
#include "autordc/twin/unused_options.hpp"

namespace autordc {
namespace {

// Whether it has anything but kernels that another file's device code could need.
bool has_more_than_kernels(const Record& record) {
  return record.calls_runtime_stubs || !record.summary.pointers.empty() ||
         std::ranges::any_of(record.summary.symbols, [](const DeviceSymbol& symbol) {
           return symbol.kind != SymbolKind::Kernel && (symbol.linkage != Linkage::Private || symbol.is_from_header);
         });
}

bool is_object(const fs::path& path) {
  if (!is_file(path)) return false;
  const MappedFile file(path);
  return elf::is_elf(file.bytes()) || is_llvm_bitcode(file.bytes());
}

bool has_symbols(const Summary& summary, SymbolKind kind) {
  return std::ranges::count(summary.symbols, kind, &DeviceSymbol::kind) > 0;
}

// Whether the file shows by itself that a link will join it: it uses an extern variable, calls through a pointer for
// which it has no function, or has a copy that it only sets, or only reads as zero.
bool needs_other_code(const Summary& summary) {
  const auto means_anothers = [](const DeviceSymbol& symbol) {
    const bool is_one_sided =
        symbol.copy_use == CopyUse::Sets || (symbol.copy_use == CopyUse::Reads && symbol.is_blank);
    return symbol.linkage == Linkage::Imported ||
           (symbol.linkage == Linkage::Weak && symbol.kind != SymbolKind::Function && is_one_sided);
  };
  return std::ranges::any_of(summary.symbols, means_anothers) || !summary.pointers.lacked_targets().empty();
}

bool provides_function(const Summary& summary) {
  return std::ranges::any_of(summary.symbols, [](const DeviceSymbol& symbol) {
    return symbol.kind == SymbolKind::Function && symbol.linkage == Linkage::Strong;
  });
}

// Whether the file calls through pointers that a link could turn into direct calls. Only a link does that, so under
// AUTORDC_EXPLICIT_RDC=optimize they would otherwise be slower than with the -rdc that was asked for.
bool wants_direct_calls(const Settings& settings, const Record& record) {
  const PointerFacts& pointers = record.summary.pointers;
  const auto has_target = [&pointers](const std::string& prototype) { return pointers.has_target(prototype); };
  return (record.has_rdc_meaning || settings.direct_calls) && record.options.allows_lto() &&
         std::ranges::any_of(pointers.called_prototypes, has_target);
}

bool can_be_assembled(const Context& context, const Transcript& transcript, const DevicePass& pass) {
  const std::string ptxas = transcript.tool("ptxas");
  const std::string architecture = "-arch=" + pass.architecture.real_name();
  const std::string key = digest_of("can be assembled", stamp_of(ptxas), architecture, MappedFile(pass.ptx).bytes());
  if (const std::optional<bool> known = context.step_cache().recall<bool>(key)) return *known;

  const Outcome outcome =
      context.run({.words = {ptxas, "-O0", architecture, pass.ptx, "-o", context.scratch().new_folder() / "check"}});
  if (would_end_so_again(outcome)) context.step_cache().store(key, serialize(outcome.succeeded()));
  return outcome.succeeded();
}

class Finisher {
 public:
  explicit Finisher(SourceJob& job)
      : context_(job.context),
        job_(job),
        whole_(job.whole),
        record_(job.start_record()),
        signs_(read_signs(whole_.transcript())),
        root_(job.root(whole_.transcript())),
        digests_(digest_sources(whole_.transcript(), device_texts(whole_.transcript()), root_)) {}

  std::optional<int> run() {
    // A twin that is known to be wanted starts now, and runs beside the rest of the compile.
    if (is_twin_expected()) start_twin(twin_);

    if (!whole_.reach(Stage::Product)) return std::nullopt;
    if (!is_object(whole_.product())) return whole_.deliver();  // As with -Xcompiler -fsyntax-only, or -S.

    WholeProgramEvidence evidence = whole_program_evidence(context_, whole_.transcript(), whole_.product());
    if (needs_other_files(context_, whole_)) return std::nullopt;

    record_.summary = std::move(evidence.summary);
    record_.calls_runtime_stubs = evidence.calls_runtime_stubs;
    if (job_.has_rdc_meaning && !keeps_rdc_meaning()) return std::nullopt;

    add_twin_or_recipe();
    log("{}: whole-program{}", job_.source, record_.twin ? ", with its twin inside" : "");
    return deliver();
  }

 private:
  [[nodiscard]] bool is_twin_expected() const { return context_.settings().portable || signs_.is_meant_for_others; }

  // It stands in for the source's path. No edit to host code may change it, or the link would assemble the twin again.
  [[nodiscard]] std::string name_for_twin() const {
    Hasher name;
    name.add(fs::absolute(job_.source).lexically_relative(*root_).native());
    for (const DevicePass& pass : whole_.transcript().device_passes()) name.add(MappedFile(pass.ptx).bytes());
    return name.digest();
  }

  // Does nothing if `twin` has been started already.
  void start_twin(std::optional<Attempt>& twin, CodeForm form = CodeForm::Full) {
    if (twin) return;

    const fs::path folder = job_.workshop.side_folder(form == CodeForm::Full ? "twin" : "machine-twin");
    NvccCommand command = twin_command(confined_to(job_.command, folder), in_form(record_, form), RdcMacro::Hidden);

    // A module ID and the IR both hold the source's folder, unless the front end is told of another.
    Environment environment;
    const bool hides_folder = root_ && !command.has("device-debug") && !command.has("generate-line-info");
    if (hides_folder) {
      command.add({"-Xcicc", fmt::format("--orig_src_path_name,{},--orig_src_file_name,twin.cu", name_for_twin())});
      environment["PWD"] = "/proc/self/cwd";
    }

    twin.emplace(std::move(command), folder / "twin.out", job_.workshop, environment);
    if (!signs_.has_runtime_stubs) twin->borrow_texts(whole_, true);
    if (form == CodeForm::Full) weakened_ = weaken_header_variables(job_, *twin);

    if (hides_folder && twin->is_stepwise() && twin->reach(Stage::Text))
      take_root_out_of_markers(twin->transcript(), *root_);
    twin->allow(Stage::Product);
  }

  // False if the file must be relocatable: its own code differs under rdc, or a kernel could lose by being
  // whole-program. Most files show without a second compile that neither is so.
  bool keeps_rdc_meaning() {
    if (job_.may_test_rdc_macro(whole_)) {
      RdcMacroAttempt macro_attempt(job_);
      if (macro_attempt.is_forbidden() || macro_attempt.differs_from(whole_)) return false;
    }

    // A file that wants direct calls is made by the link in any case.
    if (wants_direct_calls(context_.settings(), record_)) return true;
    return !may_break_rdc_limits(job_, record_, [this] {
      start_twin(twin_);
      return finish_twin(*twin_, weakened_);
    });
  }

  // The form of the relocatable code that the object may hold. See twin/full_twin.hpp.
  [[nodiscard]] CodeForm allowed_form() const {
    const bool has_ptx = std::ranges::any_of(record_.targets, &Target::is_ptx);
    if (has_ptx || context_.settings().portable || !has_symbols(record_.summary, SymbolKind::Kernel))
      return CodeForm::Full;
    return CodeForm::MachineCodeOnly;
  }

  // nvcc has built the object, so a twin that fails matters only if a link asks for it.
  void embed_twin() {
    start_twin(twin_);
    if (allowed_form() != CodeForm::Full) start_twin(machine_twin_, allowed_form());

    record_.twin = finish_twin(*twin_, weakened_);
    if (!record_.twin || !machine_twin_) return;

    if (std::optional<Twin> machine_code = finish_twin(*machine_twin_, {})) {
      withhold_twin(context_.cache(), record_, std::move(*machine_code));
    } else {
      record_.twin.reset();
    }
  }

  std::optional<Twin> finish_twin(Attempt& attempt, const Strings& weakened) const {
    if (attempt.reach(Stage::Product)) {
      Twin twin = read_twin(attempt.transcript(), attempt.product());
      note_weakened(weakened, twin.summary);
      mark_what_host_sets(record_.summary, twin.summary);
      return twin;
    }

    const std::string problem = describe_twin_failure(attempt.outcome());
    if (context_.settings().portable) throw Error("cannot make {} portable\n{}", job_.source, problem);
    log("{}: no twin: {}", job_.source, problem);
    return std::nullopt;
  }

  void add_twin_or_recipe() {
    std::optional<MadeRecipe> made_recipe;
    if (!context_.settings().portable)
      made_recipe = make_recipe(context_, job_.command, whole_.transcript(), digests_, job_.output, root_);
    if (made_recipe) record_.recipe = made_recipe->recipe;

    const bool may_be_needed = has_more_than_kernels(record_) || signs_.has_own_kernels;
    record_.wants_direct_calls = wants_direct_calls(context_.settings(), record_);
    const bool has_variables = has_symbols(record_.summary, SymbolKind::Variable);
    record_.forbids_rdc_macro = has_variables && forbids_rdc_macro(job_, whole_);

    // A twin that a link makes has its headers' variables as they are, which would keep it out of LTO. See
    // header_variables.hpp.
    const bool needs_weak_variables = record_.forbids_rdc_macro && provides_function(record_.summary);
    // One that was made only to judge the file's kernels would otherwise be made again by a link.
    const bool has_twin_already = twin_ && allowed_form() == CodeForm::Full;
    const bool will_be_joined =
        needs_other_code(record_.summary) || record_.calls_runtime_stubs || record_.wants_direct_calls;
    const bool only_compile_can_make_it = needs_weak_variables || (!made_recipe && may_be_needed);
    if (is_twin_expected() || has_twin_already || will_be_joined || only_compile_can_make_it) embed_twin();

    if (!job_.has_rdc_meaning && (has_variables || has_more_than_kernels(record_)))
      prepare_for_rdc_macro(made_recipe && made_recipe->has_all_host_options);

    repeatable_.push_back(whole_.transcript());
    if (record_.recipe) drop_unused_options(context_, repeatable_, *record_.recipe);
  }

  [[nodiscard]] std::string digest_of_all_texts(const Attempt& attempt) const {
    return digest_sources(attempt.transcript(), all_texts(attempt.transcript()), root_).timeless;
  }

  // If __CUDACC_RDC__ changes the file's code, a link may need the object that it gives with the macro. The record gets
  // the digest by which the link can check its own compile of that. If the link cannot compile it, it is made now.
  void prepare_for_rdc_macro(bool link_can_compile) {
    if (record_.forbids_rdc_macro || !job_.may_test_rdc_macro(whole_)) return;

    RdcMacroAttempt macro_attempt(job_, link_can_compile ? CodeForm::Full : allowed_form());
    record_.forbids_rdc_macro = macro_attempt.is_forbidden();
    if (!macro_attempt.differs_from(whole_)) return;

    if (link_can_compile) {
      record_.recipe->rdc_object_digest = digest_of_all_texts(macro_attempt.attempt());
      repeatable_.push_back(macro_attempt.attempt().transcript());
    } else {
      object_with_macro_ = macro_attempt.object();
    }
    record_.may_need_rdc_macro = link_can_compile || object_with_macro_;
  }

  // The object is still IR if LTO was kept, or if -flto came where the command does not show it. See
  // options/host_options.hpp. clang's IR has no place for a record, so a file that has only kernels stays as nvcc made
  // it.
  int deliver() {
    const std::string first_object = read_file(whole_.product());
    const bool is_bitcode = is_llvm_bitcode(first_object);
    if (is_bitcode && !has_more_than_kernels(record_) && !record_.twin) return whole_.deliver();

    if (has_host_ir(first_object)) {
      log("{}: its host code is compiled again, with -fno-lto", job_.source);
      if (!whole_.redo_host_compile("-fno-lto")) return whole_.deliver();
    }

    const MappedFile object(whole_.product());
    if (root_) make_movable(context_.cache(), record_, *root_, object.bytes());
    return whole_.deliver(with_record(object.bytes(), record_, object_with_macro_));
  }

  const Context& context_;
  SourceJob& job_;
  Attempt& whole_;
  Record record_;
  Signs signs_;
  std::optional<fs::path> root_;
  SourceDigests digests_;
  std::optional<Attempt> twin_;
  std::optional<Attempt> machine_twin_;
  std::vector<Transcript> repeatable_;  // The compiles that a link may repeat from the recipe.
  std::optional<std::string> object_with_macro_;
  Strings weakened_;  // In the twin.
};

}  // namespace

// An extern function in the PTX proves nothing, since the driver supplies some, and only ptxas knows which. With no sm_
// target for an architecture, nvcc does not have ptxas judge that PTX, so it is run here.
bool needs_other_files(const Context& context, Attempt& whole) {
  if (!has_extern_functions(whole.transcript())) return false;
  if (!whole.reach(Stage::Cubins)) return true;

  const Transcript& transcript = whole.transcript();
  const std::vector<Target> targets = transcript.targets();
  return std::ranges::any_of(transcript.device_passes(), [&](const DevicePass& pass) {
    const auto is_assembled = [&pass](const Target& target) {
      return !target.is_ptx() && target.virtual_architecture == pass.architecture;
    };
    return std::ranges::none_of(targets, is_assembled) && !can_be_assembled(context, transcript, pass);
  });
}

std::optional<int> deliver_whole_program_object(SourceJob& job) {
  job.whole.allow(Stage::Product);
  if (!job.whole.reach(Stage::Ptx)) return std::nullopt;
  return Finisher(job).run();
}

}  // namespace autordc
