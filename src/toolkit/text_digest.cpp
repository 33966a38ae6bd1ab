#include "autordc/toolkit/text_digest.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "autordc/support/hash.hpp"
#include "autordc/toolkit/headers.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {
namespace {

// Where the last of the raw strings that may start in the line ends, as an offset in `text`. Zero if there is none.
size_t end_of_raw_strings(std::string_view text, std::string_view line) {
  constexpr size_t kLongestDelimiter = 16;
  size_t end = 0;
  for (size_t at = line.find("R\""); at != std::string_view::npos; at = line.find("R\"", at + 1)) {
    const bool ends_other_word = at > 0 && is_word_character(line[at - 1]) && !contains("8uUL", line.substr(at - 1, 1));
    const std::string_view rest = line.substr(at + 2);
    const size_t open = rest.find_first_of("() \\");
    if (ends_other_word || open > kLongestDelimiter || rest[open] != '(') continue;

    const auto start = static_cast<size_t>(rest.data() - text.data());
    const size_t close = find_part(text, fmt::format("){}\"", rest.substr(0, open)), start);
    if (close != std::string_view::npos) end = std::max(end, close);
  }
  return end;
}

// No token goes on across one of these, so a space beside it means nothing.
bool is_separator(char c) { return c == '(' || c == ')' || c == ',' || c == ';' || c == '{' || c == '}'; }

// The line numbers of these always count. So only what other files ask of them can make another line's number count.
bool is_library_header(std::string_view file) { return is_standard_header(file) || contains(file, "/include/cccl/"); }

// glibc's assert asks for its own line, and never for a caller's.
bool starts_with_assert_line(std::string_view text) {
  return starts_with_any(text, {"__builtin_LINE (), __extension__ __PRETTY_FUNCTION__",
                                "__builtin_LINE(), __extension__ __PRETTY_FUNCTION__"});
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [text](auto part) { return find_part(text, part) != std::string_view::npos; });
}

bool may_ask_for_callers_line(std::string_view line) {
  constexpr std::string_view kBuiltin = "__builtin_LINE";
  for (size_t at = line.find(kBuiltin); at != std::string_view::npos; at = line.find(kBuiltin, at + 1)) {
    if (!starts_with_assert_line(line.substr(at))) return true;
  }
  return has_any(line, {"__builtin_COLUMN", "__builtin_source_location"});
}

class CodeReader {
 public:
  explicit CodeReader(Lines lines) : lines_(lines) {}

  std::string read(std::string_view text) {
    code_.reserve(text.size());
    size_t raw_end = 0;
    for (std::string_view rest = text; !rest.empty();) {
      const size_t start = text.size() - rest.size();
      const std::string_view line = take_line(rest);
      ++lines_since_marker_;
      const bool starts_in_raw_string = start <= raw_end && raw_end > 0;
      const bool has_string = line.find('"') != std::string_view::npos;
      if (has_string) raw_end = std::max(raw_end, end_of_raw_strings(text, line));

      if (starts_in_raw_string || raw_end > start + line.size()) {
        add_raw(line);
      } else if (is_skipped(line)) {
        if (lines_ == Lines::Kept) code_ += '\n';
      } else if (lines_ == Lines::Kept) {
        code_.append(line).push_back('\n');
      } else {
        add_without_place(line, has_string);
      }
    }
    return std::move(code_);
  }

 private:
  // The raw string is a guess, and may hide a true marker or #endif. So nothing that was known before it still counts.
  void add_raw(std::string_view line) {
    if (contains(line, "__builtin_LINE")) add_line_number();
    code_.append(fmt::format("{}{}\"", file_, is_system_)).append(line).push_back('\n');
    skipping_depth_ = 0;
    has_new_file_ = true;
  }

  bool is_skipped(std::string_view line) {
    if (skipping_depth_ == 0) {
      skipping_depth_ = line == "#if 0" ? 1 : 0;
      return false;
    }
    if (line.starts_with("#if")) ++skipping_depth_;
    if (line.starts_with("#endif") || (skipping_depth_ == 1 && line.starts_with("#el"))) --skipping_depth_;
    return skipping_depth_ > 0;
  }

  void add_without_place(std::string_view line, bool has_string) {
    if (is_line_marker(line)) return follow_marker(line);

    line = trim(line);
    if (line.empty()) return;
    if (std::exchange(has_new_file_, false)) code_ += fmt::format("# {}{}\n", is_system_, file_);
    if (is_library_ || contains(line, "__builtin_LINE")) add_line_number();

    // Nobody edits the system's headers, which are most of the text.
    if (is_system_ || has_string || line[0] == '#' || line.find('\'') != std::string_view::npos) {
      code_ += line;
    } else {
      add_without_spaces(line);
    }
    code_ += '\n';
  }

  void add_line_number() {
    code_ += marker_;
    code_ += '+';
    code_ += std::to_string(lines_since_marker_);
    code_ += ':';
  }

  // The file shows in messages and to __builtin_FILE, and a system header has fewer warnings.
  void follow_marker(std::string_view marker) {
    marker_ = marker.substr(0, marker.find('"'));
    lines_since_marker_ = 0;

    const std::optional<LineMarker> place = read_marker(marker);
    if (!place) return;
    has_new_file_ |= place->file != file_ || place->is_system_header != is_system_;
    file_ = place->file;
    is_system_ = place->is_system_header;
    is_library_ = is_library_header(file_);
  }

  // The line neither starts nor ends with a space.
  void add_without_spaces(std::string_view line) {
    for (size_t space = line.find(' '); space != std::string_view::npos; space = line.find(' ')) {
      const size_t next = line.find_first_not_of(' ', space);
      const bool is_idle = is_separator(line[space - 1]) || is_separator(line[next]);
      code_ += line.substr(0, is_idle ? space : space + 1);
      line.remove_prefix(next);
    }
    code_ += line;
  }

  Lines lines_;
  std::string code_;
  size_t skipping_depth_ = 0;
  std::string_view marker_;  // Without its file.
  size_t lines_since_marker_ = 0;
  std::string_view file_;
  bool is_library_ = false;
  bool is_system_ = false;
  bool has_new_file_ = false;
};

}  // namespace

std::string digest_of_code(std::string_view text, Lines lines) { return digest_of(CodeReader(lines).read(text)); }

// The front end has joined the parts of each string, and the assembler takes its directives in any case.
bool has_assembler_include(std::string_view text) {
  for (size_t dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.', dot + 1)) {
    const std::string_view rest = text.substr(dot + 1);
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_word_character));
    const bool is_member_call = rest.substr(word.size()).starts_with('(');
    const bool may_be_directive = !is_member_call && starts_with_any(word, {"i", "I"});
    if (may_be_directive && (boost::iequals(word, "incbin") || boost::iequals(word, "include"))) return true;
  }
  return false;
}

bool may_ask_for_lines(std::string_view text, bool is_for_clang) {
  if (is_for_clang && has_any(text, {"__PRETTY_FUNCTION__", "__builtin_FUNCSIG", "__builtin_dump_struct"})) return true;
  if (!has_any(text, {"__builtin_LINE", "__builtin_COLUMN", "__builtin_source_location"})) return false;

  // In the libraries, only source_location and libcu++'s cuda_error take their callers' lines.
  const bool has_source_location = has_any(text, {"source_location"});
  bool may_ask = false;
  for_each_source_line(text, is_library_header, [&](std::string_view, std::string_view line) {
    may_ask |=
        may_ask_for_callers_line(line) || (has_source_location && has_any(line, {"source_location", "cuda_error"}));
  });
  return may_ask;
}

}  // namespace autordc
