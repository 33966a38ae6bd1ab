#include "autordc/toolkit/dependency_file.hpp"

#include <set>

#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {
namespace {

// nvcc takes a backslash for Windows's separator, and escapes nothing but spaces.
std::string as_make_reads_it(std::string_view file) {
  return replace_all(replace_all(replace_all(file, "\\\\", "/"), "\\", "/"), " ", "\\ ");
}

}  // namespace

std::string dependency_file(const NvccCommand& command, const std::vector<fs::path>& texts) {
  const bool wants_system_headers = !command.has("generate-nonsystem-dependencies-with-compile");
  Strings files;
  std::set<std::string> seen;
  for (const fs::path& text : texts) {
    for (const IncludedFile& file : included_files(MappedFile(text).bytes())) {
      if ((wants_system_headers || !file.is_system_header) && seen.insert(file.name).second)
        files.push_back(as_make_reads_it(file.name));
    }
  }

  const std::optional<std::string> folder = command.value("output-directory");
  std::string rules = fmt::format("{}{} : {}\n", folder ? *folder + '/' : "",
                                  command.value("dependency-target-name").value_or(""), join(files, " \\\n    "));
  for (size_t index = 1; command.has("generate-dependency-targets") && index < files.size(); ++index)
    rules += fmt::format("\n{}:\n", files[index]);

  return rules;
}

}  // namespace autordc
