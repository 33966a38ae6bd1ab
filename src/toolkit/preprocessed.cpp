#include "autordc/toolkit/preprocessed.hpp"

#include <array>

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

}  // namespace

std::optional<LineMarker> read_marker(std::string_view line) {
  if (!is_line_marker(line) || !contains(line, "\"")) return std::nullopt;

  const size_t start = line.find('"') + 1;
  const size_t end = line.rfind('"');
  const std::string_view flags = line.substr(end + 1);
  return LineMarker{line.substr(start, end - start), flags.starts_with(" 1"), flags.starts_with(" 2"),
                    contains(flags, "3")};
}

std::string_view take_directive(std::string_view& text) {
  size_t at = text.find('#');
  while (at != std::string_view::npos && at > 0 && text[at - 1] != '\n') at = text.find('#', at + 1);
  text.remove_prefix(std::min(text.size(), at));
  return take_line(text);
}

std::string source_of(std::string_view text) {
  return std::string(read_marker(take_line(text)).value_or(LineMarker{}).file);
}

std::vector<IncludedFile> included_files(std::string_view text) {
  std::vector<IncludedFile> files{{source_of(text), false}};
  while (!text.empty()) {
    const std::optional<LineMarker> marker = read_marker(take_directive(text));
    if (marker && marker->enters_file && !marker->file.starts_with('<'))
      files.push_back({std::string(marker->file), marker->is_system_header});
  }
  return files;
}

void for_each_source_line(std::string_view text, const LineVisitor& visit) {
  std::string_view file;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (const std::optional<LineMarker> marker = read_marker(line)) file = marker->file;
    if (!is_line_marker(line) && !trim(line).empty()) visit(file, line);
  }
}

void for_each_source_line(std::string_view text, const FileTest& is_skipped, const LineVisitor& visit) {
  const char* last_file = text.data();
  bool skips = false;
  for_each_source_line(text, [&](std::string_view file, std::string_view line) {
    if (file.data() != last_file) skips = is_skipped(file);
    last_file = file.data();
    if (!skips) visit(file, line);
  });
}

std::vector<Token> source_tokens(std::string_view text, const FileTest& is_skipped) {
  const std::string source = source_of(text);
  std::vector<Token> tokens;
  const char* read_up_to = text.data();  // A raw string may end on a later line.
  for_each_source_line(text, is_skipped, [&](std::string_view file, std::string_view line) {
    if (line.data() >= read_up_to && line.starts_with('#')) return;

    const bool is_in_source = file == source;
    std::string_view rest(std::max(line.data(), read_up_to), text.end());
    while (rest.data() < line.end()) {
      const std::optional<Token> token = take_token(rest);
      if (!token || token->data() >= line.end()) return;
      read_up_to = rest.data();
      if (!token->is_literal()) tokens.push_back({*token, is_in_source});
    }
  });
  return tokens;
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

SourceDigests digest_sources(const Transcript& transcript, const std::vector<fs::path>& texts,
                             const std::optional<fs::path>& root) {
  const std::string toolkit_top = transcript.variable("TOP");
  ToolkitHeaders headers(transcript);

  Hasher code;
  Hasher own_code;
  Hasher timeless;
  Hasher exact;
  Strings times;

  for (const fs::path& path : texts) {
    const MappedFile file(path);
    std::optional<std::string> without_root;
    if (root) without_root = replace_all(file.bytes(), '"' + root->native() + '/', "\"");
    const std::string_view text = without_root ? *without_root : file.bytes();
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
