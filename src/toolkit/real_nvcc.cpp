#include "autordc/toolkit/real_nvcc.hpp"

#include <glob.h>
#include <unistd.h>

#include <cstring>

#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"

namespace autordc {
namespace {

bool has_profile(const fs::path& nvcc) { return is_file(nvcc.parent_path() / "nvcc.profile"); }

// The lines of a script, less comments and blank ones. None if `program` is something else.
Strings script_lines(const fs::path& program) {
  constexpr uintmax_t kMostScriptBytes = 65'536;
  std::error_code error;
  if (fs::file_size(program, error) > kMostScriptBytes || access(program.c_str(), R_OK) != 0) return {};

  const std::string text = read_file(program);
  Strings lines = text.starts_with("#!") ? split(text, '\n') : Strings();
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty() || trim(line).starts_with('#'); });
  return lines;
}

// Users put autordc in nvcc's place with scripts of their own too.
bool leads_to_autordc(const fs::path& program) {
  const auto names_autordc = [](const std::string& line) {
    return std::ranges::any_of(split(replace_all(line, "\"", " "), ' '), [](const std::string& word) {
      return word == "autordc" || (word.ends_with("/autordc") && !contains(word, "=") && !fs::is_directory(word));
    });
  };
  return is_autordc(program) || std::ranges::any_of(script_lines(program), names_autordc);
}

// The program in a script that is only `exec /path/to/program "$@"`, as distributions install in /usr/bin.
std::optional<fs::path> forwarded_program(const fs::path& script) {
  const Strings lines = script_lines(script);
  Strings words = lines.size() == 1 ? split(lines[0], ' ') : Strings();
  if (!words.empty() && words[0] == "exec") words.erase(words.begin());
  if (words.size() != 2 || words[1] != "\"$@\"") return std::nullopt;

  std::string program = replace_all(words[0], "\"", "");
  if (!program.starts_with('/') || !is_plain(program, "/.+-")) return std::nullopt;
  return program;
}

// Toolkits' bin folders, newest first: by the toolkit's own name (cuda-12.10, cu13), then by the Python that holds it.
Strings matching_paths(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
  Strings paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);

  const auto versions = [](const std::string& bin) {
    return fs::path(bin).parent_path().filename().string() + " " + bin;
  };
  const auto newer = [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) > 0; };
  std::ranges::sort(paths, newer, versions);
  return paths;
}

// nvcc looks for its profile beside the name that it was started by, so a lone link to it does not work.
fs::path beside_its_profile(const fs::path& nvcc) {
  const fs::path real = real_path(nvcc);
  return !has_profile(nvcc) && has_profile(real) ? real : nvcc;
}

// ccache's link named nvcc would look for the next nvcc on PATH, and find us again.
std::optional<fs::path> first_real_nvcc(const Strings& folders) {
  for (const std::string& folder : folders) {
    const fs::path nvcc = fs::path(folder) / "nvcc";
    if (is_program(nvcc) && !leads_to_autordc(nvcc) && real_path(nvcc).filename() != "ccache")
      return fs::absolute(nvcc);
  }
  return std::nullopt;
}

Strings usual_folders() {
  Strings folders;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"}) {
    if (!environment(name).empty()) folders.push_back(environment(name) + "/bin");
  }

  const std::string wheels = own_executable().parent_path().parent_path() / "lib/python3*/site-packages/nvidia/cu*/bin";
  for (const std::string& pattern : Strings{wheels, "/usr/local/cuda/bin", "/usr/local/cuda-*/bin", "/opt/cuda/bin"}) {
    append(folders, matching_paths(pattern));
  }
  return folders;
}

fs::path named_nvcc(const std::string& name) {
  const std::optional<fs::path> nvcc = name == "nvcc" ? first_real_nvcc(program_folders()) : find_program(name);
  if (nvcc && !leads_to_autordc(*nvcc)) return *nvcc;

  const std::string_view what = nvcc ? "autordc itself" : "not a program";
  throw Error("AUTORDC_NVCC names {}, which is {}\nfix: set AUTORDC_NVCC to the real nvcc, or unset it", name, what);
}

fs::path usual_nvcc() {
  if (const auto nvcc = first_real_nvcc(program_folders())) return *nvcc;
  if (const auto nvcc = first_real_nvcc(usual_folders())) return *nvcc;
  throw Error(
      "there is no nvcc on PATH, in CUDA_HOME or in /usr/local/cuda\nfix: install the CUDA Toolkit, or set "
      "AUTORDC_NVCC to its nvcc");
}

}  // namespace

RealNvcc find_real_nvcc(const Settings& settings) {
  const fs::path path = beside_its_profile(settings.nvcc ? named_nvcc(*settings.nvcc) : usual_nvcc());
  const fs::path program = forwarded_program(path).value_or(path);
  const bool is_toolkits_own = is_program(program) && has_profile(program) && script_lines(program).empty();
  return {path, is_toolkits_own ? std::optional(program) : std::nullopt};
}

}  // namespace autordc
