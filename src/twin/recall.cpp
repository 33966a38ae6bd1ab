#include "autordc/twin/recall.hpp"

#include "autordc/options/words.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/cached_step.hpp"
#include "autordc/toolkit/compile_messages.hpp"
#include "autordc/toolkit/invocation.hpp"
#include "autordc/toolkit/steps.hpp"
#include "autordc/twin/movable.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

fs::path host_compiler(const Recipe& recipe) {
  Strings folders = trusted_program_folders();
  if (const std::optional<fs::path> driver = link_driver(); driver && driver->is_absolute())
    folders.push_back(driver->parent_path());

  if (const std::optional<fs::path> path = find_program(recipe.host_compiler, folders)) return *path;
  throw Error("its host compiler, {}, is not on PATH\nfix: put it on PATH for the link", recipe.host_compiler);
}

// The twin runs in a folder that the record names, so nothing may be loaded from the current folder.
// nvcc adds to LD_LIBRARY_PATH in a way that leaves an empty entry, which means that folder, unless it is set.
Environment replay_environment(const Recipe& recipe, const fs::path& scratch) {
  Environment variables = clean_environment();
  ask_for_huge_pages(variables);

  Strings libraries = split(environment("LD_LIBRARY_PATH"), ':');
  std::erase_if(libraries, [](const std::string& folder) { return !folder.starts_with('/'); });
  libraries.push_back(scratch / "no-libraries");
  variables["LD_LIBRARY_PATH"] = join(libraries, ":");
  variables["PATH"] = join(trusted_program_folders(), ":");

  for (const char* name : kIncludeVariables) variables[name] = std::nullopt;
  for (const std::string& entry : recipe.environment)
    variables[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  return variables;
}

constexpr const char* kFix =
    "\nfix: compile it again; to ship objects without their source, compile with AUTORDC_PORTABLE=1, or with the "
    "option --autordc-portable=1 where variables do not reach the compile";

std::string changed_source_message(const Record& record) {
  return fmt::format("{}, or a header that it includes, has changed since it was compiled", record.source);
}

using Change = NvccCommand (*)(NvccCommand, const Record&, RdcMacro);

NvccCommand command_of(const Record& record, const Recipe& recipe, const fs::path& scratch) {
  // A response file reaches the host compiler without passing through nvcc's shell.
  const std::string host_options = scratch / "host.rsp";
  write_file(host_options, response_file(recipe.preprocessor_options));

  Strings words{"-c", "-x", "cu", recipe.source, "-ccbin", host_compiler(recipe), "-Xcompiler", '@' + host_options};
  append(words, recipe.nvcc_options);
  for (const std::string& option : record.options.ptxas) {
    if (!record.options.is_assembled_at_link()) append(words, {"-Xptxas", option});
  }
  return NvccCommand(words);
}

// The names of static symbols hold the module ID, which nvcc may choose at random, and takes from no option.
Outcome run_steps(const Context& context, const Transcript& listing, Command command, const StepOrigin& origin,
                  const std::optional<std::string>& module_id) {
  StepGraph graph = read_steps(listing);
  graph.environment.merge(command.environment);
  command.environment = graph.environment;
  for (const DevicePass& pass : listing.device_passes()) {
    if (module_id) write_file(pass.module_id, *module_id);
  }

  for (const Step& step : graph.steps) {
    if (graph.is_idle(step)) continue;

    const bool is_compiler = step.kind == StepKind::DeviceFrontEnd || step.kind == StepKind::Assemble;
    std::optional<CachedStep> cached;
    if (is_compiler && context.step_cache().is_on()) cached = CachedStep::of(context, graph, step, origin);

    const fs::path id_file = step.find(kModuleIdOption).value_or("");
    const std::optional<Outcome> known = cached ? cached->restore(id_file, is_file(id_file)) : std::nullopt;
    command.words = {"/bin/sh", "-c", "exec " + (module_id ? without_writing_module_id(step.shell) : step.shell)};
    Outcome outcome = known ? *known : context.run(command);
    if (cached && !known) cached->store(outcome, id_file);
    if (!outcome.succeeded()) return outcome;
  }
  return {};
}

// One run of nvcc from a recipe. Its files last as long as it does.
struct Rerun {
  Rerun(const Context& context, const Record& record, const Recipe& recipe, Change change, RdcMacro macro,
        const std::optional<std::string>& module_id = {})
      : scratch(context.scratch().new_folder()), product(scratch / "twin.out") {
    NvccCommand nvcc = command_of(record, recipe, scratch);
    if (recipe.has_host_debug_information && change == relocatable_object_command) nvcc.add({"-g"});
    nvcc = change(confined_to(nvcc, scratch), record, macro).add({"-o", product});

    const auto run_nvcc = [&](const std::string& option) {
      Command command = private_invocation(context, NvccCommand(nvcc).add({option}));
      command.folder = recipe.folder;
      command.environment.merge(replay_environment(recipe, scratch));
      command.environment["TMPDIR"] = scratch;

      outcome = context.run(command);
      transcript = Transcript(outcome.errors, command.folder);
      outcome.errors = transcript.messages();
      return command;
    };

    // Only steps that run one by one can be taken from the cache.
    const bool may_run_steps = nvcc.has("fatbin") && context.nvcc().program && !context.settings().runs_nvcc_whole;
    if (module_id || may_run_steps) {
      const Command command = run_nvcc("-dryrun");
      const StepOrigin origin{recipe.folder, scratch, digest_of(record.summary.id, recipe.output)};
      try {
        if (outcome.succeeded()) outcome = run_steps(context, transcript, command, origin, module_id);
        return;
      } catch (const FormatError& error) {
        if (module_id) throw;
        log("{}: nvcc runs whole, because {}", record.source, error.what());
      }
    }
    run_nvcc("-v");
  }
  Rerun(const Rerun&) = delete;
  Rerun& operator=(const Rerun&) = delete;
  ~Rerun() {
    std::error_code ignored;
    fs::remove_all(scratch, ignored);
  }

  fs::path scratch;
  fs::path product;
  Outcome outcome;
  Transcript transcript{""};
};

// The folders in which the compile might be repeated, the likeliest first. A tree may have been copied, or its objects
// restored by ccache from another checkout.
std::vector<PlacedRecipe> possible_places(const Context& context, const Record& record, const fs::path& object) {
  const Recipe& recipe = *record.recipe;
  Strings candidates;
  const std::string object_path = fs::absolute(object).lexically_normal();
  const std::string output_suffix = '/' + fs::path(recipe.output).lexically_normal().native();
  if (object_path.ends_with(output_suffix))
    candidates.push_back(object_path.substr(0, object_path.size() - output_suffix.size() + 1));
  append(candidates, compile_folders(context.cache(), recipe));
  candidates.push_back(fs::current_path());

  // In a sandbox, the object is a link too.
  for (const fs::path& path : {fs::path(object_path), real_path(object)}) {
    for (fs::path above = path.parent_path(); above.has_relative_path(); above = above.parent_path())
      candidates.push_back(above);
  }
  std::erase(candidates, "");

  std::vector<PlacedRecipe> places;
  for (const std::string& candidate : candidates) {
    const fs::path folder = real_path(candidate);
    PlacedRecipe placed = place(record, folder);
    const bool is_known = std::ranges::any_of(places, [&](const auto& other) { return other.recipe.folder == folder; });
    const fs::path source = folder / placed.recipe.source;
    if (is_known || !is_file(source)) continue;
    if (is_safe(placed.recipe, placed.recipe.source) && is_safe_path(real_path(source).native()))
      places.push_back(std::move(placed));
    if (fs::path(record.source).is_absolute() && places.size() == 2) break;
  }
  return places;
}

// Makes the twin in the first place where the source is still the one that was compiled, and returns that place too.
std::pair<Twin, PlacedRecipe> replay_exactly(const Context& context, const Record& record, const fs::path& object,
                                             Change change = twin_command,
                                             const std::optional<std::string>& module_id = {}) {
  const RdcMacro macro = record.relocatable && !record.hides_rdc_macro ? RdcMacro::Defined : RdcMacro::Hidden;

  // It throws if the compiler is missing. Inside the loop, that would be reported as a change to the source.
  const fs::path compiler = host_compiler(*record.recipe);

  Strings problems;
  for (const PlacedRecipe& placed : possible_places(context, record, object)) {
    try {
      const Rerun rerun(context, record, placed.recipe, change, macro, module_id);
      if (!rerun.outcome.succeeded()) throw Error(describe_twin_failure(rerun.outcome));

      const Transcript& transcript = rerun.transcript;
      if (digest_sources(transcript, device_texts(transcript), placed.root).code == placed.recipe.code_digest)
        return {read_twin(transcript, rerun.product), placed};
      problems.push_back(fmt::format("{}\nor it was compiled with another {} than {}, which PATH gives here",
                                     changed_source_message(record), compiler.filename().native(), compiler.native()));
    } catch (const Error& error) {
      problems.push_back(fmt::format("{} or its headers may have changed: {}", record.source, error.what()));
    }
  }

  if (!problems.empty()) throw Error(problems[0] + kFix);
  throw Error("its source, {}, is gone{}", (fs::path(record.recipe->folder) / record.source).native(), kFix);
}

// Throws unless the recipe may be followed.
std::string cache_key(const Context& context, std::string_view purpose, const Record& record) {
  if (!record.recipe)
    throw Error("its compile cannot be repeated, and the object holds no twin\nfix: compile it with -dc");

  const Recipe recipe = place(record, record.recipe->folder.empty() ? "/folder" : record.recipe->folder).recipe;
  if (!is_safe(recipe, recipe.source) || !is_safe(record.options))
    throw Error("its record holds options that are not safe to repeat\nfix: compile it again");
  if (record.toolkit_version != context.toolkit().version) {
    throw Error(
        "it was compiled by CUDA {}, and this link uses CUDA {}\n"
        "fix: compile it again, or set AUTORDC_NVCC to the nvcc that compiled it",
        record.toolkit_version, context.toolkit().version);
  }

  return digest_of(purpose, context.toolkit().compile_identity, record.source, record.summary.id,
                   serialize(*record.recipe), serialize(record.options), serialize(record.targets));
}

}  // namespace

