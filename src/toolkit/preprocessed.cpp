#include "autordc/toolkit/preprocessed.hpp"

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

bool tells_the_time(std::string_view line) {
  for (size_t at = line.find('"'); at != std::string_view::npos; at = line.find('"', at + 1)) {
    for (const std::string_view shape : {"\"99:99:99\"", "\"aaa 99 9999\"", "\"aaa aaa 99 99:99:99 9999\""}) {
      if (has_shape_at(line, at, shape)) return true;
    }
  }
  return false;
}

}  // namespace

void for_each_source_line(std::string_view text, const std::function<void(std::string_view, std::string_view)>& visit) {
  std::string_view file;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line.size() > 2 && line.starts_with("# ") && is_digit(line[2])) {
      const size_t open = line.find('"');
      if (open != std::string_view::npos) file = line.substr(open + 1, line.rfind('"') - open - 1);
    } else if (!trim(line).empty()) {
      visit(file, line);
    }
  }
}

ToolkitHeaders::ToolkitHeaders(const Transcript& transcript) {
  for (const std::string& folder : transcript.header_folders()) folders_.push_back(real_path(folder) / "");
}

bool ToolkitHeaders::contains(std::string_view file) {
  if (const auto known = known_.find(file); known != known_.end()) return known->second;
  // One lookup serves a whole folder. Some go by name: Debian has them in /usr/include, and cuRAND may be anywhere.
  const fs::path path(file);
  const std::string folder = path.parent_path() / "";
  auto [place, is_new] = known_.emplace(folder, false);
  if (is_new) {
    const std::string real = real_path(folder) / "";
    place->second = std::ranges::any_of(folders_, [&real](const std::string& root) { return real.starts_with(root); });
  }
  const bool is_curands = path.filename().native().starts_with("curand_") && is_file(folder + "curand_precalc.h");
  return known_[std::string(file)] =
             place->second || is_curands || starts_with_any(file, {"/usr/include/cu", "/usr/include/thrust/"});
}

SourceDigests digest_sources(const Transcript& transcript) {
  const std::string top = transcript.variable("TOP");
  ToolkitHeaders headers(transcript);
  Hasher code;
  Hasher own_code;
  Hasher exact;
  SourceDigests digests;
  for (const DevicePass& pass : transcript.device_passes()) {
    const MappedFile text(pass.preprocessed);
    exact.add(text.bytes());
    std::string_view last_file;
    bool is_toolkits = false;
    for_each_source_line(text.bytes(), [&](std::string_view file, std::string_view line) {
      // A twin is compiled without this header's stubs.
      if (file.ends_with("/cuda_device_runtime_api.h")) return;
      if (starts_with_any(line, {"#define ", "#undef "})) return;  // Only -g3 leaves these in.
      if (file.data() != last_file.data()) is_toolkits = headers.contains(last_file = file);
      line = trim(line);
      const bool has_string = contains(line, "\"");
      has_string&& is_toolkits ? code.add(replace_all(line, top, "")) : code.add(line);
      if (!is_toolkits) own_code.add(line);
      digests.tells_the_time = digests.tells_the_time || (has_string && tells_the_time(line));
    });
  }
  digests.code = code.digest();
  digests.own_code = own_code.digest();
  digests.exact = exact.digest();
  return digests;
}

}  // namespace autordc
