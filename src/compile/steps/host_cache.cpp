#include "autordc/compile/steps/host_cache.hpp"

#include "autordc/options/words.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/step_counts.hpp"
#include "autordc/toolkit/stub.hpp"
#include "autordc/toolkit/text_digest.hpp"
#include "autordc/twin/recipe.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

// Whether the option is known to make the compiler read and write no file but its input, headers and the object.
bool touches_no_file(const std::string& option) {
  if (starts_with_any(option, {"-include", "-imacros", "-fauto-profile", "-fbranch-prob", "-fvtv", "-fsyntax-only",
                               "-fembed", "-gembed", "-gsplit", "-Wa,", "-fdiagnostics-format",
                               "-fdiagnostics-add-output", "-fdiagnostics-set-output"}))
    return option == "-Wa,--noexecstack";

  const Replay replay = judge_preprocessor_option(option);
  const bool may_name_files = starts_with_any(option, {"-f", "--coverage"}) &&
                              !starts_with_any(option, {"-fdiagnostics", "-fcolor", "-fmessage", "-fmax-errors",
                                                        "-fdebug", "-frandom-seed", "-ferror-limit", "-ftemplate"});
  return is_one_of(option, {"-c", "-xc++"}) || replay == Replay::Keep || (replay == Replay::Drop && !may_name_files);
}

bool is_free_of_lines(const std::string& option, bool is_clang) {
  if (option.starts_with("-g")) return option == "-g0";
  if (option.starts_with("-fopenmp")) return !is_clang;

  static const Strings harmless = split(
      "-fno- -fPI -fpi -fvisibility -fexceptions -frtti -fstack- -fcf-protection -ffunction-sections -fdata-sections "
      "-ffast-math -ffp- -ffinite-math -funroll -ftree- -finline -fomit-frame -fstrict- -fasynchronous-unwind -funwind "
      "-fwrapv -fsigned- -funsigned- -fpermissive -fabi-version -ffile-prefix-map -fmacro-prefix-map "
      "-fdebug-prefix-map -frandom-seed -fdiagnostics -fcolor -fmessage -fmax-errors -ferror-limit -ftemplate "
      "-fconstexpr",
      ' ');
  const auto starts_option = [&option](const std::string& prefix) { return option.starts_with(prefix); };
  return !option.starts_with("-f") || std::ranges::any_of(harmless, starts_option);
}

std::optional<std::string> reason_to_run(const StepGraph& graph) {
  if (!has_plain_host_compiler(graph)) return "it is a wrapper";
  for (const std::string& option : joined_options(graph.steps.back().words)) {
    if (!touches_no_file(option)) return fmt::format("of {}", option);
  }
  for (const char* variable : {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "GCC_COMPARE_DEBUG"}) {
    if (!environment(variable).empty()) return fmt::format("of {}", variable);
  }
  if (graph.is_for_clang() && !environment("CCC_OVERRIDE_OPTIONS").empty()) return "of CCC_OVERRIDE_OPTIONS";
  if (has_assembler_include(MappedFile(graph.host_text()).bytes())) return "its assembly includes a file";
  return std::nullopt;
}

// The commands that the driver would run, with the stamp of each one's program. They show what -march=native stands
// for, and what the driver's own configuration adds. Nothing if a program is a wrapper.
std::optional<std::string> commands_of_driver(const Context& context, const StepGraph& graph) {
  const Outcome listing =
      context.run({.words = {"/bin/sh", "-c", fmt::format("exec {} -pipe '-###'", graph.steps.back().shell)},
                   .environment = graph.environment});

  std::string commands;
  for (const std::string& line : split(listing.errors, '\n')) {
    if (!line.starts_with(' ') || line.starts_with(" (")) continue;
    const std::optional<fs::path> program = binary_of(graph, split_shell_command(line).at(0));
    if (!program) return std::nullopt;
    commands += fmt::format("{}{}\n", stamp_of(*program), line);
  }
  if (!listing.succeeded() || commands.empty()) return std::nullopt;
  return commands;
}

}  // namespace

bool has_plain_host_compiler(const StepGraph& graph) {
  const std::optional<fs::path> compiler = binary_of(graph, graph.steps.back().words[0]);
  return compiler && is_compiler_name(real_path(*compiler).filename().native());
}

bool host_may_use_lines(const StepGraph& graph) {
  const auto is_harmless = [is_clang = graph.is_for_clang()](const std::string& option) {
    return touches_no_file(option) && is_free_of_lines(option, is_clang);
  };
  return !has_plain_host_compiler(graph) || !std::ranges::all_of(joined_options(graph.steps.back().words), is_harmless);
}

