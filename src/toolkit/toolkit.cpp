#include "autordc/toolkit/toolkit.hpp"

#include <glob.h>

#include "autordc/support/cache.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/process.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {
namespace {

// Last first, which puts newer versions before older ones.
Strings matching_paths(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  Strings paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::reverse(paths);
  return paths;
}

// nvcc looks for its profile beside the name that it was started by, so a lone link to it does not work.
fs::path beside_its_profile(const fs::path& nvcc) {
  const fs::path real = real_path(nvcc);
  return !is_file(nvcc.parent_path() / "nvcc.profile") && is_file(real.parent_path() / "nvcc.profile") ? real : nvcc;
}

// ccache's link named nvcc would look for the next nvcc on PATH, and find us again.
std::optional<fs::path> first_real_nvcc(const Strings& folders) {
  for (const std::string& folder : folders) {
    const fs::path nvcc = fs::path(folder) / "nvcc";
    if (is_program(nvcc) && !is_autordc(nvcc) && real_path(nvcc).filename() != "ccache") return fs::absolute(nvcc);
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

fs::path find_nvcc() {
  if (const std::string& named = settings().nvcc; !named.empty()) {
    const std::optional<fs::path> nvcc = named == "nvcc" ? first_real_nvcc(program_folders()) : find_program(named);
    if (nvcc && !is_autordc(*nvcc)) return *nvcc;
    throw Error("AUTORDC_NVCC names ", named, nvcc ? ", which is autordc itself" : ", which is not a program",
                "\nfix: set AUTORDC_NVCC to the real nvcc, or unset it");
  }
  if (const auto nvcc = first_real_nvcc(program_folders())) return *nvcc;
  if (const auto nvcc = first_real_nvcc(usual_folders())) return *nvcc;
  throw Error("there is no nvcc on PATH, in CUDA_HOME or in /usr/local/cuda\n",
              "fix: install the CUDA Toolkit, or set AUTORDC_NVCC to its nvcc");
}

std::string first_file(const Strings& folders, const Strings& names) {
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      if (is_file(fs::path(folder) / name)) return (fs::path(folder) / name).lexically_normal();
    }
  }
  return {};
}

std::string release_number(std::string_view banner) {
  const size_t at = banner.find(", V");
  if (at == std::string_view::npos) throw Error(real_nvcc().native(), " --version names no release");
  banner.remove_prefix(at + 3);
  return std::string(trim(take_line(banner)));
}

Toolkit probe(const std::string& identity) {
  // nvcc prints its variables before it finds that it cannot use this input.
  const Transcript transcript(run({.words = {real_nvcc(), "-v", "__autordc_probe"}}).errors);
  Toolkit found;
  found.version = release_number(run({.words = {real_nvcc(), "--version"}}).output);
  found.identity = identity;
  found.nvlink = transcript.tool("nvlink");
  found.ptxas = transcript.tool("ptxas");
  found.fatbinary = transcript.tool("fatbinary");
  found.lto_takes_options = contains(run({.words = {found.nvlink, "--help"}}).output, "-Xnvvm");
  found.library_folders = transcript.folders("LIBRARIES");
  Strings folders{real_path(transcript.variable("NVVMIR_LIBRARY_DIR")).parent_path() / "lib64"};
  for (const std::string& folder : found.library_folders) folders.push_back(real_path(folder));
  found.libnvvm = first_file(folders, {"libnvvm.so", "libnvvm.so.4"});
  found.device_runtime = first_file(folders, {"libcudadevrt.a"});
  return found;
}

}  // namespace

const fs::path& real_nvcc() {
  static const fs::path path = beside_its_profile(find_nvcc());
  return path;
}

fs::path Toolkit::nvvm_folder() const {
  if (libnvvm.ends_with("/lib64/libnvvm.so")) return fs::path(libnvvm).parent_path().parent_path();
  fs::path folder = new_scratch_folder();
  fs::create_directory(folder / "lib64");
  fs::create_symlink(libnvvm, folder / "lib64/libnvvm.so");
  return folder;
}

const Toolkit& toolkit() {
  static const Toolkit instance = [] {
    const fs::path nvcc = real_path(real_nvcc());
    // A script named nvcc may stand for another toolkit each time.
    if (!is_file(nvcc.parent_path() / "nvcc.profile")) {
      Toolkit found = probe({});
      found.identity = digest_of(found.version, found.nvlink);
      return found;
    }
    const std::string identity =
        digest_of(real_nvcc().native(), nvcc.native(),
                  cat(fs::last_write_time(nvcc).time_since_epoch().count(), ' ', fs::file_size(nvcc)));
    return cache().remember(digest_of("toolkit", identity), [&identity] { return probe(identity); });
  }();
  return instance;
}

}  // namespace autordc
