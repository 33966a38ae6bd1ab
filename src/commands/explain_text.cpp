// An Explanation for people to read.
#include <boost/nowide/utf/utf.hpp>
#include <span>

#include "autordc/advice/note.hpp"
#include "autordc/commands/explanation.hpp"
#include "autordc/link/lto_report.hpp"

namespace autordc::explanation {
namespace {

using advice::counted;

constexpr size_t kMostListed = 8;

// The last `count` parts of a path, or all of it.
std::string_view tail_of(std::string_view path, size_t count) {
  for (size_t start = path.size(); start > 0; --start) {
    if (path[start - 1] == '/' && --count == 0) return path.substr(start);
  }
  return path;
}

// Each path with as few of its folders as tell it from the others.
Strings shortened(const Strings& paths) {
  std::map<std::string_view, std::string_view> tails;
  std::set<std::string_view> ambiguous(paths.begin(), paths.end());
  for (size_t count = 1; !ambiguous.empty(); ++count) {
    std::map<std::string_view, size_t> users;
    for (const std::string_view path : ambiguous) {
      tails[path] = tail_of(path, count);
      ++users[tails[path]];
    }
    std::erase_if(ambiguous, [&](std::string_view path) { return users.at(tails.at(path)) == 1; });
  }

  Strings names;
  for (const std::string& path : paths) names.emplace_back(tails.at(path));
  return names;
}

std::string count_of_files(const Explanation& explanation) {
  std::map<std::pair<size_t, std::string_view>, size_t> counts;
  for (const File& file : explanation.files) ++counts[{file.mode.place, file.mode.name}];

  Strings parts;
  for (const auto& [mode, count] : counts) parts.push_back(fmt::format("{} {}", count, mode.second));
  return counted(explanation.files.size(), "file") + ": " + join(parts, ", ");
}

// A kernel counts once, with the plainest method that it has on any target.
std::string count_of_kernels(const Explanation& explanation) {
  using Identity = std::pair<const Piece*, std::string_view>;
  std::set<Identity> all;
  std::map<std::string_view, std::set<Identity>> by_trait;
  for (const Island& island : explanation.islands) {
    for (const Piece& piece : island.pieces) {
      for (const Kernel& kernel : piece.kernels) {
        const Identity identity(&piece, kernel.symbol.mangled);
        all.insert(identity);
        if (!kernel.has_lto) by_trait["without LTO"].insert(identity);
        if (kernel.assembly == codegen::Assembly::Relocatable) by_trait["assembled relocatable"].insert(identity);
        if (kernel.register_cap) by_trait["with a register cap"].insert(identity);
      }
    }
  }

  std::string text = counted(all.size(), "joined kernel") + " in " + counted(explanation.islands.size(), "island");
  for (const auto& [trait, kernels] : by_trait) text += fmt::format(", {} {}", kernels.size(), trait);
  return text;
}

bool has_some_lto(const Piece& piece) { return std::ranges::any_of(piece.kernels, &Kernel::has_lto); }

// Registers, stack, spills and the largest block.
Strings figures_of(const std::optional<codegen::Usage>& usage) {
  if (!usage) return Strings(4, "unknown");
  std::string stack = std::to_string(usage->stack.bytes);
  if (!usage->stack.is_bounded) stack += '+';
  const std::string spills = usage->spill_bytes ? std::to_string(*usage->spill_bytes) : "unknown";
  return {std::to_string(usage->registers), stack, spills, std::to_string(usage->largest_block())};
}

class TextWriter {
 public:
  explicit TextWriter(const Explanation& explanation) : explanation_(explanation) {
    for (const File& file : explanation.files) {
      objects_.push_back(file.object);
      names_.push_back(file.short_name());
    }
    objects_ = shortened(objects_);
    names_ = shortened(names_);
  }

  std::string run() {
    line(count_of_files(explanation_));
    if (!explanation_.islands.empty()) line(count_of_kernels(explanation_));
    if (!explanation_.problems.empty()) line(counted(explanation_.problems.size(), "problem") + ", listed at the end");

    line("");
    for (size_t file = 0; file < explanation_.files.size(); ++file) add_file(file);

    line("");
    if (explanation_.islands.empty()) line("no islands: these files need no device link from autordc");
    for (size_t island = 0; island < explanation_.islands.size(); ++island) add_island(island);
    for (const plan::Suspect& suspect : explanation_.suspects) add_suspect(suspect);

    if (!explanation_.problems.empty()) line("");
    for (const Problem& problem : explanation_.problems) line("problem: " + problem.text);
    return std::move(text_);
  }

 private:
  void line(std::string_view text) { text_ += visible(text) + '\n'; }

  [[nodiscard]] std::string file_list(const std::vector<size_t>& files) const {
    Strings names;
    for (const size_t file : files) names.push_back(names_[file]);
    return join(names, ", ");
  }

  void add_symbols(const std::string& title, const std::vector<Symbol>& symbols) {
    Strings names;
    for (const Symbol& symbol : symbols) names.push_back(symbol.name);
    if (!names.empty()) line(title + advice::some_of(names, kMostListed));
  }