Twin recall_twin(const Context& context, const Record& record, const fs::path& object) {
  Twin twin = context.cache().remember(cache_key(context, "twin", record), [&] {
    log("{}: making its twin", record.source);
    return replay_exactly(context, record, object).first;
  });
  mark_what_host_sets(record.summary, twin.summary);
  return twin;
}

Blob recall_plain_ir(const Context& context, const Record& record, const fs::path& object, const std::string& module_id,
                     std::string_view code_digest) {
  return context.cache().remember(cache_key(context, fmt::format("plain IR of {}", code_digest), record), [&] {
    log("{}: making its plain IR", record.source);
    if (!is_plain(module_id)) throw Error("its module ID is damaged");
    return replay_exactly(context, record, object, plain_ir_command, module_id).first.fatbin;
  });
}

std::optional<std::string> recall_relocatable_object(const Context& context, const Record& own_record,
                                                     const fs::path& object, RdcMacro macro) {
  const bool hides_macro = macro == RdcMacro::Hidden;
  const Record record = in_form(own_record, CodeForm::Full);
  const std::string key = cache_key(context, hides_macro ? "object" : "object with the macro", record);

  // A twin has no code of the host compiler's, but an object has.
  const fs::path compiler = host_compiler(*record.recipe);
  return context.cache().remember(digest_of(key, stamp_of(compiler)), [&]() -> std::optional<std::string> {
    log("{}: compiling it again as relocatable{}", record.source, hides_macro ? "" : ", with __CUDACC_RDC__");
    const auto [recipe, root] = replay_exactly(context, record, object).second;

    const Rerun rerun(context, record, recipe, relocatable_object_command, macro);
    if (!rerun.outcome.succeeded()) {
      if (!hides_macro && first_source_error(rerun.outcome.errors)) return std::nullopt;
      throw Error(describe_twin_failure(rerun.outcome));
    }

    const std::string& expected = hides_macro ? recipe.object_digest : recipe.rdc_object_digest;
    if (digest_sources(rerun.transcript, all_texts(rerun.transcript), root).timeless != expected)
      throw Error(changed_source_message(record) + kFix);

    const Record relocatable{.source = record.source,
                             .toolkit_version = record.toolkit_version,
                             .relocatable = true,
                             .uses_openmp = record.uses_openmp,
                             .targets = record.targets,
                             .options = record.options,
                             .summary = relocatable_summary(context, rerun.transcript, rerun.product),
                             .hides_rdc_macro = hides_macro};
    return with_record(MappedFile(rerun.product).bytes(), relocatable);
  });
}

}  // namespace autordc
