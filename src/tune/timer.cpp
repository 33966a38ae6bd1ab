#include "autordc/tune/timer.hpp"

#include <dlfcn.h>

#include "autordc/link/host/c_compiler.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/guardian.hpp"

namespace autordc::tune {
namespace {

[[noreturn]] void refuse_without_gpu(std::string_view cause) {
  throw Error(
      "tune needs a GPU, and {}\n"
      "fix: run it on a machine with the GPU that the program is for; builds with its result need none",
      cause);
}

template <class... Parameters>
void call_driver(void* driver, const char* name, Parameters... arguments) {
  const auto function = reinterpret_cast<int (*)(Parameters...)>(dlsym(driver, name));
  if (function == nullptr) refuse_without_gpu(fmt::format("libcuda.so.1 has no {}", name));
  if (const int status = function(arguments...))
    refuse_without_gpu(fmt::format("the driver's {} gives error {}", name, status));
}

struct Cupti {
  fs::path headers;
  fs::path library;
};

// Beside the toolkit's other libraries; or where NVIDIA's installer, CUDA 12's wheels and Debian put it.
Cupti find_cupti(const Toolkit& toolkit) {
  const fs::path root = real_path(toolkit.bin_folder).parent_path();
  Strings folders = toolkit.library_folders;
  append(folders, {root / "lib", root / "extras/CUPTI/lib64", root.parent_path() / "cuda_cupti/lib"});

  for (const fs::path folder : folders) {
    // A wheel has only the name with a version.
    fs::path library = folder / fmt::format("libcupti.so.{}", leading_number(toolkit.version));
    if (!is_file(library)) library = folder / "libcupti.so";
    for (const char* headers : {"../include", "../../include"}) {
      if (is_file(library) && is_file(folder / headers / "cupti.h")) return {folder / headers, library};
    }
  }
  throw Error(
      "tune needs CUPTI to time kernels, and the toolkit in {} has none\n"
      "fix: install it with its headers: cuda-cupti-dev from NVIDIA or conda, Debian's libcupti-dev, or pip's "
      "nvidia-cuda-cupti",
      root.native());
}

}  // namespace

// The driver stays loaded, which makes each run start sooner.
Architecture find_gpu() {
  constexpr int kMajorVersion = 75;
  constexpr int kMinorVersion = 76;
  child_group();  // The guardian is forked, and the driver starts threads.
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) refuse_without_gpu("no NVIDIA driver is installed");

  int count = 0;
  call_driver(driver, "cuInit", 0U);
  call_driver(driver, "cuDeviceGetCount", &count);

  std::set<Architecture> found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    int major = 0;
    int minor = 0;
    call_driver(driver, "cuDeviceGet", &device, ordinal);
    call_driver(driver, "cuDeviceGetAttribute", &major, kMajorVersion, device);
    call_driver(driver, "cuDeviceGetAttribute", &minor, kMinorVersion, device);
    found.insert({fmt::format("{}{}", major, minor)});
  }

  if (found.empty()) refuse_without_gpu("the driver finds none");
  if (found.size() > 1) {
    throw Error(
        "this machine has GPUs of several architectures, {} and {}\n"
        "fix: tune for one at a time, with CUDA_VISIBLE_DEVICES",
        found.begin()->real_name(), found.rbegin()->real_name());
  }
  return *found.begin();
}

// nvcc knows the host compiler and its own headers. Its shell gets only the names of links in scratch.
fs::path build_timer(const Context& context) {
  const Cupti cupti = find_cupti(context.toolkit());
  const fs::path folder = context.scratch().new_folder();
  fs::create_directory_symlink(cupti.headers, folder / "include");
  fs::create_directory_symlink(cupti.library.parent_path(), folder / "lib");
  write_file(folder / "timer.c", runtime_file("timer.h"));

  const Strings words{context.nvcc().path,
                      "-shared",
                      "-nodlink",
                      "-cudart=none",
                      "-cudadevrt=none",
                      "-O2",
                      "-w",
                      "-Xcompiler=-fPIC",
                      "-Iinclude",
                      "timer.c",
                      "-Llib",
                      "-l:" + cupti.library.filename().native(),
                      fmt::format("-Xlinker=-rpath={}/lib", folder.native()),
                      "-o",
                      "timer.so"};
  const Environment no_flags{{"NVCC_PREPEND_FLAGS", {}}, {"NVCC_APPEND_FLAGS", {}}, {"TMPDIR", folder}};
  const Outcome outcome = context.run({.words = words, .folder = folder, .environment = no_flags});
  if (!outcome.succeeded()) {
    throw Error(
        "cannot compile the library that times kernels\n"
        "{}\n"
        "fix: name a working host compiler with NVCC_CCBIN",
        trim(outcome.errors));
  }
  return folder / "timer.so";
}

void Timing::add_report(std::string_view text) {
  constexpr double kNanosecondsInMillisecond = 1e6;
  ++started_processes;
  for (const std::string_view line : lines_of(text)) {
    const Strings words = split(line, ' ');
    if (line == "end") ++ended_processes;
    if (line.starts_with("cupti ")) cupti_error = line.substr(line.find(' ') + 1);
    if (line.starts_with("error ")) errors.insert(leading_number(words.back()));
    if (!line.starts_with("kernel ") || words.size() != 6) continue;

    KernelTime& kernel = kernels[words[5]];
    kernel.launches += leading_number(words[1]);
    kernel.milliseconds += static_cast<double>(leading_number(words[2])) / kNanosecondsInMillisecond;
    kernel.registers = leading_number(words[3]);
    kernel.threads = leading_number(words[4]);
  }
}

}  // namespace autordc::tune
