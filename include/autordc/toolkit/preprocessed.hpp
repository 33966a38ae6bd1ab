// Reads text with the preprocessor's line markers.
//
// A marker gives the line and the file that the next lines come from, and then flags: 1 where a file is entered, 2
// where the text returns to one, and 3 for a system header.
//
//     # 1 "/usr/include/stdio.h" 1 3 4
#pragma once

#include <functional>

#include "autordc/toolkit/headers.hpp"
#include "autordc/toolkit/tokens.hpp"

namespace autordc {

inline bool is_line_marker(std::string_view line) {
  return line.size() > 2 && line.starts_with("# ") && is_digit(line[2]);
}

struct LineMarker {
  std::string_view file;
  bool enters_file;
  bool returns_to_file;
  bool is_system_header;
};

// Nothing for a line that is no marker, or names no file.
std::optional<LineMarker> read_marker(std::string_view line);

// Removes all up to the end of the next line that starts with '#', and returns that line.
std::string_view take_directive(std::string_view& text);

// The file that was preprocessed.
std::string source_of(std::string_view text);

struct IncludedFile {
  std::string name;  // As the marker spells it.
  bool is_system_header;
};

// The source, and each file as it is entered.
std::vector<IncludedFile> included_files(std::string_view text);

using LineVisitor = std::function<void(std::string_view file, std::string_view line)>;

// Calls `visit` for each line that is not blank and not a marker.
void for_each_source_line(std::string_view text, const LineVisitor& visit);

using FileTest = std::function<bool(std::string_view)>;

// The same, but not for the files that `is_skipped` names.
void for_each_source_line(std::string_view text, const FileTest& is_skipped, const LineVisitor& visit);

// Without directives and literals.
std::vector<Token> source_tokens(std::string_view text, const FileTest& is_skipped);

// Tells whether two compiles saw the same source. Hashing the preprocessed text covers every header and macro at once,
// but what counts as the same depends on who asks:
//
// - A link that makes a twin compares `code`. A new comment in a header should not make it fail.
// - A compile that wonders whether __CUDACC_RDC__ matters compares `own_code`. The toolkit's headers change with that
//   macro even if the user's code does not.
// - A second run of the preprocessor that may see another __TIME__ is compared by `timeless`.
// - A twin that a link has made is cached under `exact`, as it may hold line numbers.
struct SourceDigests {
  std::string code;      // Not changed by comments, line numbers, or where the toolkit is.
  std::string own_code;  // The same, of the user's files only.
  std::string timeless;  // `code`, without the literals that tell the time.
  std::string exact;     // Of all the text, line numbers too.
  Strings times;         // The literals of the first text that look like __DATE__, __TIME__ or __TIMESTAMP__.
};

// The texts that the device front ends read.
std::vector<fs::path> device_texts(const Transcript& transcript);

// Those, and then the host's.
std::vector<fs::path> all_texts(const Transcript& transcript);

// With a `root`, the digests are the same wherever that folder is.
SourceDigests digest_sources(const Transcript& transcript, const std::vector<fs::path>& texts,
                             const std::optional<fs::path>& root = {});

// The macro whose expansion has the form of `literal`, which is one of `times`.
std::string_view time_macro_of(std::string_view literal);

// Whether a file outside the toolkit, or an option, may test __CUDACC_RDC__ or a macro that comes from it.
bool may_test_rdc_macro(const Transcript& transcript);

}  // namespace autordc
