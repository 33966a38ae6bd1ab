#include "autordc/toolkit/cached_step.hpp"

#include <unistd.h>

#include "autordc/ptx/parser.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/compile_messages.hpp"
#include "autordc/toolkit/device_messages.hpp"
#include "autordc/toolkit/step_counts.hpp"
#include "autordc/toolkit/text_digest.hpp"

namespace autordc {
namespace {

struct StepEntry {
  std::string input_digest;
  std::optional<std::string> module_id;
  std::optional<std::string> seed;  // If the module ID may hold it.
  StepMessages messages;
  std::vector<std::optional<std::string>> files;  // Compressed.

  static auto fields(auto& self) {
    return std::tie(self.input_digest, self.module_id, self.seed, self.messages, self.files);
  }
};

std::string digest_of_variables(const Environment& changes, std::initializer_list<std::string_view> prefixes) {
  Environment variables = changes;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  std::erase_if(variables, [&](const auto& variable) { return !starts_with_any(variable.first, prefixes); });
  return digest_of(serialize(variables));
}

std::string todays_style() {
  return fmt::format(
      "{}{}", errors_go_to_terminal(),
      digest_of_variables({}, {"LANG", "LC_", "TERM", "COLUMNS", "NO_COLOR", "NOCOLOR", "GCC_", "EDG_"}));
}

// IR has the place of each statement, unless that is stripped.
bool writes_lines_into_code(const Step& step) {
  const auto asks_for_lines = [](const std::string& word) {
    return word == "-g" || contains(word, "debug_mode") || contains(word, "device-debug") ||
           contains(word, "line-info");
  };
  return (step.writes_ir() && !step.has("-strip-debug")) || std::ranges::any_of(step.words, asks_for_lines);
}

// ptxas puts the size and time of each source file into its table of lines.
Strings stamps_of_sources(std::string_view ptx, const fs::path& folder) {
  Strings stamps;
  for (const std::string_view file : ptx::source_files(ptx)) stamps.push_back(stamp_of(folder / file));
  return stamps;
}

std::optional<std::string> why_uncacheable(const Step& step, const std::optional<fs::path>& program) {
  if (!program || real_path(*program).filename() != tool_of(step)) return "it is a wrapper";
  if (!step.input() || step.has("--tile_bc_file_name")) return "of its tile code";
  if (step.has("-show-src")) return "it reads the source too";
  return std::nullopt;
}

}  // namespace

StepMessages StepMessages::of(const Outcome& outcome) {
  return {outcome.status, without_scratch(outcome.output), without_scratch(outcome.errors), todays_style()};
}

bool StepMessages::is_silent_once_mended() const {
  return status == 0 && output.empty() && without_mended_warnings(errors).empty();
}

bool StepMessages::has_todays_style() const { return style == todays_style(); }

Outcome StepMessages::outcome(const StepOrigin& origin) const {
  return {status, 0, with_scratch(output, origin.scratch), with_scratch(errors, origin.scratch)};
}

std::optional<CachedStep> CachedStep::of(const Context& context, const StepGraph& graph, const Step& step,
                                         const StepOrigin& origin) {
  const std::optional<fs::path> program = binary_of(graph, step.words[0]);
  if (const std::optional<std::string> reason = why_uncacheable(step, program)) {
    note_uncacheable(context, step, *reason);
    return std::nullopt;
  }

  const fs::path libdevice = fs::path(graph.variable("NVVMIR_LIBRARY_DIR")) / "libdevice.10.bc";
  const std::string shell_folder = writes_lines_into_code(step) ? graph.variable("PWD") : "";
  return CachedStep(context, step, origin,
                    digest_of(stamp_of(*program), stamp_of(libdevice), digest_of_surroundings(graph, origin),
                              shell_folder, without_scratch(shell_line(step.words))));
}

CachedStep::CachedStep(const Context& context, const Step& step, const StepOrigin& origin, std::string command_key)
    : cache_(&context.step_cache()), step_(&step), origin_(&origin), command_key_(std::move(command_key)) {
  const MappedFile input(origin.folder / *step.input());
  input_digest_ = digest_of(input.bytes());

  if (step.kind == StepKind::Assemble) {
    key_ = digest_of(command_key_, input_digest_, stamps_of_sources(input.bytes(), origin.folder));
    return;
  }

  const bool asks_for_lines = may_ask_for_lines(input.bytes(), step.has("--clang"));
  if (asks_for_lines) log("line numbers count for {}, because the code may ask for them", tool_of(step));
  code_shows_lines_ = asks_for_lines || writes_lines_into_code(step);

  const bool keeps_lines = origin.keeps_lines || code_shows_lines_;
  key_ = digest_of(command_key_, keeps_lines ? input_digest_ : digest_of_code(input.bytes(), Lines::Ignored));
}

// The host's front end only names the stub.
std::vector<fs::path> CachedStep::outputs() const {
  Strings options{"-o", "-olto", "--gen_c_file_name", "--gen_device_file_name"};
  if (step_->kind == StepKind::DeviceFrontEnd) options.emplace_back("--stub_file_name");

  std::vector<fs::path> files;
  for (const std::string& option : options) {
    if (step_->has(option)) files.push_back(origin_->folder / step_->value_of(option));
  }
  return files;
}

std::optional<Outcome> CachedStep::restore(const fs::path& id_file, bool has_id) {
  const std::optional<StepEntry> entry = cache_->recall<StepEntry>(key_);
  const auto serves = [&] {
    const bool has_same_lines = entry->input_digest == input_digest_;
    if (!has_same_lines && insists_on_lines_) return false;
    if (!has_same_lines && !entry->messages.is_silent_once_mended()) return false;
    if (!entry->messages.is_silent() && !entry->messages.has_todays_style()) return false;
    if (has_id) return entry->module_id == read_file(id_file);
    return !entry->seed || entry->seed == origin_->seed;
  };

  const bool is_hit = entry && serves();
  count_step(*cache_, tool_of(*step_), is_hit ? &StepCount::hits : &StepCount::misses);
  if (!is_hit) return std::nullopt;

  log("cached: {} of {}", tool_of(*step_), *step_->input());
  const std::vector<fs::path> files = outputs();
  for (size_t index = 0; index < files.size(); ++index) {
    if (!entry->files.at(index)) continue;
    const std::string bytes = zstd_decompress(*entry->files[index]);
    write_file(files[index], files[index].extension() == ".c" ? with_scratch(bytes, origin_->scratch) : bytes);
  }
  if (!has_id && entry->module_id) write_file(id_file, *entry->module_id);

  has_old_lines_ = entry->input_digest != input_digest_;
  return entry->messages.outcome(*origin_);
}

void CachedStep::store(const Outcome& outcome, const fs::path& id_file) {
  has_old_lines_ = false;
  if (!would_end_so_again(outcome)) return;

  StepEntry entry{input_digest_, {}, {}, StepMessages::of(outcome), {}};
  if (step_->is_front_end() && is_file(id_file)) {
    entry.module_id = read_file(id_file);
    if (!origin_->gives_seed || contains(*entry.module_id, origin_->seed)) entry.seed = origin_->seed;
  }

  for (const fs::path& path : outputs()) {
    std::optional<std::string>& packed = entry.files.emplace_back();
    if (!is_file(path)) continue;

    const MappedFile file(path);
    if (file.bytes().size() > kMostUnpackedBytes) return;
    const bool is_stub = path.extension() == ".c";  // It names itself in a line marker.
    packed = zstd_compress(is_stub ? without_scratch(file.bytes()) : file.bytes(), Effort::Least);
  }
  cache_->store(key_, serialize(entry));
}

bool would_end_so_again(const Outcome& outcome) {
  if (outcome.succeeded()) return true;
  if (outcome.signal != 0 || failed_outside_the_source(outcome.errors)) return false;
  return first_source_error(outcome.errors) || !missing_symbols(outcome.errors).empty() ||
         lacks_function_for_address(outcome.errors);
}

std::string tool_of(const Step& step) { return step.kind == StepKind::HostCompile ? "host compiler" : step.tool(); }

void note_uncacheable(const Context& context, const Step& step, std::string_view reason) {
  log("not cached: {}, because {}", tool_of(step), reason);
  count_step(context.step_cache(), tool_of(step), &StepCount::uncacheable);
}

std::optional<fs::path> binary_of(const StepGraph& graph, std::string_view word) {
  const std::string name = replace_all(word, "$CICC_PATH", graph.variable("CICC_PATH"));
  std::optional<fs::path> program = find_program(name, split(graph.variable("PATH"), ':'));
  if (program && !MappedFile(*program).bytes().starts_with("\177ELF")) program.reset();
  return program;
}

std::string digest_of_surroundings(const StepGraph& graph, const StepOrigin& origin) {
  return digest_of(origin.folder.native(),
                   digest_of_variables(graph.environment, {"NVVM", "LIBNVVM", "LLVM_", "EDG_", "PTXAS", "GCC_", "CCC_",
                                                           "COMPILER_PATH", "CPATH", "CPLUS_", "SOURCE_DATE_EPOCH"}));
}

}  // namespace autordc
