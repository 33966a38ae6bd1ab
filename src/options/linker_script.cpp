#include "autordc/options/linker_script.hpp"

namespace autordc {
namespace {

// Views of `text`, with their quotes.
std::vector<std::string_view> script_tokens(std::string_view text) {
  const auto end_of = [text](std::string_view closer, size_t from) {
    const size_t found = text.find(closer, from);
    return found == std::string_view::npos ? text.size() : found + closer.size();
  };

  std::vector<std::string_view> tokens;
  for (size_t at = 0; at < text.size();) {
    size_t end = at + 1;
    if (text.substr(at).starts_with("/*")) {
      end = end_of("*/", at + 2);
    } else if (text[at] == '#') {
      end = end_of("\n", at);
    } else if (!is_space(text[at]) && text[at] != ',' && text[at] != ';') {
      if (text[at] == '"') {
        end = end_of("\"", at + 1);
      } else if (text[at] != '(' && text[at] != ')') {
        end = std::min(text.size(), text.find_first_of(" \t\r\n,;()", at));
      }
      tokens.push_back(text.substr(at, end - at));
    }

    at = end;
  }
  return tokens;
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
  for (const std::string_view token : script_tokens(text)) {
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