  void add_file(size_t index) {
    const File& file = explanation_.files[index];
    std::string title = objects_[index];
    if (file.source) title += fmt::format(" ({})", names_[index]);
    title += fmt::format(": {}", file.mode.name);
    if (file.island) title += fmt::format(", in island {}", *file.island);
    line(title.append(file.mode.meaning));

    add_symbols("  provides: ", file.provides);
    add_symbols("  lends:    ", file.lends);
    add_symbols("  borrowed: ", file.borrowed);
    add_symbols("  needs:    ", file.needs);

    const std::vector<Cause> causes = folded_causes(file, explanation_, names_);
    const size_t listed = std::min(causes.size(), kMostListed);
    for (size_t place = 0; place < listed; ++place) {
      const Cause& cause = causes[place];
      line("  because:  " + cause.text);
      const bool next_has_same_remedy = place + 1 < listed && causes[place + 1].remedy == cause.remedy;
      if (cause.remedy && !next_has_same_remedy) line("    to make it whole-program: " + *cause.remedy);
    }
    if (causes.size() > listed)
      line(fmt::format("  and {} more reasons, which --format json lists", causes.size() - listed));
  }

  void add_kernel(const Kernel& kernel) {
    const char* lto = kernel.has_lto ? "LTO" : "no LTO";
    std::string method = fmt::format("{}, {}", lto, assembly_name(kernel.assembly));
    if (kernel.register_cap) method += fmt::format(", capped at {} registers", *kernel.register_cap);
    line(fmt::format("    kernel {} on {}: {}", kernel.symbol.name, kernel.target, method));

    const Strings ours = figures_of(kernel.usage);
    const Strings rdc = figures_of(kernel.baseline);
    line(fmt::format("      registers {} (rdc {}), stack {} (rdc {}), spills {} (rdc {}), largest block {} (rdc {})",
                     ours[0], rdc[0], ours[1], rdc[1], ours[2], rdc[2], ours[3], rdc[3]));
    for (const Reason& reason : kernel.reasons) line("      because: " + reason.text);
  }

  void add_calls(const ptx::CallReport& calls) {
    if (calls.made_direct > 0) line(fmt::format("    calls through pointers made direct: {}", calls.made_direct));
    if (calls.open_to_casts > 0)
      line(fmt::format("    of those, with a last indirect branch for a pointer that was cast: {}",
                       calls.open_to_casts));

    const size_t listed = std::min(calls.indirect.size(), kMostListed);
    for (const ptx::IndirectCall& call : std::span(calls.indirect).first(listed))
      line(fmt::format("    still indirect in {}: {}", symbol_named(call.caller).name, why_indirect(call).text));
    if (calls.indirect.size() > listed)
      line(fmt::format("    and {} more, which --format json lists", calls.indirect.size() - listed));
  }

  void add_piece(const Piece& piece) {
    std::string title = "  piece:    " + file_list(piece.files);
    if (!piece.borrows_from.empty()) title += ", with functions of " + file_list(piece.borrows_from);
    title += fmt::format("; in module {}", piece.module);
    if (piece.assembly) title += fmt::format(", assembled {}", assembly_name(*piece.assembly));
    line(title);

    const char* lack = has_some_lto(piece) ? "no LTO for some kernels" : "no LTO";
    if (piece.why_no_lto) line(fmt::format("    {}, as {}", lack, *piece.why_no_lto));
    if (piece.ptx == codegen::Assembly::Relocatable && piece.assembly != codegen::Assembly::Relocatable)
      line("    a newer GPU assembles its PTX as relocatable code");
    add_calls(piece.calls);
    for (const Kernel& kernel : piece.kernels) add_kernel(kernel);
  }

  void add_island(size_t index) {
    const Island& island = explanation_.islands[index];
    line(fmt::format("island {}: {}", index, file_list(island.files)));
    if (!island.targets.empty()) line("  targets:  " + join(island.targets, ", "));

    const std::optional<std::string> why = why_no_lto(island);
    if (!why) {
      line("  LTO:      yes");
    } else if (std::ranges::any_of(island.pieces, has_some_lto)) {
      line("  LTO:      in part, as " + *why);
    } else {
      line("  LTO:      no, as " + *why);
    }
    for (const Piece& piece : island.pieces) add_piece(piece);
  }

  void add_suspect(const plan::Suspect& suspect) {
    line("");
    line(fmt::format("left alone: calls through pointers with the result and argument sizes {}", suspect.prototype));
    line("  called in:       " + file_list(suspect.callers));
    line("  addresses taken: " + file_list(suspect.address_takers));
    line("  if such a pointer does pass between these files, compile both with -dc");
  }

  const Explanation& explanation_;
  Strings objects_;
  Strings names_;  // The sources, where they are known.
  std::string text_;
};

}  // namespace

std::string visible(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const char* end = text.begin();
    const auto code = boost::nowide::utf::utf_traits<char>::decode(end, text.end());
    const bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
    if (boost::nowide::utf::is_valid_codepoint(code) && !is_control) {
      shown.append(text.begin(), end);
      text = {end, text.end()};
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
    }
  }
  return shown;
}

std::string as_text(const Explanation& explanation) { return TextWriter(explanation).run(); }

}  // namespace autordc::explanation
