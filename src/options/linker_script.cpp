#include "autordc/options/linker_script.hpp"

#include "autordc/binary/bytes.hpp"

namespace autordc {
namespace {

// The length of the comment, separator or token that `text` starts with.
size_t item_length(std::string_view text) {
  const auto end_of = [text](std::string_view closer, size_t from) {
    return std::min(text.find(closer, from), text.size() - closer.size()) + closer.size();
  };
  if (text.starts_with("/*")) return end_of("*/", 2);
  if (text.starts_with('#')) return end_of("\n", 1);
  if (text.starts_with('"')) return end_of("\"", 1);
  if (is_space(text[0])) return 1;
  return std::clamp<size_t>(text.find_first_of(" \t\r\n,;()"), 1, text.size());
}

ScriptEntry entry_of(std::string_view command, std::string_view token, std::string_view text) {
  ScriptEntry entry{ScriptEntry::Kind::File, replace_all(token, "\"", ""),
                    static_cast<size_t>(token.data() - text.data()), token.size()};
  if (command == "SEARCH_DIR") {
    entry.kind = ScriptEntry::Kind::Folder;
  } else if (token.starts_with("-l")) {
    entry.kind = ScriptEntry::Kind::Library;
    entry.name.erase(0, 2);
  }
  return entry;
}

}  // namespace

std::vector<ScriptEntry> read_linker_script(std::string_view text) {
  std::vector<ScriptEntry> entries;
  std::string_view command;  // The one whose names are being read.
  int depth = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view token = take_bytes(rest, item_length(rest));
    if (is_space(token[0]) || starts_with_any(token, {"/*", "#", ",", ";"})) continue;
    if (command.empty()) {
      if (is_one_of(token, {"INPUT", "GROUP", "STARTUP", "SEARCH_DIR", "INCLUDE"})) command = token;
      continue;
    }

    if (token == "(") {
      ++depth;
    } else if (token == ")") {
      depth = std::max(0, depth - 1);
    } else if (token != "AS_NEEDED" && (depth > 0 || command == "INCLUDE")) {
      entries.push_back(entry_of(command, token, text));
    }
    if (depth == 0) command = {};
  }
  return entries;
}

}  // namespace autordc
