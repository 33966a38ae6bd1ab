// Reads text with the preprocessor's line markers.
#pragma once

#include <functional>

#include "autordc/toolkit/transcript.hpp"

namespace autordc {

// Calls `visit(file, line)` for each line that is not blank and not a marker.
void for_each_source_line(std::string_view text, const std::function<void(std::string_view, std::string_view)>& visit);

// Tells the toolkit's headers from the user's files.
class ToolkitHeaders {
 public:
  explicit ToolkitHeaders(const Transcript& transcript);
  bool contains(std::string_view file);

 private:
  Strings folders_;
  std::map<std::string, bool, std::less<>> known_;
};

struct SourceDigests {
  std::string code;             // Not changed by comments, line numbers, or where the toolkit is.
  std::string own_code;         // The same, of the user's files only.
  std::string exact;            // Of all the text, line numbers too.
  bool tells_the_time = false;  // It holds __DATE__ or __TIME__, so it cannot be had again.
};

// Of the text that the device front end read.
SourceDigests digest_sources(const Transcript& transcript);

}  // namespace autordc
