#include "autordc/twin/twin.hpp"

#include "autordc/options/words.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/support/cache.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/toolkit/symbol_names.hpp"
#include "autordc/toolkit/toolkit.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

// With the macro hidden, the twin has the meaning that the file's host code was compiled with.
// The register cap is left to ptxas at the link, since in IR it would spread to other files' kernels.
Command twin_command(NvccCommand command, const Record& record, RdcMacro macro, const fs::path& scratch) {
  if (record.options.is_assembled_at_link()) command.remove({"maxrregcount"});
  command.remove_if([](const Argument& argument) { return argument.has_role(Role::Target); })
      .remove({"compile", "output-file", "output-directory", "generate-dependencies-with-compile", "dependency-output",
               "generate-nonsystem-dependencies-with-compile", "dependency-target-name", "generate-dependency-targets",
               "keep", "keep-dir", "save-temps", "verbose", "Werror", "time", "fdevice-time-trace"})
      .add(relocatable_targets(record))
      .add({"-rdc=true", "-fatbin", "-w", "-v", "-keep", "-keep-dir", scratch, "-o", scratch / "twin.out"});
  if (macro == RdcMacro::Hidden) command.add({"-U__CUDACC_RDC__", "-D__CUDACC_INTERNAL_NO_STUBS__"});
  Command invocation = command.invocation(real_nvcc());
  invocation.environment["TMPDIR"] = scratch;
  return invocation;
}

CompiledTwin run_twin_command(const Command& command, const fs::path& scratch) {
  const Outcome outcome = run(command);
  const Transcript transcript(outcome.errors, command.folder);
  if (!outcome.succeeded()) {
    throw Error("nvcc failed to compile it again", outcome.signal != 0 ? cat(", with signal ", outcome.signal) : "",
                ":\n", trim(transcript.messages()).substr(0, 2000));
  }
  const Blob fatbin(read_file(scratch / "twin.out"));
  CompiledTwin compiled{{relocatable_module(transcript), digest_of(fatbin.bytes()), fatbin},
                        digest_sources(transcript)};
  fs::remove_all(scratch);
  return compiled;
}

fs::path host_compiler(const Recipe& recipe) {
  Strings folders = trusted_program_folders();
  if (const std::optional<fs::path> driver = link_driver(); driver && driver->is_absolute())
    folders.push_back(driver->parent_path());
  const std::optional<fs::path> path = find_program(recipe.host_compiler, folders);
  if (!path)
    throw Error("its host compiler, ", recipe.host_compiler, ", is not on PATH\nfix: put it on PATH for the link");
  return *path;
}

// The twin runs in a folder that the record names, so nothing may be loaded from the current folder.
// nvcc adds to LD_LIBRARY_PATH in a way that leaves an empty entry, which means that folder, unless it is set.
Environment replay_environment(const Recipe& recipe, const fs::path& scratch) {
  Environment variables = clean_environment();
  Strings libraries = split(environment("LD_LIBRARY_PATH"), ':');
  std::erase_if(libraries, [](const std::string& folder) { return !folder.starts_with('/'); });
  libraries.push_back(scratch / "no-libraries");
  variables["LD_LIBRARY_PATH"] = join(libraries, ":");
  variables["PATH"] = join(trusted_program_folders(), ":");
  for (const std::string& name : include_variables()) variables[name] = std::nullopt;
  for (const std::string& entry : recipe.environment)
    variables[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  return variables;
}

CompiledTwin replay(const Record& record, const fs::path& compiler, const fs::path& folder) {
  const Recipe& recipe = *record.recipe;
  const fs::path scratch = new_scratch_folder();
  // A response file reaches the preprocessor without passing through nvcc's shell.
  write_file(scratch / "preprocessor.rsp", response_file(recipe.preprocessor_options));
  Strings words{
      "-x", "cu", record.source, "-ccbin", compiler, "-Xcompiler", cat('@', (scratch / "preprocessor.rsp").native())};
  append(words, recipe.nvcc_options);
  for (const std::string& option : record.options.ptxas) {
    if (!record.options.is_assembled_at_link()) append(words, {"-Xptxas", option});
  }
  Command command = twin_command(NvccCommand(words), record, RdcMacro::Hidden, scratch);
  command.folder = folder;
  command.environment.merge(replay_environment(recipe, scratch));
  return run_twin_command(command, scratch);
}

// A tree may have been copied, or its objects restored by ccache from another checkout.
std::vector<fs::path> source_folders(const Record& record, const fs::path& object) {
  std::vector<fs::path> candidates{record.recipe->folder, fs::current_path()};
  const std::string here = fs::absolute(object).lexically_normal();
  const std::string below = cat('/', fs::path(record.recipe->output).lexically_normal().native());
  if (here.ends_with(below)) candidates.insert(candidates.begin(), here.substr(0, here.size() - below.size() + 1));
  for (fs::path above = fs::path(here).parent_path(); above.has_relative_path(); above = above.parent_path())
    candidates.push_back(above);
  std::vector<fs::path> folders;
  for (const fs::path& candidate : candidates) {
    const fs::path folder = real_path(candidate);
    const bool is_usable = is_file(folder / record.source) && is_safe_path(folder.native()) &&
                           is_safe_path(real_path(folder / record.source).native());
    if (is_usable && !has(folders, folder)) folders.push_back(folder);
    if (fs::path(record.source).is_absolute() && folders.size() == 2) break;
  }
  return folders;
}

Twin replay_exactly(const Record& record, const fs::path& object) {
  constexpr std::string_view kFix =
      "\nfix: compile it again; to ship objects without their source, compile with AUTORDC_PORTABLE=1";
  const fs::path compiler = host_compiler(*record.recipe);
  std::string problem;
  for (const fs::path& folder : source_folders(record, object)) {
    try {
      CompiledTwin compiled = replay(record, compiler, folder);
      if (compiled.digests.code == record.recipe->code_digest) return std::move(compiled.twin);
      if (problem.empty())
        problem = cat(record.source, ", or a header that it includes, has changed since it was compiled");
    } catch (const Error& error) {
      if (problem.empty()) problem = cat(record.source, " or its headers may have changed: ", error.what());
    }
  }
  throw Error(problem.empty()
                  ? cat("its source, ", (fs::path(record.recipe->folder) / record.source).native(), ", is gone")
                  : problem,
              kFix);
}

// A second copy of a constant does no harm, unless host code writes to the first.
void mark_what_host_sets(const Module& own, Module& twin) {
  for (const DeviceSymbol& symbol : own.symbols) {
    if (!symbol.may_be_set_by_host) continue;
    const Strings names = relocatable_names(symbol.name, own.id, twin.id);
    for (DeviceSymbol& copy : twin.symbols) {
      if (has(names, copy.name)) copy.kind = SymbolKind::Variable;
    }
  }
}

}  // namespace

