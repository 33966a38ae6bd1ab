// nvcc's options, and what each means to autordc.
//
// Every row has a Role and a Route, which answer two questions. The Role says what autordc must do when it meets the
// option, above all when a link compiles the file again from its recipe (twin/recipe.hpp). The Route says how the
// option's effect gets into the machine code, which for a joined file is made at the link, not at the compile.
//
// To choose them for a new option, compare the output of `nvcc -dryrun -c a.cu` with and without it:
//
//     what changes                                      Role       Route       example
//     only the host's compile or link                   Neutral    None        -Xlinker
//     the preprocessor's command                        Neutral    Ir          -D
//     ptxas's command                                   Neutral    Ptxas       -maxrregcount
//     fatbinary's command                               Neutral    Fatbinary   -compress-mode
//     only nvlink's, in a link with -rdc                DeviceLink Nvlink      -Xnvlink
//     the steps end with no object and no link          NotOurs    None        -ptx
//     nothing, but nvcc itself prints or writes more    InsideNvcc None        -time
//     cicc's command, and the IR keeps the effect       Replayed   Ir          -restrict
//     cicc's command, and LTO would forget the effect   Replayed   Optimiser   -ftz
//     cicc's command, and LTO cannot give the effect    Replayed   BarsLto     -G
//
// Take Opaque in place of Replayed if the value may name a file or a program, or pass on options that nobody has
// checked, as with -Xcicc. Opaque is the safe choice in doubt: its cost is a twin made at compile time. An option that
// is missing from the table is treated so, unless the command forwards unknown options to the host compiler.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace autordc {

enum class Takes {
  Nothing,
  Value,        // "-name value" or "-name=value".
  JoinedValue,  // Those, or "-Nvalue".
};

// The first three say what a recipe does with the option: it leaves it out, repeats it, or is not made at all.
enum class Role {
  Neutral,     // A twin does not depend on it, or sees its effect in the preprocessor's or ptxas's own options.
  Replayed,    // It shapes device code, and is harmless to repeat.
  Opaque,      // It shapes device code in ways that cannot be repeated from a record.
  Target,      // It chooses architectures. A twin takes those from the record's targets.
  DeviceLink,  // It asks for nvcc's own device link.
  InsideNvcc,  // As Neutral, but nvcc acts on it between its steps, so it must run them itself.
  NotOurs,     // It asks for something other than an object or a link, so the command is left to nvcc.
};

// How the option reaches the device code that a link makes. Code acts on Fatbinary, Nvlink and BarsLto. The others only
// state what happens, so a new option may need more than its row:
//
// - Optimiser: code_options() in twin/recipe.cpp picks it out of cicc's command if is_safe_optimiser_option() in
//   twin/replay.cpp allows it. Floating-point options have a list of their own, in floating_point_options().
// - Ptxas: ptxas's own name for it must be in kSafePtxasOptions in twin/replay.cpp, or the file gets no recipe and no
//   LTO.
// - Fatbinary, Nvlink: words_for_tool() in options/link_request.cpp must know the tool's spelling, and
//   add_nvlink_options() must let one of nvlink's through. To be taken from a compile, twin/replay.cpp must allow it
//   too.
// - BarsLto: a row in kBarringOptions in record/code_options.cpp lets messages name it. Records hold its LtoObstacle
//   by number, so a new one goes last, and into docs/record.md.
enum class Route {
  None,       // It does not shape device code.
  Ir,         // It has done its work on the preprocessed text, the IR or the PTX.
  Optimiser,  // The IR does not hold it, so libnvvm is told again.
  Ptxas,      // It shows in ptxas's options, which the record keeps.
  Fatbinary,  // These two are taken from the compile and from the link line.
  Nvlink,
  BarsLto,  // No IR can carry it, so the file gets its machine code when it is compiled.
};

struct NvccOption {
  std::string_view name;  // The long one, without dashes.
  std::string_view short_name;
  Takes takes;
  Role role;
  Route route = Route::None;
};

