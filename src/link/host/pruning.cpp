#include "autordc/link/host/pruning.hpp"

#include <span>

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/options/words.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/toolkit/invocation.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {
namespace {

constexpr const char* kPruneVariable = "__AUTORDC_PRUNE";

bool has_fatbin(const Object& object) {
  if (!elf::is_elf(object.bytes)) return false;
  const elf::File file(object.bytes);
  return !file.contents(fatbin::kLoadedSection).empty() || !file.contents(fatbin::kRelocatableSection).empty();
}

// nvprune reads no thin archive, so it gets a regular one with the same members.
void prune(const Context& context, const LinkInputs& inputs, const InputFile& file, const fs::path& copy) {
  fs::path original = file.path;
  if (!inputs.objects()[file.first_object].own_path.empty()) {
    original = context.scratch().new_folder() / original.filename();
    write_file(original, ar::write(joined_members(inputs, file, {})));
  }

  Strings words = split_response_file(environment(kPruneVariable));
  append(words, {"-o", copy, original});
  fs::create_directories(copy.parent_path());
  const Outcome outcome = context.run({.words = words});
  if (!outcome.succeeded())
    throw Error("nvprune fails on {}\n{}\nfix: link without -prune", file.path, trim(outcome.errors));
  relay(outcome);
}

}  // namespace

// Only nvcc knows what "native" and "all" mean.
Environment hand_pruning_to_hook(const Context& context, NvccCommand& command) {
  if (!command.has("prune") || command.has("no-device-link")) return {};

  const Outcome listing = context.run(nvcc_invocation(context, NvccCommand(command).add({"-dryrun"})));
  const Transcript transcript(listing.errors);
  for (const auto& [step, step_words] : transcript.steps()) {
    Strings words = split_shell_command(step);
    if (words.empty() || words[0] != "nvprune") continue;

    words[0] = transcript.tool("nvprune");
    words.erase(std::ranges::find(words, "-o"), words.end());
    command.remove({"prune", "nvprune-options"});
    return {{kPruneVariable, response_file(words)}};
  }
  return {};
}

void prune_if_wanted(const HookedLink& link, LinkLine& line) {
  if (environment(kPruneVariable).empty()) return;

  // Each copy's path is this folder, followed by the whole path of its original.
  const fs::path folder = link.context.scratch().new_folder();
  line.originals.emplace(line.originals.begin(), folder, "");

  const LinkerCommand command = parse_linker_command(line.words);
  const LinkInputs inputs(command, link.linker_folders());
  std::map<fs::path, const InputFile*> originals;
  WordChanges changes;
  for (const InputFile& file : inputs.files()) {
    const std::span objects = std::span(inputs.objects()).subspan(file.first_object, file.object_count);
    if (file.kind == InputKind::SharedLibrary || std::ranges::none_of(objects, has_fatbin)) continue;

    const fs::path copy = folder / real_path(file.path).relative_path();
    originals[copy] = &file;
    for (const Mention& mention : file.mentions) {
      if (!mention.script) changes.replace(mention.argument, {copy});
    }
  }
  line.words = changes.applied_to(command.words);

  const std::vector<std::pair<fs::path, const InputFile*>> jobs(originals.begin(), originals.end());
  for_each_in_parallel(jobs.size(),
                       [&](size_t job) { prune(link.context, inputs, *jobs[job].second, jobs[job].first); });
}

}  // namespace autordc