// IR that is optimised before the link has had its inline functions inlined, as rdc's code has. Otherwise two files'
// different functions of one name would become one. That takes a second run of cicc: given -gen-opt-lto itself, one run
// writes both, but the PTX then has no loops unrolled.
Strings relocatable_targets(const Record& record) {
  const CodeOptions& own = record.options;
  Strings options = own.allows_lto() ? Strings{"-gen-opt-lto"} : Strings();
  for (const Target& target : record.targets) {
    const std::string& number = target.virtual_architecture;
    std::string code = own.is_assembled_at_link() ? "compute_" + number : target.name();
    if (own.allows_lto()) code = cat("[lto_", number, ',', code, ']');
    const std::string option = cat("--generate-code=arch=compute_", number, ",code=", code);
    if (!has(options, option)) options.push_back(option);
  }
  return options;
}

Environment clean_environment() {
  Environment variables;
  for (const char* name : {"COMPILER_PATH", "GCC_EXEC_PREFIX", "LIBRARY_PATH", "COLLECT_GCC_OPTIONS",
                           "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "INCLUDES", "SYSTEM_INCLUDES", "LIBRARIES"}) {
    variables[name] = std::nullopt;
  }
  return variables;
}

CompiledTwin compile_twin(NvccCommand command, const Record& record, RdcMacro macro) {
  const fs::path scratch = new_scratch_folder();
  CompiledTwin compiled = run_twin_command(twin_command(std::move(command), record, macro, scratch), scratch);
  mark_what_host_sets(record.module, compiled.twin.module);
  return compiled;
}

Twin recall_twin(const Record& record, const fs::path& object) {
  if (!record.recipe) {
    throw Error("its compile cannot be repeated, and the object holds no twin\nfix: compile it with -dc");
  }
  if (!is_safe(*record.recipe, record.source) || !is_safe(record.options)) {
    throw Error("its record holds options that are not safe to repeat\nfix: compile it again");
  }
  if (record.toolkit_version != toolkit().version) {
    throw Error("it was compiled by CUDA ", record.toolkit_version, ", and this link uses CUDA ", toolkit().version,
                "\nfix: compile it again, or set AUTORDC_NVCC to the nvcc that compiled it");
  }
  const std::string key = digest_of("twin", toolkit().identity, record.source, record.module.id,
                                    serialize(*record.recipe), serialize(record.options), relocatable_targets(record));
  Twin twin = cache().remember(key, [&] {
    log(record.source, ": making its twin");
    return replay_exactly(record, object);
  });
  mark_what_host_sets(record.module, twin.module);
  return twin;
}

}  // namespace autordc
