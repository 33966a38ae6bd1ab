// An Explanation for people to read.
#include <span>

#include "autordc/advice/note.hpp"
#include "autordc/commands/explanation.hpp"

namespace autordc::explanation {
namespace {

constexpr size_t kMostListed = 8;

// Of the valid, printable character that `text` starts with; 0 if there is none.
size_t character_length(std::string_view text) {
  const auto byte = [text](size_t at) {
    return at < text.size() ? unsigned{static_cast<unsigned char>(text[at])} : 0U;
  };
  if (byte(0) < 0x80) return byte(0) >= ' ' && byte(0) != 0x7F ? 1 : 0;
  if (byte(0) < 0xC2 || byte(0) > 0xF4) return 0;
  const size_t length = byte(0) < 0xE0 ? 2 : byte(0) < 0xF0 ? 3 : 4;
  unsigned code = byte(0) & (0x7FU >> length);
  for (size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte(at) & 0x3FU);
  }
  const unsigned least = length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;
  return code < least || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : length;
}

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
  if (file.mode == "lender") return "; its own kernels stay whole-program";
  return file.mode == "promoted" ? "; the link makes its device code relocatable" : "";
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
      return is_one_of(cause.kind, {"imports", "lends"}) && reason.first->kind == cause.kind &&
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
  lines.push_back(cat(file.object, file.source.empty() ? "" : cat(" (", file.source, ')'), ": ", file.mode,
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
  lines.push_back(
      cat(line, "; in module ", piece.module, piece.assembly.empty() ? "" : ", assembled ", piece.assembly));

  if (!piece.lto_obstacle.empty()) lines.push_back("    no LTO, as " + piece.lto_obstacle);
  if (piece.ptx == "relocatable" && piece.assembly != "relocatable")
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
    lines.push_back("  LTO:      " + (island.lto_obstacle.empty() ? "yes" : "no, as " + island.lto_obstacle));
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
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    const size_t length = character_length(text);
    const unsigned byte = static_cast<unsigned char>(text[0]);
    shown += length > 0 ? std::string(text.substr(0, length)) : cat("\\x", kDigits[byte >> 4U], kDigits[byte & 0xFU]);
    text.remove_prefix(std::max<size_t>(length, 1));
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
