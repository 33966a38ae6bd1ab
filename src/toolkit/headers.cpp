#include "autordc/toolkit/headers.hpp"

#include "autordc/support/files.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {
namespace {

std::string_view folder_of(std::string_view file) { return file.substr(0, file.rfind('/') + 1); }

}  // namespace

ToolkitHeaders::ToolkitHeaders(const Transcript& transcript) {
  for (const std::string& folder : transcript.header_folders()) toolkit_folders_.push_back(real_path(folder) / "");

  for (const fs::path& text : transcript.preprocessed_texts()) {
    if (is_file(text)) read_implicit_headers(MappedFile(text).bytes());
  }

  for (const std::string& folder : runtime_folder_) {
    for (const char* library : {"cccl/", "cooperative_groups/", "crt/", "cub/", "cuda/", "nv/", "thrust/"})
      library_folders_.push_back(real_path(folder + library) / "");
    implicit_headers_.insert(folder + "cooperative_groups.h");
  }
}

// Notes the headers that are entered from cuda_runtime.h, until the text returns from that.
void ToolkitHeaders::read_implicit_headers(std::string_view text) {
  for (size_t depth = 0; !text.empty();) {
    const std::optional<LineMarker> marker = read_marker(take_directive(text));
    if (!marker) continue;
    if (marker->returns_to_file && depth == 1) return;
    if (marker->returns_to_file && depth > 1) --depth;

    const std::string_view file = marker->file;
    if (!marker->enters_file || (depth == 0 && !file.ends_with("/cuda_runtime.h"))) continue;
    if (depth++ == 0) runtime_folder_ = {std::string(folder_of(file))};
    if (file.starts_with(runtime_folder_[0])) implicit_headers_.emplace(file);
    implicit_folders_.emplace(folder_of(file));
  }
}

// Following a path's links is slow, so it is done once for each folder.
bool ToolkitHeaders::is_within(std::string_view file, const Strings& folders) {
  const std::string_view folder = folder_of(file);
  auto known = real_folders_.find(folder);
  if (known == real_folders_.end()) known = real_folders_.emplace(folder, real_path(fs::path(folder)) / "").first;
  return std::ranges::any_of(folders, [&](const std::string& root) { return known->second.starts_with(root); });
}

bool ToolkitHeaders::contains(std::string_view file) {
  return implicit_headers_.contains(file) || is_within(file, library_folders_);
}

bool ToolkitHeaders::may_ignore_rdc_macro(std::string_view file) {
  const auto is_curands = [file](const std::string& folder) {
    const std::string_view name = file.substr(folder_of(file).size());
    return is_one_of(name, {"curand_mrg32k3a.h", "curand_poisson.h", "curand_precalc.h"}) &&
           is_same_file(fs::path(folder) / name, file);
  };
  return contains(file) || std::ranges::any_of(runtime_folder_, is_curands);
}

bool ToolkitHeaders::is_in_toolkit_folder(std::string_view file) {
  return is_within(file, toolkit_folders_) || contains(file);
}

bool ToolkitHeaders::is_beside_implicit_header(std::string_view file) const {
  return implicit_folders_.contains(folder_of(file));
}

}  // namespace autordc