std::optional<HostCache> HostCache::of(const Context& context, const StepGraph& graph, const StepOrigin& origin) {
  const std::optional<std::string> reason = reason_to_run(graph);
  if (!reason) {
    if (const auto commands = commands_of_driver(context, graph)) return HostCache(context, graph, origin, *commands);
  }

  note_uncacheable(context, graph.steps.back(), reason.value_or("it runs a wrapper"));
  return std::nullopt;
}

HostCache::HostCache(const Context& context, const StepGraph& graph, const StepOrigin& origin,
                     std::string_view commands)
    : cache_(&context.step_cache()), graph_(&graph), origin_(&origin), dependency_file_(origin.scratch / "host.d") {
  const MappedFile text(graph.host_text());
  keeps_lines_ = host_may_use_lines(graph) || may_ask_for_lines(text.bytes(), graph.is_for_clang());

  // Debug information names the folder as the shell does, and clang's has a checksum of the whole text.
  const bool may_have_checksum = host_may_use_lines(graph) && graph.is_for_clang();
  const std::string code = may_have_checksum
                               ? digest_of(text.bytes())
                               : digest_of_code(text.bytes(), keeps_lines_ ? Lines::Kept : Lines::Ignored);
  key_ = digest_of(without_scratch(commands), digest_of_surroundings(graph, origin),
                   keeps_lines_ ? graph.variable("PWD") : "", code);
  had_messages_ = cache_->recall<bool>(key_);
}

std::string HostCache::options() const { return fmt::format("-MD -MT host -MF {}", dependency_file_.native()); }

std::string HostCache::whole_key(std::string_view fatbin_key) const {
  const std::string stub = without_scratch(read_file(graph_->stub()));
  if (keeps_lines_) return digest_of(key_, fatbin_key, digest_of_code(stub, Lines::Kept));
  return digest_of(key_, fatbin_key, digest_of_code(without_count_of_temporaries(stub), Lines::Ignored));
}

std::string HostCache::digest_of_lines() const {
  const MappedFile text(graph_->host_text());
  return digest_of(digest_of_code(text.bytes(), Lines::Kept), without_scratch(read_file(graph_->stub())));
}

// A message starts with a file's name, and quotes its lines as they are on the disk, comments and all.
Strings HostCache::files_read(const Outcome& outcome) const {
  Strings files = split_response_file(replace_all(read_file(dependency_file_), "\\\n", " "));
  std::erase(files, "host:");
  for (const std::string& line : split(without_colours(outcome.errors), '\n')) {
    for (size_t colon = line.find(':'); colon != std::string::npos; colon = line.find(':', colon + 1)) {
      if (is_digit(line[colon + 1]) && is_file(line.substr(0, colon))) files.push_back(line.substr(0, colon));
    }
  }

  const std::array own_names{graph_->host_text().filename(), graph_->embedded_fatbin().filename(),
                             graph_->stub().filename()};
  std::erase_if(files, [&own_names](const fs::path& file) {
    return has(own_names, file.filename()) || is_scratch_path(file.native());
  });
  sort_unique(files);
  return files;
}

std::optional<HostCache::Result> HostCache::recall(std::string_view fatbin_key) const {
  const std::optional<Entry> entry = cache_->recall<Entry>(whole_key(fatbin_key));
  const auto is_unchanged = [](const auto& input) {
    return is_file(input.first) && digest_of(MappedFile(input.first).bytes()) == input.second;
  };
  if (!entry || !std::ranges::all_of(entry->inputs, is_unchanged)) return std::nullopt;

  // Unless messages were expected, the front ends' files may have old line numbers.
  const auto has_todays_messages = [&] {
    return expects_messages() && entry->lines == digest_of_lines() && entry->messages.has_todays_style();
  };
  if (!entry->messages.is_silent() && !has_todays_messages()) return std::nullopt;

  log("cached: the host compiler's object");
  count_step(*cache_, tool_of(graph_->steps.back()), &StepCount::hits);
  return Result{entry->messages.outcome(*origin_), zstd_decompress(entry->object)};
}

void HostCache::store(std::string_view fatbin_key, const Result& result) const {
  count_step(*cache_, tool_of(graph_->steps.back()), &StepCount::misses);
  if (!is_file(dependency_file_) || result.object.size() > kMostUnpackedBytes) return;

  Entry entry{{}, {}, StepMessages::of(result.outcome), zstd_compress(result.object, Effort::Least)};
  if (!entry.messages.is_silent()) entry.lines = digest_of_lines();
  for (const std::string& file : files_read(result.outcome)) {
    if (!is_file(file)) return log("not cached: the host compiler's object, because it names {}", file);
    entry.inputs[file] = digest_of(MappedFile(file).bytes());
  }
  cache_->store(whole_key(fatbin_key), serialize(entry));
  cache_->store(key_, serialize(!entry.messages.is_silent()));
}

}  // namespace autordc