// CUDA 12.0 to 13.5, with the options that `nvcc --help` leaves out. docs/contributing.md says how to add one.
inline constexpr auto kNvccOptions = [] {
  using enum Takes;
  using enum Role;
  using enum Route;
  return std::to_array<NvccOption>({
      // Phases
      {"cuda", "cuda", Nothing, NotOurs},
      {"cubin", "cubin", Nothing, NotOurs},
      {"fatbin", "fatbin", Nothing, NotOurs},
      {"ptx", "ptx", Nothing, NotOurs},
      {"optix-ir", "optix-ir", Nothing, NotOurs},
      {"ltoir", "ltoir", Nothing, NotOurs},
      {"tilebc", "tilebc", Nothing, NotOurs},
      {"tilecubin", "tilecubin", Nothing, NotOurs},
      {"tilefatbin", "tilefatbin", Nothing, NotOurs},
      {"tile-only", "tile-only", Nothing, NotOurs},
      {"preprocess", "E", Nothing, NotOurs},
      {"generate-dependencies", "M", Nothing, NotOurs},
      {"generate-nonsystem-dependencies", "MM", Nothing, NotOurs},
      {"compile", "c", Nothing, Neutral},
      {"device-c", "dc", Nothing, Neutral},
      {"device-w", "dw", Nothing, Neutral},
      {"device-link", "dlink", Nothing, Neutral},
      {"link", "link", Nothing, Neutral},
      {"lib", "lib", Nothing, Neutral},
      {"run", "run", Nothing, Neutral},
      {"dryrun", "dryrun", Nothing, NotOurs},
      {"clean-targets", "clean", Nothing, NotOurs},
      {"fdevice-syntax-only", "fdevice-syntax-only", Nothing, NotOurs},
      {"list-gpu-code", "code-ls", Nothing, NotOurs},
      {"list-gpu-arch", "arch-ls", Nothing, NotOurs},
      {"help", "h", Nothing, NotOurs},
      {"version", "V", Nothing, NotOurs},
      {"extensible-whole-program", "ewp", Nothing, NotOurs},
      {"compile-as-tools-patch", "astoolspatch", Nothing, NotOurs},
      {"relocatable-link", "r", Nothing, NotOurs},
      {"host-relocatable-link", "r", Nothing, NotOurs},
      // Files and paths
      {"output-file", "o", Value, Neutral},
      {"output-directory", "odir", Value, Neutral},
      {"options-file", "optf", Value, Neutral},
      {"x", "x", Value, Neutral},
      {"generate-dependencies-with-compile", "MD", Nothing, Neutral},
      {"generate-nonsystem-dependencies-with-compile", "MMD", Nothing, Neutral},
      {"dependency-output", "MF", Value, Neutral},
      {"dependency-target-name", "MT", Value, Neutral},
      {"generate-dependency-targets", "MP", Nothing, Neutral},
      {"pre-include", "include", Value, Neutral, Ir},
      {"library", "l", JoinedValue, Neutral},
      {"define-macro", "D", JoinedValue, Neutral, Ir},
      {"undefine-macro", "U", JoinedValue, Neutral, Ir},
      {"include-path", "I", JoinedValue, Neutral, Ir},
      {"system-include", "isystem", Value, Neutral, Ir},
      {"library-path", "L", JoinedValue, Neutral},
      {"compiler-bindir", "ccbin", Value, Neutral},
      {"archiver-binary", "arbin", Value, Neutral},
      {"cudart", "cudart", Value, Neutral},
      {"cudadevrt", "cudadevrt", Value, Neutral},
      {"libdevice-directory", "ldir", Value, Opaque, Ir},
      {"target-directory", "target-dir", Value, Opaque, Ir},
      {"dont-use-profile", "noprof", Nothing, Opaque, Ir},
      {"objdir-as-tempdir", "objtemp", Nothing, Neutral},
      {"keep", "keep", Nothing, Neutral},
      {"keep-dir", "keep-dir", Value, Neutral},
      {"save-temps", "save-temps", Nothing, Neutral},
      {"input-drive-prefix", "idp", Value, InsideNvcc},
      {"dependency-drive-prefix", "ddp", Value, InsideNvcc},
      {"drive-prefix", "dp", Value, InsideNvcc},
      // The host compiler and the driver
      {"allow-unsupported-compiler", "allow-unsupported-compiler", Nothing, Replayed},
      {"use-local-env", "use-local-env", Nothing, Neutral},
      {"force-cl-env-setup", "force-cl-env-setup", Nothing, Neutral},
      {"profile", "pg", Nothing, Neutral},
      {"debug", "g", Nothing, Neutral},
      {"optimize", "O", JoinedValue, Neutral},
      {"stdlib", "stdlib", Value, Neutral, Ir},
      {"no-exceptions", "noeh", Nothing, Neutral},
      {"shared", "shared", Nothing, Neutral},
      {"machine", "m", Value, Neutral},
      {"m64", "m64", Nothing, Neutral},
      {"forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler", Nothing, Neutral},
      {"forward-unknown-to-host-linker", "forward-unknown-to-host-linker", Nothing, Neutral},
      {"forward-unknown-opts", "forward-unknown-opts", Nothing, Neutral},
      {"verbose", "v", Nothing, InsideNvcc},
      {"verbose2", "v2", Nothing, InsideNvcc},
      {"threads", "t", JoinedValue, Neutral},
      {"jobserver", "jobserver", Nothing, Neutral},
      {"time", "time", Value, InsideNvcc},
      {"fdevice-time-trace", "fdevice-time-trace", Value, InsideNvcc},
      {"fdevice-time-trace-granularity", "fdevice-time-trace-granularity", Value, Neutral},
      {"run-args", "run-args", Value, Neutral},
      {"qpp-config", "qpp-config", Value, Opaque, Ir},
      // Options for the tools behind nvcc
      {"compiler-options", "Xcompiler", Value, Neutral, Ir},
      {"linker-options", "Xlinker", Value, Neutral},
      {"archive-options", "Xarchive", Value, Neutral},
      {"ptxas-options", "Xptxas", Value, Neutral, Ptxas},
      {"fatbin-options", "Xfatbin", Value, Neutral, Fatbinary},
      {"cudafe-options", "Xcudafe", Value, Opaque, Ir},
      {"cicc-options", "Xcicc", Value, Opaque, BarsLto},
      {"tileiras-options", "Xtileiras", Value, Neutral},
      {"nvprune-options", "Xnvprune", Value, Neutral},
      {"nvasm-options", "Xnvasm", Value, Opaque},
      {"nvdisasm-options", "Xnvdisasm", Value, Neutral},
      // The language and device code
      {"std", "std", Value, Replayed, Ir},
      {"device-debug", "G", Nothing, Replayed, BarsLto},
      {"generate-line-info", "lineinfo", Nothing, Replayed, Ptxas},
      {"dopt", "dopt", Value, Replayed, Ir},
      {"Ofast-compile", "Ofc", Value, Replayed, BarsLto},
      {"ftemplate-depth", "ftemplate-depth", Value, Replayed, Ir},
      {"no-host-device-initializer-list", "nohdinitlist", Nothing, Replayed, Ir},
      {"no-host-device-move-forward", "nohdmoveforward", Nothing, Replayed, Ir},
      {"expt-relaxed-constexpr", "expt-relaxed-constexpr", Nothing, Replayed, Ir},
      {"extended-lambda", "extended-lambda", Nothing, Replayed, Ir},
      {"expt-extended-lambda", "expt-extended-lambda", Nothing, Replayed, Ir},
      {"no-align-double", "no-align-double", Nothing, Replayed, Ir},
      {"use_fast_math", "use_fast_math", Nothing, Replayed, Optimiser},
      {"ftz", "ftz", Value, Replayed, Optimiser},
      {"prec-div", "prec-div", Value, Replayed, Optimiser},
      {"prec-sqrt", "prec-sqrt", Value, Replayed, Optimiser},
      {"fmad", "fmad", Value, Replayed, Optimiser},
      {"extra-device-vectorization", "extra-device-vectorization", Nothing, Replayed, Ir},
      {"default-stream", "default-stream", Value, Replayed, Ir},
      {"keep-device-functions", "keep-device-functions", Nothing, Neutral},
      {"source-in-ptx", "src-in-ptx", Nothing, Replayed, Ir},
      {"restrict", "restrict", Nothing, Replayed, Ir},
      {"jump-table-density", "jtd", Value, Replayed, Optimiser},
      {"device-stack-protector", "device-stack-protector", Value, Replayed, Ptxas},
      {"sanitize", "sanitize", Value, Opaque, BarsLto},
      {"fdevice-sanitize", "fdevice-sanitize", Value, Opaque, BarsLto},
      {"frandom-seed", "frandom-seed", Value, Neutral, Ir},
      {"maxrregcount", "maxrregcount", Value, Neutral, Ptxas},
      {"entries", "e", Value, Opaque, BarsLto},
      {"static-global-template-stub", "static-global-template-stub", Value, Neutral, Ir},
      {"device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility", Value, Neutral, Ir},
      {"split-compile", "split-compile", Value, Neutral, Ptxas},
      {"split-compile-extended", "split-compile-extended", Value, Neutral},
      {"enable-tile", "enable-tile", Nothing, Replayed, Ir},
      {"simt-only", "simt-only", Nothing, Replayed, Ir},
      {"tile-preview", "tile-preview", Value, Replayed, Ir},
      {"utf-8", "utf-8", Nothing, Replayed, Ir},
      {"safety-compatibility", "safety-compat", Nothing, Replayed, Ir},
      {"apply-controls", "apply-controls", Value, Opaque, BarsLto},
      {"concat", "concat", Nothing, Neutral, Fatbinary},
      {"prune", "prune", Nothing, Neutral},
      {"no-compress", "no-compress", Nothing, Neutral, Fatbinary},
      {"compress-mode", "compress-mode", Value, Neutral, Fatbinary},
      {"version-ident", "dQ", Value, Neutral, Ir},
      {"skip-ptx-semantics-check", "skip-ptx-semantics-check", Nothing, Neutral},
      {"relocatable-ptx", "reloc-ptx", Nothing, Opaque},
      // Targets and the device link
      {"gpu-architecture", "arch", Value, Target},
      {"gpu-code", "code", Value, Target},
      {"generate-code", "gencode", Value, Target},
      {"relocatable-device-code", "rdc", Value, Neutral},
      {"dlink-time-opt", "dlto", Nothing, DeviceLink},
      {"lto", "lto", Nothing, DeviceLink},
      {"gen-opt-lto", "gen-opt-lto", Nothing, DeviceLink, Ir},
      {"nvlink-options", "Xnvlink", Value, DeviceLink, Nvlink},
      {"host-linker-script", "hls", Value, DeviceLink},
      {"augment-host-linker-script", "aug-hls", Nothing, DeviceLink},
      {"no-device-link", "nodlink", Nothing, Neutral},
      // Diagnostics
      {"disable-warnings", "w", Nothing, Neutral, Ptxas},
      {"optimization-info", "opt-info", Value, Neutral, Ir},
      {"ftemplate-backtrace-limit", "ftemplate-backtrace-limit", Value, Neutral},
      {"fmax-errors", "fmax-errors", Value, Neutral},
      {"Wconversion", "Wconversion", Nothing, Neutral},
      {"Wreorder", "Wreorder", Nothing, Neutral},
      {"Wdefault-stream-launch", "Wdefault-stream-launch", Nothing, Neutral},
      {"Wmissing-launch-bounds", "Wmissing-launch-bounds", Nothing, Neutral},
      {"Wext-lambda-captures-this", "Wext-lambda-captures-this", Nothing, Neutral},
      {"Wno-deprecated-declarations", "Wno-deprecated-declarations", Nothing, Neutral},
      {"Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets", Nothing, Neutral},
      {"Werror", "Werror", Value, Neutral, Ptxas},
      {"resource-usage", "res-usage", Nothing, Neutral, Ptxas},
      {"display-error-number", "err-no", Nothing, Neutral},
      {"no-display-error-number", "no-err-no", Nothing, Neutral},
      {"diag-error", "diag-error", Value, Neutral},
      {"diag-suppress", "diag-suppress", Value, Replayed},
      {"diag-warn", "diag-warn", Value, Replayed},
      {"brief-diagnostics", "brief-diag", Value, Neutral},
  });
}();

// An option that code asks for by its long name, as in command.has("device-c"). The name is looked up when autordc is
// compiled, so one that the table lacks is a compile error, and not a question whose answer is always no.
class OptionName {
 public:
  consteval OptionName(const char* name) : name_(name) {
    if (std::ranges::find(kNvccOptions, name_, &NvccOption::name) == kNvccOptions.end()) is_not_in_the_table();
  }
  explicit constexpr OptionName(const NvccOption& option) : name_(option.name) {}

  [[nodiscard]] constexpr std::string_view text() const { return name_; }

 private:
  static void is_not_in_the_table();  // It is not constexpr, so a call is an error, which shows this name.

  std::string_view name_;
};

}  // namespace autordc
