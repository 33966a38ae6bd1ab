// An Explanation for people to read.
#include <boost/algorithm/hex.hpp>
#include <boost/nowide/utf/utf.hpp>
#include <set>
#include <span>

#include "autordc/advice/note.hpp"
#include "autordc/commands/explanation.hpp"
#include "autordc/link/lto_report.hpp"

namespace autordc::explanation {
namespace {

constexpr size_t kMostListed = 8;

std::string symbol_list(const std::vector<Symbol>& symbols) {
  Strings names;
  for (const Symbol& symbol : symbols) names.push_back(symbol.name);
  return advice::some_of(names, kMostListed);
}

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
    for (const std::string_view path : ambiguous) ++users[tails[path] = tail_of(path, count)];
    std::erase_if(ambiguous, [&](std::string_view path) { return users.at(tails.at(path)) == 1; });
  }

  Strings names;
  for (const std::string& path : paths) names.emplace_back(tails.at(path));
  return names;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view meaning_of(const File& file) {
  if (file.mode == FileMode::Lender) return "; its own kernels stay whole-program";
  return file.mode == FileMode::Promoted ? "; the link makes its device code relocatable" : "";
}

std::string summary_of_files(const Explanation& explanation) {
  std::map<FileMode, size_t, std::greater<>> counts;
  for (const File& file : explanation.files) ++counts[file.mode];

  Strings parts;
  for (const auto& [mode, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(mode)));
  return fmt::format("{}: {}", counted(explanation.files.size(), "file"), join(parts, ", "));
}

// A kernel counts once, with the plainest method that it has on any target.
std::string summary_of_kernels(const Explanation& explanation) {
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

  Strings parts{
      fmt::format("{} in {}", counted(all.size(), "joined kernel"), counted(explanation.islands.size(), "island"))};
  for (const auto& [trait, kernels] : by_trait) parts.push_back(fmt::format("{} {}", kernels.size(), trait));
  return join(parts, ", ");
}

bool has_some_lto(const Piece& piece) { return std::ranges::any_of(piece.kernels, &Kernel::has_lto); }

// Registers, stack, spills and the largest block.
Strings figures_of(const std::optional<codegen::Usage>& usage) {
  if (!usage) return Strings(4, "unknown");
  return {std::to_string(usage->registers), fmt::format("{}{}", usage->stack.bytes, usage->stack.is_bounded ? "" : "+"),
          usage->spill_bytes ? std::to_string(*usage->spill_bytes) : "unknown", std::to_string(usage->largest_block())};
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

  Strings run() {
    add_summary();
    for (size_t file = 0; file < explanation_.files.size(); ++file) add_file(file);
    add_islands();
    for (const Suspect& suspect : explanation_.suspects) add_suspect(suspect);

    if (!explanation_.problems.empty()) lines_.emplace_back();
    for (const Problem& problem : explanation_.problems) lines_.push_back("problem: " + problem.text);
    return std::move(lines_);
  }

 private:
  [[nodiscard]] std::string file_list(const std::vector<size_t>& files) const {
    Strings names;
    for (const size_t file : files) names.push_back(names_[file]);
    return join(names, ", ");
  }

  void add_summary() {
    lines_.push_back(summary_of_files(explanation_));
    if (!explanation_.islands.empty()) lines_.push_back(summary_of_kernels(explanation_));
    if (!explanation_.problems.empty())
      lines_.push_back(counted(explanation_.problems.size(), "problem") + ", listed at the end");
    lines_.emplace_back();
  }

  void add_file(size_t index) {
    const File& file = explanation_.files[index];
    lines_.push_back(fmt::format("{}{}: {}{}{}", objects_[index],
                                 file.source.empty() ? "" : fmt::format(" ({})", names_[index]), name_of(file.mode),
                                 file.island ? fmt::format(", in island {}", *file.island) : "", meaning_of(file)));
    if (!file.provides.empty()) lines_.push_back("  provides: " + symbol_list(file.provides));
    if (!file.lends.empty()) lines_.push_back("  lends:    " + symbol_list(file.lends));
    if (!file.borrowed.empty()) lines_.push_back("  borrowed: " + symbol_list(file.borrowed));
    if (!file.needs.empty()) lines_.push_back("  needs:    " + symbol_list(file.needs));

    const std::vector<Reason> reasons = reasons_of(file, explanation_, names_);
    const size_t listed = std::min(reasons.size(), kMostListed);
    for (size_t place = 0; place < listed; ++place) {
      const Reason& reason = reasons[place];
      lines_.push_back("  because:  " + reason.text);
      const bool next_has_same_remedy = place + 1 < listed && reasons[place + 1].remedy == reason.remedy;
      if (!reason.remedy.empty() && !next_has_same_remedy)
        lines_.push_back("    to make it whole-program: " + reason.remedy);
    }
    if (reasons.size() > listed)
      lines_.push_back(fmt::format("  and {} more reasons, which --format json lists", reasons.size() - listed));
  }

  void add_kernel(const Kernel& kernel) {
    lines_.push_back(
        fmt::format("    kernel {} on {}: {}, {}{}", kernel.symbol.name, kernel.target,
                    kernel.has_lto ? "LTO" : "no LTO", assembly_name(kernel.assembly),
                    kernel.register_cap ? fmt::format(", capped at {} registers", *kernel.register_cap) : ""));

    const Strings ours = figures_of(kernel.usage);
    const Strings rdc = figures_of(kernel.rdc);
    lines_.push_back(
        fmt::format("      registers {} (rdc {}), stack {} (rdc {}), spills {} (rdc {}), largest block {} (rdc {})",
                    ours[0], rdc[0], ours[1], rdc[1], ours[2], rdc[2], ours[3], rdc[3]));
    for (const Refusal& refusal : kernel.refusals) lines_.push_back("      because: " + refusal.text);
  }

  void add_piece(const Piece& piece) {
    std::string line = fmt::format("  piece:    {}", file_list(piece.files));
    if (!piece.borrows_from.empty()) line += ", with functions of " + file_list(piece.borrows_from);
    lines_.push_back(fmt::format("{}; in module {}{}", line, piece.module,
                                 piece.assembly ? fmt::format(", assembled {}", assembly_name(*piece.assembly)) : ""));

    if (piece.why_no_lto)
      lines_.push_back(
          fmt::format("    no LTO{}, as {}", has_some_lto(piece) ? " for some kernels" : "", *piece.why_no_lto));
    if (piece.ptx == codegen::Assembly::Relocatable && piece.assembly != codegen::Assembly::Relocatable)
      lines_.emplace_back("    a newer GPU assembles its PTX as relocatable code");
    if (piece.calls_made_direct > 0)
      lines_.push_back(fmt::format("    calls through pointers made direct: {}", piece.calls_made_direct));
    if (piece.calls_open_to_casts > 0)
      lines_.push_back(fmt::format("    of those, with a last indirect branch for a pointer that was cast: {}",
                                   piece.calls_open_to_casts));

    for (const IndirectCall& call :
         std::span(piece.indirect_calls).first(std::min(piece.indirect_calls.size(), kMostListed)))
      lines_.push_back(fmt::format("    still indirect in {}: {}", call.caller.name, call.text));
    if (piece.indirect_calls.size() > kMostListed)
      lines_.push_back(
          fmt::format("    and {} more, which --format json lists", piece.indirect_calls.size() - kMostListed));

    for (const Kernel& kernel : piece.kernels) add_kernel(kernel);
  }

  void add_islands() {
    lines_.emplace_back();
    if (explanation_.islands.empty()) lines_.emplace_back("no islands: these files need no device link from autordc");
    for (size_t index = 0; index < explanation_.islands.size(); ++index) {
      const Island& island = explanation_.islands[index];
      lines_.push_back(fmt::format("island {}: {}", index, file_list(island.files)));
      if (!island.targets.empty()) lines_.push_back("  targets:  " + join(island.targets, ", "));
      const std::string_view lack = std::ranges::any_of(island.pieces, has_some_lto) ? "in part, as " : "no, as ";
      lines_.push_back("  LTO:      " + (island.why_no_lto ? fmt::format("{}{}", lack, *island.why_no_lto) : "yes"));
      for (const Piece& piece : island.pieces) add_piece(piece);
    }
  }

  void add_suspect(const Suspect& suspect) {
    append(
        lines_,
        {"", fmt::format("left alone: calls through pointers with the result and argument sizes {}", suspect.prototype),
         "  called in:       " + file_list(suspect.callers), "  addresses taken: " + file_list(suspect.address_takers),
         "  if such a pointer does pass between these files, compile both with -dc"});
  }

  const Explanation& explanation_;
  Strings objects_;
  Strings names_;  // The sources, where they are known.
  Strings lines_;
};

}  // namespace

std::string visible(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const char* end = text.begin();
    const auto code = boost::nowide::utf::utf_traits<char>::decode(end, text.end());
    const bool is_printable =
        boost::nowide::utf::is_valid_codepoint(code) && code >= ' ' && (code < 0x7F || code >= 0xA0);

    const std::string character(text.begin(), is_printable ? end : text.begin() + 1);
    shown += is_printable ? character : "\\x" + boost::algorithm::hex_lower(character);
    text.remove_prefix(character.size());
  }
  return shown;
}

std::string as_text(const Explanation& explanation) {
  std::string text;
  for (const std::string& line : TextWriter(explanation).run()) text += visible(line) + '\n';
  return text;
}

}  // namespace autordc::explanation
