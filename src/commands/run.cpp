// Runs a build so that all its compiles and links come to autordc, with no change to its files.
//
// Putting an nvcc on PATH is not enough. Build tools take the folder above nvcc for the toolkit, and look for headers
// and libraries there, or start $CUDA_HOME/bin/nvcc themselves. So the build gets a stand-in toolkit:
//
//     cuda-<digest>/include, lib64, ...   links to the real toolkit's
//     cuda-<digest>/bin/ptxas, ...        links to the real tools
//     cuda-<digest>/bin/nvcc              a script that starts autordc
//
// The host compilers' links must reach the hook too. gcc finds it through COMPILER_PATH, clang through
// CCC_OVERRIDE_OPTIONS, and a compiler that is handed nothing but PATH through a folder of stand-in linkers. Bazel
// and xmake heed none of that, and have a variable each.
#include "autordc/commands/build.hpp"
#include "autordc/commands/commands.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/hook_folder.hpp"

namespace autordc::commands {
namespace {

// A toolkit may share its bin folder with a whole system, whose order on PATH must not change.
bool is_toolkit_program(const std::string& name) {
  return starts_with_any(name, {"cuda", "__nvcc", "ncu", "nsys", "nsight", "compute-sanitizer"}) ||
         is_one_of(name, {"ptxas", "nvlink", "fatbinary", "bin2c", "crt", "cuobjdump", "cu++filt", "nvdisasm",
                          "nvprune", "nvcc.profile"});
}

void mirror(const fs::path& from, const fs::path& to, bool (*wanted)(const std::string&)) {
  std::error_code exists_already;
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    if (wanted(entry.path().filename())) fs::create_symlink(entry.path(), to / entry.path().filename(), exists_already);
  }
}

// A script named nvcc may lie far from its toolkit, or, as Debian's does, be nearer to the headers than nvcc is.
fs::path toolkit_bin_folder(const Context& context) {
  fs::path beside = context.nvcc().path.parent_path();
  const bool is_in_toolkit =
      is_file(beside / "nvcc.profile") || is_file(beside.parent_path() / "include/cuda_runtime.h");
  return is_in_toolkit ? beside : fs::path(context.toolkit().bin_folder);
}

// A folder of its own for each real nvcc, and for each `contents`.
fs::path folder_for(const Context& context, std::string_view kind, const std::string& contents) {
  return state_folder() / fmt::format("{}-{:.16}", kind, digest_of(context.nvcc().path.native(), contents));
}

// Makes the stand-in toolkit, and returns its root. Its nvcc is a script and not a link, so that a tool that follows
// links is not led out of the tree.
fs::path stand_in_toolkit(const Context& context) {
  const fs::path bin = toolkit_bin_folder(context);
  fs::path root = folder_for(context, "cuda", bin);
  fs::create_directories(root / "bin");
  mirror(bin.parent_path(), root, [](const std::string& name) { return name != "bin"; });
  mirror(bin, root / "bin", is_toolkit_program);
  write_script(root / "bin/nvcc", {own_executable(), "--autordc-nvcc=" + context.nvcc().path.native()});
  return root;
}

// The hook under each of `names`, for a link that gets no variable to tell it which nvcc is meant.
fs::path stand_in_linkers(const Context& context, const Strings& names) {
  fs::path folder = folder_for(context, "linkers", join(names, " "));
  fs::create_directories(folder);
  for (const std::string& name : names)
    write_script(folder / name, {"/usr/bin/env", "AUTORDC_NVCC=" + context.nvcc().path.native(), hook_folder() / name});
  return folder;
}

// For a build tool that hands its commands only PATH, as SCons does: gcc looks there last. Configure scripts probe for
// linkers by name, so the folder has only those that PATH has already.
fs::path linkers_for_path(const Context& context) {
  Strings names = linker_names();
  std::erase_if(names, [](const std::string& name) { return !find_program(name); });
  return stand_in_linkers(context, names);
}

// xmake looks in /usr/local/cuda before it looks on PATH.
fs::path xmake_settings() {
  fs::path file = state_folder() / "xmakerc.lua";
  if (!is_file(file)) write_file_atomically(file, "set_config(\"cuda\", os.getenv(\"CUDA_HOME\"))\n");
  return file;
}

// clang takes the first -B folder that has a linker. This puts the hook's first; a leading # keeps that quiet.
std::string clang_edits() {
  const std::string own = environment("CCC_OVERRIDE_OPTIONS");
  return fmt::format("{} ^{}", own.empty() ? "#" : own, hook_option());
}

std::string prepended(const std::string& folders, const char* variable) {
  const std::string rest = environment(variable);
  return rest.empty() ? folders : fmt::format("{}:{}", folders, rest);
}

}  // namespace

int run_build(const Context& context, const Strings& arguments) {
  Strings words = arguments;
  if (!words.empty() && words[0] == "--") words.erase(words.begin());
  if (words.empty()) throw Error("run needs a command, as in: autordc run make");
  if (context.settings().disabled) context.become(words);

  // Only from inside `mold -run` can the hook be put in front of mold.
  if (words.size() > 2 && fs::path(words[0]).filename() == "mold" && is_one_of(words[1], {"-run", "--run"})) {
    words.insert(words.begin() + 2, {own_executable(), "run"});
    context.become(words);
  }

  const fs::path root = stand_in_toolkit(context);

  // Bazel reads its option when it sets up its C++ toolchain, and does that again when it changes.
  const std::string bazel_option = fmt::format("-B{}/", stand_in_linkers(context, linker_names()).native());
  Environment variables{{"PATH", prepended(join({root / "bin", linkers_for_path(context)}, ":"), "PATH")},
                        {"AUTORDC_NVCC", context.nvcc().path},
                        {"CUDA_HOME", root},
                        {"BAZEL_LINKOPTS", prepended(bazel_option, "BAZEL_LINKOPTS")},
                        {"XMAKE_RCFILES", prepended(xmake_settings(), "XMAKE_RCFILES")},
                        {"COMPILER_PATH", prepended(hook_folder(), "COMPILER_PATH")},
                        {"CCC_OVERRIDE_OPTIONS", clang_edits()}};
  variables.merge(hook_before_mold());

  for (const char* name : {"CUDA_PATH", "CUDA_ROOT"}) {
    if (!environment(name).empty()) variables[name] = root;
  }
  variables["CUDA_NVCC_EXECUTABLE"] = root / "bin/nvcc";  // CMake's FindCUDA would ask nvcc where the real one is.
  if (!environment("CUDACXX").empty()) variables["CUDACXX"] = root / "bin/nvcc";
  return run_and_watch(context, words, variables);
}

}  // namespace autordc::commands
