// Libraries that a compile's flags or headers call for, and that the link was not given.
#include <array>

#include "autordc/advice/findings.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc::advice {
namespace {

struct Runtime {
  std::string_view prefixes;  // With spaces between them.
  std::string_view title;
  std::string_view flags;
};

constexpr std::array kCompilerRuntimes{
    Runtime{"GOMP_ omp_get_ omp_set_ omp_unset_ omp_in_ omp_init_ omp_destroy_ omp_test_ omp_target_",
            "the OpenMP runtime", "-fopenmp (through nvcc: -Xcompiler -fopenmp)"},
    Runtime{"__kmpc_", "the OpenMP runtime", "-fopenmp, using clang++ (with nvc++: -mp)"},
    Runtime{"__nvomp_", "the HPC SDK's OpenMP runtime", "-mp, using nvc++ or nvfortran"},
    Runtime{"GOACC_", "GCC's OpenACC runtime", "-fopenacc (through nvcc: -Xcompiler -fopenacc)"},
    Runtime{"__pgi_ __nvhpc_", "the HPC SDK's OpenACC runtime",
            "-acc (in old releases: -ta=tesla), using nvc++ or nvfortran"},
    Runtime{"acc_init acc_shutdown acc_get_ acc_set_ acc_wait acc_async_ acc_malloc acc_free acc_copyin acc_copyout "
            "acc_deviceptr acc_is_present acc_on_device",
            "the OpenACC runtime", "-fopenacc using gcc, or -acc using nvc++"},
    Runtime{"__cxa_guard_ __gxx_personality_", "the C++ runtime", "-lstdc++, or use g++"},
    Runtime{"nppi", "NPP", "the libnppi library that has it, such as -lnppial or -lnppif, and -lnppc"}};

// A library's functions start with a prefix and a capital letter.
std::optional<std::string_view> cuda_library_of(std::string_view symbol) {
  const auto has_prefix = [symbol](std::string_view prefix) {
    if (!symbol.starts_with(prefix) || symbol == prefix) return false;
    return symbol[prefix.size()] >= 'A' && symbol[prefix.size()] <= 'Z';
  };
  for (const char* library :
       {"cublasLt", "cublas", "cufft", "curand", "cusolverMg", "cusolver", "cusparseLt", "cusparse", "cudnn",
        "cutensor", "cupti", "nccl", "npps", "nvrtc", "nvJitLink", "nvjpeg"}) {
    if (has_prefix(library)) return library;
  }
  if (has_prefix("cuFile")) return "cufile";
  if (has_prefix("nvml")) return "nvidia-ml";
  if (has_prefix("cuda") || has_prefix("__cuda")) return "cudart";
  if (has_prefix("cu")) return "cuda";
  return std::nullopt;
}

bool is_in_link(const Link& link, std::string_view library) {
  return std::ranges::any_of(link.files, [library](const File& file) {
    const std::string name = fs::path(file.path()).filename();
    return name.starts_with(fmt::format("lib{}.", library)) || name.starts_with(fmt::format("lib{}_static", library));
  });
}

// The user's own functions may be named like the library's. Where it is not installed, the name must do.
bool may_define(const Link& link, std::string_view library, std::string_view symbol) {
  for (const std::string& folder : link.library_folders) {
    const fs::path path = fs::path(folder) / fmt::format("lib{}.so", library);
    if (!is_file(path)) continue;
    try {
      const MappedFile file(path);
      return std::ranges::any_of(read_host_symbols(file.bytes()),
                                 [symbol](const HostSymbol& own) { return own.defined && own.name == symbol; });
    } catch (const Error&) {
      continue;
    }
  }
  return true;
}

Note lacking(const Missing& missing, std::string_view title, std::string_view flags) {
  return missing.note(fmt::format("belongs to {}, which is not in this link", title), std::nullopt,
                      fmt::format("link with {}", flags));
}

}  // namespace

std::optional<Note> runtime_not_linked(const Missing& missing) {
  if (missing.side == Side::Device) return std::nullopt;
  const std::string& symbol = missing.name.symbol;
  if (symbol.starts_with(kRegisterLinkedPrefix) && missing.user.is_shared_library) {
    return missing.note(
        "comes from a device link, which this file never had",
        "its device code is relocatable, and cannot be linked once it is inside a shared library",
        fmt::format("link {} through autordc, with all the device code that it needs", missing.user.name));
  }

  for (const Runtime& runtime : kCompilerRuntimes) {
    const auto starts_symbol = [&symbol](const std::string& prefix) { return symbol.starts_with(prefix); };
    if (std::ranges::any_of(split(runtime.prefixes, ' '), starts_symbol))
      return lacking(missing, runtime.title, runtime.flags);
  }

  const std::optional<std::string_view> library = cuda_library_of(symbol);
  if (!library || is_in_link(missing.link, *library) || !may_define(missing.link, *library, symbol))
    return std::nullopt;
  return lacking(missing, fmt::format("lib{}", *library), fmt::format("-l{}, after the objects", *library));
}

}  // namespace autordc::advice
