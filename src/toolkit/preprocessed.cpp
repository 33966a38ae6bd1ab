#include "autordc/toolkit/preprocessed.hpp"

#include <array>
#include <set>
#include <utility>

#include "autordc/support/hash.hpp"

namespace autordc {
namespace {

// In `shape`, '9' stands for a digit or a space, and 'a' for any character of a word.
bool has_shape_at(std::string_view line, size_t at, std::string_view shape) {
  if (at > line.size() || line.size() - at < shape.size()) return false;
  return std::ranges::equal(line.substr(at, shape.size()), shape, [](char c, char wanted) {
    if (wanted == '9') return is_digit(c) || c == ' ';
    return wanted == 'a' ? is_word_character(c) : c == wanted;
  });
}

struct TimeMacro {
  std::string_view name;
  std::string_view shape;
};

constexpr auto kTimeMacros = std::to_array<TimeMacro>(
    {{"__TIME__", "\"99:99:99\""}, {"__DATE__", "\"aaa 99 9999\""}, {"__TIMESTAMP__", "\"aaa aaa 99 99:99:99 9999\""}});

Strings times_in(std::string_view line) {
  Strings times;
  for (size_t at = line.find('"'); at != std::string_view::npos; at = line.find('"', at + 1)) {
    for (const TimeMacro& macro : kTimeMacros) {
      if (has_shape_at(line, at, macro.shape)) times.emplace_back(line.substr(at, macro.shape.size()));
    }
  }
  return times;
}

// Whether the braces that follow `head` end its statement, as a function's or a namespace's do and a type's do not.
bool opens_body(std::string_view head) {
  if (contains(head, "=") && !contains(head, "operator")) return false;
  const bool is_type = std::ranges::any_of(std::array{"struct", "class", "union", "enum"},
                                           [head](std::string_view key) { return count_word(head, key) > 0; });
  return !is_type || trim(head).ends_with(')');
}

// Each statement at any depth, without what it holds in braces.
Strings statements_of(std::string_view code) {
  Strings statements;
  Strings open{""};
  for (const char c : code) {
    if (c == '{') {
      // A variable's braces may also follow its name directly, so what stands before them is a statement too.
      statements.push_back(open.back());
      if (opens_body(open.back())) open.back().clear();
      open.emplace_back();
    } else if (c == '}' && open.size() > 1) {
      open.pop_back();
      open.back() += ' ';
    } else if (c == ';') {
      statements.push_back(std::exchange(open.back(), ""));
    } else {
      open.back() += c;
    }
  }
  return statements;
}

// Blanks initialisers, bounds, attributes and parameters. The name in "(*name)" stays.
std::string declaring_words(std::string statement) {
  std::vector<bool> is_declarator{true};  // For each open bracket.
  bool is_initialiser = false;
  for (size_t at = 0; at < statement.size(); ++at) {
    const char c = statement[at];
    if (c == '(' || c == '[') {
      const bool starts_with_pointer = trim(std::string_view(statement).substr(at + 1)).starts_with('*');
      is_declarator.push_back(is_declarator.back() && c == '(' && starts_with_pointer);
    } else if ((c == ')' || c == ']') && is_declarator.size() > 1) {
      is_declarator.pop_back();
    } else if ((c == '=' || c == ',') && is_declarator.size() == 1) {
      is_initialiser = c == '=';
    }
    if (is_initialiser || !is_declarator.back() || !is_identifier_character(c)) statement[at] = ' ';
  }
  return statement;
}

}  // namespace

std::string_view marked_file(std::string_view line) {
  const size_t open = is_line_marker(line) ? line.find('"') : std::string_view::npos;
  return open == std::string_view::npos ? "" : line.substr(open + 1, line.rfind('"') - open - 1);
}

std::string_view take_directive(std::string_view& text) {
  size_t at = text.find('#');
  while (at != std::string_view::npos && at > 0 && text[at - 1] != '\n') at = text.find('#', at + 1);
  text.remove_prefix(std::min(text.size(), at));
  return take_line(text);
}

std::string source_of(std::string_view text) { return std::string(marked_file(take_line(text))); }

std::vector<IncludedFile> included_files(std::string_view text) {
  std::vector<IncludedFile> files{{source_of(text), false}};
  while (!text.empty()) {
    const std::string_view line = take_directive(text);
    const std::string_view file = marked_file(line);
    if (file.empty() || file.starts_with('<')) continue;

    const std::string_view flags = line.substr(line.rfind('"'));
    if (flags.starts_with("\" 1")) files.push_back({std::string(file), contains(flags, "3")});
  }
  return files;
}

void for_each_source_line(std::string_view text, const std::function<void(std::string_view, std::string_view)>& visit) {
  std::string_view file;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (is_line_marker(line)) {
      if (contains(line, "\"")) file = marked_file(line);
    } else if (!trim(line).empty()) {
      visit(file, line);
    }
  }
}

HostCode::HostCode(std::string_view text, const std::function<bool(std::string_view)>& is_wanted) {
  bool in_device_code = false;  // The front end leaves it between "#if 0" and "#endif".
  std::string_view last_file;
  bool is_wanted_file = false;

  for_each_source_line(text, [&](std::string_view file, std::string_view line) {
    if (line.starts_with("#if 0") || line.starts_with("#endif")) in_device_code = line.starts_with("#if 0");
    if (file.data() != last_file.data()) is_wanted_file = is_wanted(last_file = file);
    if (in_device_code || !is_wanted_file) return;

    for (const auto* start = line.begin(); start != line.end();) {
      const auto* const end = std::find_if_not(start, line.end(), is_identifier_character);
      if (end != start) places_[{start, end}].push_back({file, {line.begin(), start}, {end, line.end()}});
      start = std::find_if(end, line.end(), is_identifier_character);
    }
  });
}

