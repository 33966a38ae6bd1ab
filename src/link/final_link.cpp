#include "autordc/link/final_link.hpp"

#include "autordc/advice/name.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/link/host/glue.hpp"
#include "autordc/link/host/pruning.hpp"
#include "autordc/support/guardian.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

// Host code reaches its data by offsets of 32 bits, and by default device code lies between the two. Only pointers of
// 64 bits lead to device code, so it can follow all else. It starts a page of its own, which keeps it read-only.
//
// Host code must also reach the symbols that mark the ends of its code and data. GNU ld has set them before .comment.
// lld would put them after the last section, and so it would a static glibc's one section that belongs after .bss.
std::string script_for_large_code(LinkerKind linker) {
  constexpr std::string_view kEndsForLld = R"(
  __libc_freeres_ptrs : { *(__libc_freeres_ptrs) }
  PROVIDE(_etext = ADDR(.text) + SIZEOF(.text));
  PROVIDE(etext = ADDR(.text) + SIZEOF(.text));
  PROVIDE(_edata = ADDR(.bss));
  PROVIDE(edata = ADDR(.bss));
  PROVIDE(_end = ADDR(.bss) + SIZEOF(.bss));
  PROVIDE(end = ADDR(.bss) + SIZEOF(.bss));
)";
  std::string sections;
  for (const std::string_view name : {fatbin::kLoadedSection, fatbin::kRelocatableSection, kPartsSection})
    sections += fmt::format("  {0} ALIGN(CONSTANT(MAXPAGESIZE)) + CONSTANT(MAXPAGESIZE) : {{ *({0}) }}\n", name);

  if (linker == LinkerKind::Lld) return "SECTIONS {" + std::string(kEndsForLld) + sections + "} INSERT AFTER .bss;\n";
  return "SECTIONS {\n  . = _end;\n" + sections + "} INSERT BEFORE .comment;\n";
}

Outcome run_once(const HookedLink& link, const Strings& words, Capture capture) {
  Command invocation = link.linker.invocation(words);
  invocation.capture = capture;
  invocation.errors_are_shown = true;
  invocation.foreground = true;
  if (const std::string folders = environment("LD_RUN_PATH"); !folders.empty())
    invocation.environment["LD_RUN_PATH"] = with_real_toolkit(folders);

  UnfinishedFile product(link.command.output);
  Outcome outcome = link.context.run(invocation);
  if (outcome.signal == 0) product.keep();
  return outcome;
}

// A link that fits keeps the linker's own layout.
Outcome run_with_room(const HookedLink& link, Strings words, Capture capture) {
  Outcome first = run_once(link, words, capture);
  if (!has_refused(first) || !advice::LinkerErrors(first.errors).has_overflow()) return first;
  const LinkerKind kind = link.linker.kind();
  if (kind == LinkerKind::Other) return first;

  log("an address is out of reach, so the link is tried again with the device code last");
  const fs::path script = link.context.scratch().new_folder() / "device-code-last.ld";
  write_file(script, script_for_large_code(kind));
  words.insert(words.begin(), {"-T", script});
  Outcome second = run_once(link, words, capture);

  // The user's own script may have no place for it.
  const bool is_script_refused =
      contains(second.errors, "not found for insert") || contains(second.errors, "unable to insert");
  return is_script_refused ? first : second;
}

std::string with_original_paths(std::string text, const LinkLine& line) {
  for (const auto& [copy, original] : line.originals) text = replace_all(text, copy, original);
  return text;
}

void restore_listings(const LinkerCommand& command, const LinkLine& line) {
  for (const Listing& listing : command.listings) {
    for (const std::string& path : listing.possible_files(command.output)) {
      if (!is_file(path) || path.starts_with("/dev/")) continue;
      const std::string text = read_file(path);
      const std::string restored = with_original_paths(text, line);
      if (restored != text) write_through_links(path, restored);
    }
  }
}

}  // namespace

Outcome run_final_link(const HookedLink& link, LinkLine line) {
  prune_if_wanted(link, line);
  if (line.words == link.arguments && line.originals.empty()) return run_with_room(link, line.words, Capture::Errors);

  Outcome outcome = run_with_room(link, line.words, Capture::Everything);
  restore_listings(link.command, line);
  outcome.output = with_original_paths(outcome.output, line);
  outcome.errors = with_original_paths(outcome.errors, line);
  return outcome;
}

}  // namespace autordc
