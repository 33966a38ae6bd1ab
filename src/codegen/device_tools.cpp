#include "autordc/codegen/device_tools.hpp"

#include "autordc/support/process.hpp"
#include "autordc/toolkit/device_messages.hpp"
#include "autordc/toolkit/resource_usage.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc::codegen {

constexpr std::string_view kFilePrefix = "autordc-part-";

DeviceTools::DeviceTools(const Context& context, LinkRequest request, std::string subject)
    : context_(context),
      request_(std::move(request)),
      subject_(std::move(subject)),
      folder_(context_.scratch().new_folder()) {}

// A large link makes many times its result in scratch files.
DeviceTools::~DeviceTools() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string DeviceTools::new_name(std::string_view extension, const std::string& stands_for) {
  users_names_.push_back(stands_for);
  return fmt::format("{}{}{}", kFilePrefix, users_names_.size() - 1, extension);
}

std::string DeviceTools::add_file(std::string_view bytes, std::string_view extension, const std::string& stands_for) {
  std::string name = new_name(extension, stands_for);
  write_file(folder_ / name, bytes);
  return name;
}

// nvlink would choose among a file's images by their number alone, and take compute_100f's for compute_100.
std::string DeviceTools::add_ir(const plan::Unit& member, const Architecture& architecture, bool is_first) {
  const std::optional<fatbin::Image> image = image_of(member, fatbin::Kind::LtoIr, architecture);
  if (!image) throw Error("{} has no IR for {}", member.name, architecture.virtual_name());

  const std::string options = is_first ? std::string(image->options) : without_kernel_options(image->options);
  return add_file(fatbin::of_one_image(*image, options), ".fatbin", member.name);
}

// Puts the user's name in place of each scratch file's, which is the prefix, a number and an extension.
std::string DeviceTools::with_users_names(std::string_view text) const {
  std::string changed;
  for (size_t at = text.find(kFilePrefix); at != std::string_view::npos; at = text.find(kFilePrefix)) {
    changed += text.substr(0, at);
    text.remove_prefix(at + kFilePrefix.size());

    if (leading_number(text) < users_names_.size()) changed += users_names_[leading_number(text)];
    const size_t end_of_extension = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", text.find('.') + 1);
    text.remove_prefix(std::min(text.size(), end_of_extension));
  }
  return changed.append(text);
}

// Returns the bytes of the file `output`.
std::string DeviceTools::run_tool(const Strings& words, const std::string& output) {
  // CUDA 12.0's LTO fails if TMPDIR is long. A launcher may start a server, which outlives our folder.
  Environment environment;
  if (!has(context_.launcher(), words[0])) {
    environment["TMPDIR"] = ".";
    ask_for_huge_pages(environment);
  }
  const Outcome outcome = context_.run({.words = words, .folder = folder_, .environment = environment});

  std::string text = with_users_names(without_notes_on_our_doing(outcome.output + outcome.errors));
  if (outcome.signal != 0) text += fmt::format("{} ended with signal {}\n", words[0], outcome.signal);
  if (!outcome.succeeded()) throw DeviceLinkError(without_resource_usage(text));
  messages_ += text;
  return read_file(folder_ / output);
}

// Without -ignore-host-info, nvlink drops kernels and variables that are used only from outside the module.
std::string DeviceTools::run_nvlink(const NvlinkRun& run, const Strings& options, std::string_view extension) {
  const std::string list = join(run.files, " ") + run.selection.options();
  const std::string output = new_name(extension, subject_);
  Strings words{context_.toolkit().nvlink, "-m64", "--arch=" + run.architecture.real_name(), "-ignore-host-info"};
  append(words, options);
  append(words, request_.nvlink);
  append(words, {"--options-file", add_file(list, ".list", subject_), "-o", output});

  // nvlink must not fail for a warning that autordc itself causes. So -Werror is kept from it, and applied to the
  // warnings that remain of the finished module.
  std::erase_if(words, makes_warnings_errors);
  return run_tool(words, output);
}

std::string DeviceTools::optimise(const NvlinkRun& run, const Strings& nvvm_options) {
  Strings options{"-dlto", "--emit-ptx", "-nvvmpath=" + context_.toolkit().nvvm_folder(context_.scratch()).native()};
  for (const std::string& option : nvvm_options) options.push_back("-Xnvvm=" + option);

  // Before CUDA 13, -r alone does not keep the functions.
  if (run.is_partial) append(options, {"-r", "-force-partial-lto"});
  return run_nvlink(run, options, ".ptx");
}

std::string DeviceTools::assemble(std::string_view ptx, const Architecture& architecture, const Strings& options) {
  const std::string output = new_name(".cubin", subject_);
  Strings words = context_.launcher();
  append(words, {context_.toolkit().ptxas, "-arch=" + architecture.real_name(), "-m64"});
  append(words, options);
  if (!is_verbose_among(options)) words.emplace_back("-v");
  append(words, {add_file(ptx, ".ptx", subject_), "-o", output});

  return run_tool(words, output);
}

std::string DeviceTools::link(const NvlinkRun& run, bool has_debug_code, bool has_ir) {
  Strings options;
  if (has_debug_code) options.emplace_back("-g");
  if (request_.shows_resource_usage && !is_verbose_among(request_.nvlink)) options.emplace_back("-v");
  if (has_ir) append(options, {"-dlto", "-nvvmpath=" + context_.toolkit().nvvm_folder(context_.scratch()).native()});
  return run_nvlink(run, options, ".cubin");
}

std::string DeviceTools::pack(const std::vector<PackedImage>& images, Packing packing, const Strings& ptxas_options,
                              bool has_debug_code) {
  const std::string output = new_name(".fatbin", subject_);
  Strings words{context_.toolkit().fatbinary, "-64", "--create=" + output};
  append(words, request_.fatbinary);

  std::string options = join(ptxas_options, " ");
  if (packing != Packing::WholeProgram) options.insert(0, "--compile-only ");
  if (!options.empty()) words.push_back("--cmdline=" + options + ' ');
  if (packing == Packing::Linked) words.emplace_back("--link");
  if (packing == Packing::Relocatable) words.emplace_back("--device-c");
  if (has_debug_code) append(words, {"-g", "--ident=island"});

  for (const PackedImage& image : images) {
    const std::string_view kind = image.target.is_ptx() ? "ptx" : "elf";
    words.push_back(fmt::format("--image3=kind={},sm={},file={}", kind, image.target.architecture().text, image.file));
  }

  return run_tool(words, output);
}

ToolResult remember_tool_result(const ModuleJob& job, const std::string& key, const std::string& subject,
                                const std::function<std::string(DeviceTools&)>& run) {
  return remember(job, key, [&] {
    DeviceTools tools(job.context, job.request, subject);
    const Blob file(run(tools));
    return ToolResult{file, tools.messages()};
  });
}

Strings ptxas_options_among(const Strings& nvlink_options) {
  Strings options;
  for (const std::string& word : nvlink_options) {
    const std::string option = word.substr(word.starts_with("--") ? 1 : 0);
    if (is_one_of(option, {"-v", "-w"}) || option.starts_with("-maxrregcount=")) options.push_back(option);
    if (is_one_of(option, {"-verbose", "-disable-warnings", "-suppress-stack-size-warning"}))
      options.push_back('-' + option);
    if (option.starts_with("-Xptxas=")) options.push_back(option.substr(option.find('=') + 1));
  }
  return options;
}

}  // namespace autordc::codegen