const std::vector<HostMention>& HostCode::mentions_of(std::string_view identifier) {
  static const std::vector<HostMention> none;
  const auto found = places_.find(identifier);
  if (found == places_.end()) return none;
  if (!asked_for_.insert(found->first).second) return found->second;

  constexpr size_t kMostContext = 1024;  // One statement may list thousands of variables.
  for (auto& [file, before, after] : found->second) {
    before.remove_prefix(before.size() - std::min(before.size(), kMostContext));
    before.remove_prefix(before.find_last_of(";{}") + 1);
    after = after.substr(0, kMostContext);
    after = after.substr(0, after.find(';'));
  }
  return found->second;
}

std::set<std::string> static_device_names(std::string_view text, const std::set<std::string_view>& files) {
  std::string code;
  for_each_source_line(text, [&](std::string_view file, std::string_view line) {
    if (files.contains(file)) code += fmt::format("{} ", line);
  });

  std::set<std::string> names;
  for (const std::string& statement : statements_of(code)) {
    const auto has_space = [&statement](std::string_view space) {
      return contains(statement, fmt::format("(({}))", space));
    };
    if (count_word(statement, "static") == 0) continue;
    if (!has_space("device") && !has_space("constant") && !has_space("managed")) continue;
    for (const std::string& word : split(declaring_words(statement), ' ')) names.insert(word);
  }
  return names;
}

std::vector<fs::path> device_texts(const Transcript& transcript) {
  std::vector<fs::path> texts;
  for (const DevicePass& pass : transcript.device_passes()) texts.push_back(pass.preprocessed);
  return texts;
}

std::vector<fs::path> all_texts(const Transcript& transcript) {
  std::vector<fs::path> texts = device_texts(transcript);
  for (const fs::path& text : transcript.preprocessed_texts()) {
    if (!has(texts, text)) texts.push_back(text);
  }
  return texts;
}

SourceDigests digest_sources(const Transcript& transcript, const std::vector<fs::path>& texts, std::string_view root) {
  const std::string toolkit_top = transcript.variable("TOP");
  ToolkitHeaders headers(transcript);

  Hasher code;
  Hasher own_code;
  Hasher timeless;
  Hasher exact;
  Strings times;

  for (const fs::path& path : texts) {
    const MappedFile file(path);
    const std::string without_root = root.empty() ? "" : replace_all(file.bytes(), fmt::format("\"{}/", root), "\"");
    const std::string_view text = root.empty() ? file.bytes() : without_root;
    exact.add(text);

    std::string_view last_name;
    bool is_toolkits = false;
    bool moves_with_toolkit = false;
    for_each_source_line(text, [&](std::string_view name, std::string_view line) {
      // A twin is compiled without this header's stubs.
      if (name.ends_with("/cuda_device_runtime_api.h") && headers.contains(name)) return;
      if (starts_with_any(line, {"#define ", "#undef "})) return;  // Only -g3 leaves these in.

      if (name.data() != last_name.data()) {
        is_toolkits = headers.may_ignore_rdc_macro(last_name = name);
        moves_with_toolkit = headers.is_in_toolkit_folder(name);
      }

      // __FILE__ puts the toolkit's place into the strings of its headers.
      line = trim(line);
      const bool has_string = contains(line, "\"");
      const std::string without_top = has_string && moves_with_toolkit ? replace_all(line, toolkit_top, "") : "";
      if (!without_top.empty()) line = without_top;
      code.add(line);
      if (!is_toolkits) own_code.add(line);

      std::string without_time;
      for (const std::string& time : has_string ? times_in(line) : Strings()) {
        if (path == texts[0]) times.push_back(time);
        line = without_time = replace_all(line, time, "");
      }
      timeless.add(line);
    });
  }

  sort_unique(times);
  return {code.digest(), own_code.digest(), timeless.digest(), exact.digest(), times};
}

std::string_view time_macro_of(std::string_view literal) {
  const auto has_its_shape = [literal](const TimeMacro& macro) { return has_shape_at(literal, 0, macro.shape); };
  return std::ranges::find_if(kTimeMacros, has_its_shape)->name;
}

// CUB and Thrust pass the macro on under names of their own.
bool may_test_rdc_macro(const Transcript& transcript) {
  const auto names_macro = [](std::string_view text) {
    const auto is_there = [text](std::string_view part) { return find_part(text, part) != std::string_view::npos; };
    return std::ranges::any_of(std::array{"CUDACC_RDC", "RDC_ENABLED", "HAS_RDC", "_RUNTIME_FUNCTION", "CDP_DISPATCH"},
                               is_there);
  };

  const std::vector<DevicePass> passes = transcript.device_passes();
  if (std::ranges::any_of(passes[0].preprocessor_words, [&names_macro](const std::string& word) {
        return !is_one_of(word, {"-D__CUDACC_RDC__", "-U__CUDACC_RDC__", "__CUDACC_RDC__"}) && names_macro(word);
      }))
    return true;

  ToolkitHeaders headers(transcript);
  std::set<std::string> seen;
  for (const fs::path& text : transcript.preprocessed_texts()) {
    for (const IncludedFile& file : included_files(MappedFile(text).bytes())) {
      if (!seen.insert(file.name).second || is_standard_header(file.name) || headers.may_ignore_rdc_macro(file.name))
        continue;
      if (!is_file(file.name) || names_macro(MappedFile(file.name).bytes())) return true;
    }
  }
  return false;
}

}  // namespace autordc
