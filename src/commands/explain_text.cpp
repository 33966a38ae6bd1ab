// An Explanation for people to read.
#include <boost/algorithm/hex.hpp>
#include <boost/nowide/utf/utf.hpp>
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

std::string file_list(const Explanation& explanation, const std::vector<size_t>& files) {
  Strings names;
  for (const size_t file : files) names.push_back(explanation.files[file].short_name());
  return join(names, ", ");
}

std::string_view meaning_of(const File& file) {
  if (file.mode == FileMode::Lender) return "; its own kernels stay whole-program";
  return file.mode == FileMode::Promoted ? "; the link makes its device code relocatable" : "";
}

// Functions that pass between the same two files are told of in one sentence.
struct Reason {
  const Cause* first;
  size_t count;

  [[nodiscard]] std::string text() const {
    if (count == 1) return first->text;
    const std::string name = cat(' ', first->symbol->name);
    std::string sentence = first->text;
    return sentence.insert(sentence.find(name, sentence.find(' ') + 1) + name.size(), cat(" and ", count - 1, " more"));
  }
};

std::vector<Reason> reasons_of(const File& file) {
  std::vector<Reason> reasons;
  for (const Cause& cause : file.causes) {
    const auto same = std::ranges::find_if(reasons, [&cause](const Reason& reason) {
      return (cause.kind == CauseKind::Imports || cause.kind == CauseKind::Lends) && reason.first->kind == cause.kind &&
             reason.first->other_file == cause.other_file;
    });
    if (same == reasons.end()) {
      reasons.push_back({&cause, 1});
    } else {
      ++same->count;
    }
  }
  return reasons;
}

void add_file(const File& file, Strings& lines) {
  lines.push_back(cat(file.object, file.source.empty() ? "" : cat(" (", file.source, ')'), ": ", name_of(file.mode),
                      file.island ? cat(", in island ", *file.island) : "", meaning_of(file)));
  if (!file.provides.empty()) lines.push_back("  provides: " + symbol_list(file.provides));
  if (!file.needs.empty()) lines.push_back("  needs:    " + symbol_list(file.needs));

  const std::vector<Reason> reasons = reasons_of(file);
  for (size_t index = 0; index < std::min(reasons.size(), kMostListed); ++index) {
    lines.push_back("  because:  " + reasons[index].text());
    if (!reasons[index].first->remedy.empty())
      lines.push_back("    to make it whole-program: " + reasons[index].first->remedy);
  }
  if (reasons.size() > kMostListed)
    lines.push_back(cat("  and ", reasons.size() - kMostListed, " more reasons, which --format json lists"));
}

void add_piece(const Explanation& explanation, const Piece& piece, Strings& lines) {
  std::string line = cat("  piece:    ", file_list(explanation, piece.files));
  if (!piece.borrows_from.empty()) line += ", with functions of " + file_list(explanation, piece.borrows_from);
  lines.push_back(cat(line, "; in module ", piece.module,
                      piece.assembly ? cat(", assembled ", assembly_name(*piece.assembly)) : ""));

  if (piece.why_no_lto) lines.push_back("    no LTO, as " + *piece.why_no_lto);
  if (piece.ptx == codegen::Assembly::Relocatable && piece.assembly != codegen::Assembly::Relocatable)
    lines.emplace_back("    a newer GPU assembles its PTX as relocatable code");
  if (piece.calls_made_direct > 0)
    lines.push_back(cat("    calls through pointers made direct: ", piece.calls_made_direct));

  for (const IndirectCall& call :
       std::span(piece.indirect_calls).first(std::min(piece.indirect_calls.size(), kMostListed)))
    lines.push_back(cat("    still indirect in ", call.caller.name, ": ", call.text));
  if (piece.indirect_calls.size() > kMostListed)
    lines.push_back(cat("    and ", piece.indirect_calls.size() - kMostListed, " more, which --format json lists"));
}

void add_islands(const Explanation& explanation, Strings& lines) {
  lines.emplace_back();
  if (explanation.islands.empty()) lines.emplace_back("no islands: these files need no device link from autordc");
  for (size_t index = 0; index < explanation.islands.size(); ++index) {
    const Island& island = explanation.islands[index];
    lines.push_back(cat("island ", index, ": ", file_list(explanation, island.files)));
    if (!island.targets.empty()) lines.push_back("  targets:  " + join(island.targets, ", "));
    lines.push_back("  LTO:      " + (island.why_no_lto ? "no, as " + *island.why_no_lto : "yes"));
    for (const Piece& piece : island.pieces) add_piece(explanation, piece, lines);
  }
}

void add_suspect(const Explanation& explanation, const Suspect& suspect, Strings& lines) {
  append(lines, {"", cat("left alone: calls through pointers with the result and argument sizes ", suspect.prototype),
                 "  called in:       " + file_list(explanation, suspect.callers),
                 "  addresses taken: " + file_list(explanation, suspect.address_takers),
                 "  if such a pointer does pass between these files, compile both with -dc"});
}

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
  Strings lines;
  for (const File& file : explanation.files) add_file(file, lines);
  add_islands(explanation, lines);
  for (const Suspect& suspect : explanation.suspects) add_suspect(explanation, suspect, lines);

  if (!explanation.problems.empty()) lines.emplace_back();
  for (const Problem& problem : explanation.problems) lines.push_back("problem: " + problem.text);

  std::string text;
  for (const std::string& line : lines) text += visible(line) + '\n';
  return text;
}

}  // namespace autordc::explanation
