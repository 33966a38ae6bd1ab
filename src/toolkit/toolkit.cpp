#include <sys/stat.h>
#include <sys/utsname.h>

#include "autordc/binary/archive.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/toolkit/context.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {
namespace {

std::string release_number(const Context& context) {
  const std::string output = context.run({.words = {context.nvcc().path, "--version"}}).output;
  std::string_view banner = output;
  const size_t at = banner.find(", V");
  if (at == std::string_view::npos) throw Error("{} --version names no release", context.nvcc().path.native());

  banner.remove_prefix(at + 3);
  return std::string(trim(take_line(banner)));
}

// nvcc prints its variables before it finds that it cannot use this input. The answer is cached, so it must not depend
// on a cross compiler that this one build names.
Transcript ask_for_variables(const Context& context, Strings options) {
  options.insert(options.begin(), {context.nvcc().path, "-v", "__autordc_probe"});
  const Environment no_choices{{"NVCC_CCBIN", {}}, {"NVCC_PREPEND_FLAGS", {}}, {"NVCC_APPEND_FLAGS", {}}};
  return Transcript(context.run({.words = std::move(options), .environment = no_choices}).errors);
}

// A script that passes for gcc. It answers the one question that nvcc asks first, which is what the host compiler is.
fs::path stand_in_host_compiler(const Context& context) {
  utsname system{};
  uname(&system);
  const std::string_view processor = std::string_view(system.machine) == "aarch64" ? "AARCH64" : "X86_64";

  fs::path script = context.scratch().new_folder() / "gcc";
  write_file_atomically(script, fmt::format("#!/bin/sh\necho '__NV_GNUC__ 11\n__NV_LINUX__\n__NV_{}__'\n", processor),
                        S_IRWXU);
  return script;
}

// nvcc says nothing without a gcc on PATH, which a build that names its compiler with -ccbin need not have.
Transcript nvcc_variables(const Context& context) {
  Transcript usual = ask_for_variables(context, {});
  if (!usual.variable("PATH").empty()) return usual;

  Transcript with_stand_in = ask_for_variables(context, {"-ccbin", stand_in_host_compiler(context)});
  if (!with_stand_in.variable("PATH").empty()) return with_stand_in;

  throw Error(
      "{} does not say where its tools are\n"
      "{}\n"
      "fix: set AUTORDC_NVCC to the nvcc of a whole CUDA Toolkit",
      context.nvcc().path.native(), trim(usual.messages()));
}

std::string stamp_of_all(const Strings& files) {
  Hasher stamps;
  for (const std::string& file : files) stamps.add(stamp_of(file));
  return stamps.digest();
}

std::string compile_identity(const Toolkit& toolkit) {
  return digest_of(toolkit.version, stamp_of_all(toolkit.compile_files));
}

std::string identity(const Toolkit& toolkit) {
  return digest_of(compile_identity(toolkit), stamp_of_all(toolkit.link_files));
}

Toolkit probe(const Context& context) {
  const Transcript transcript = nvcc_variables(context);

  Toolkit found;
  found.bin_folder = transcript.variable("_HERE_");
  found.version = release_number(context);
  found.nvlink = transcript.tool("nvlink");
  found.ptxas = transcript.tool("ptxas");
  found.fatbinary = transcript.tool("fatbinary");
  found.lto_takes_options = contains(context.run({.words = {found.nvlink, "--help"}}).output, "-Xnvvm");

  // If gcc is a cross compiler, the libraries that nvcc names are the target's, and libnvvm is not among them.
  const fs::path bin = found.bin_folder;
  found.library_folders = transcript.folders("LIBRARIES");
  Strings folders{real_path(transcript.variable("NVVMIR_LIBRARY_DIR")).parent_path() / "lib64"};
  for (const std::string& folder : found.library_folders) folders.push_back(real_path(folder));
  for (const char* folder : {"../nvvm/lib64", "../lib"}) folders.push_back(real_path(bin / folder));

  found.compile_files = {context.nvcc().program.value_or(bin / "nvcc"),
                         bin / "nvcc.profile",
                         bin / "cudafe++",
                         fs::path(transcript.variable("CICC_PATH")) / "cicc",
                         fs::path(transcript.variable("NVVMIR_LIBRARY_DIR")) / "libdevice.10.bc",
                         found.ptxas,
                         found.fatbinary};
  found.link_files = {found.nvlink};
  for (const fs::path folder : folders) {
    for (const fs::path& library : {folder / "libnvvm.so", folder / "libnvvm.so.4"}) {
      if (!found.libnvvm && is_file(library)) found.libnvvm = library.lexically_normal();
      found.link_files.push_back(library);
    }
    found.link_files.push_back(folder / "libcudadevrt.a");
  }

  found.compile_identity = compile_identity(found);
  found.identity = identity(found);
  return found;
}

bool is_archive_for(const fs::path& path, uint16_t machine) {
  const MappedFile file(path);
  const std::vector<ar::Member> members =
      ar::is_archive(file.bytes()) ? ar::read(file.bytes()).members : std::vector<ar::Member>();
  return !members.empty() && elf::machine_of(members[0].bytes) == machine;
}

}  // namespace

// Of a toolkit's two Arm targets, for servers and for Jetson, only the link's own folders tell which is meant.
std::optional<fs::path> Toolkit::device_runtime(uint16_t machine, const Strings& link_folders) const {
  Strings folders = library_folders;
  append(folders, link_folders);
  for (const char* target : {"sbsa-linux", "aarch64-linux", "x86_64-linux"})
    folders.push_back(fs::path(bin_folder) / "../targets" / target / "lib");

  for (const fs::path folder : folders) {
    fs::path library = real_path(folder) / "libcudadevrt.a";
    if (is_file(library) && is_archive_for(library, machine)) return library;
  }
  return std::nullopt;
}

fs::path Toolkit::nvvm_folder(Scratch& scratch) const {
  if (!libnvvm) throw std::runtime_error("the CUDA Toolkit has no libnvvm, which LTO needs");
  if (libnvvm->ends_with("/lib64/libnvvm.so")) return fs::path(*libnvvm).parent_path().parent_path();

  fs::path folder = scratch.new_folder();
  fs::create_directory(folder / "lib64");
  fs::create_symlink(*libnvvm, folder / "lib64/libnvvm.so");
  return folder;
}

Toolkit find_toolkit(const Context& context) {
  const std::optional<fs::path>& program = context.nvcc().program;

  // A wrapper may start another toolkit each time, so its answer is not cached.
  if (!program) return probe(context);

  const std::string key = digest_of("toolkit", program->native(), stamp_of(*program));
  if (const auto known = context.cache().recall<Toolkit>(key); known && known->identity == identity(*known))
    return *known;

  Toolkit found = probe(context);
  context.cache().store(key, serialize(found));
  return found;
}

}  // namespace autordc
