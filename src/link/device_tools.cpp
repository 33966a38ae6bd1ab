#include "autordc/link/device_tools.hpp"

#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/ptx.hpp"
#include "autordc/link/device_link.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/process.hpp"
#include "autordc/toolkit/toolkit.hpp"

namespace autordc {
namespace {

// Lenders' own kernels and variables stay out. Told of kernels alone, nvlink would take variables for constants.
std::string selection_options(const IslandJob& job) {
  Strings kernels = job.only_kernels.value_or(Strings{"__autordc_no_kernel"});
  Strings variables{"__autordc_no_variable"};
  bool leaves_something_out = job.only_kernels.has_value();
  for (const Member& member : job.members) {
    if (member.code->symbols.empty() && !member.is_ours()) return {};  // Its kernels are not known.
    for (const DeviceSymbol& symbol : member.code->symbols) {
      if (!symbol.registered) continue;
      if (member.only_lends()) {
        leaves_something_out = true;
      } else if (symbol.kind != SymbolKind::Kernel) {
        variables.push_back(symbol.name);
      } else if (!job.only_kernels || member.build == plan::Build::DeviceRuntime) {
        kernels.push_back(symbol.name);
      }
    }
  }
  append(variables, job.homeless_variables);
  return leaves_something_out ? cat("--kernels-used=", join(kernels, ","), " --variables-used=", join(variables, ","))
                              : "";
}

// These are about our own doing: what nvlink was told to leave out, and that twins leave the register cap to ptxas.
std::string without_own_notes(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const bool is_ours =
        contains(line, "Info: no reference to") || contains(line, "Some objects do not have '-maxrregcount'");
    const bool is_repeated = line.starts_with("nvlink warning") && contains(kept, line);
    if (!line.empty() && !is_ours && !is_repeated) kept += cat(line, '\n');
  }
  return kept;
}

bool has_debug_code(const IslandJob& job) {
  constexpr uint64_t kDebugFlag = 2;
  return std::ranges::any_of(job.members, [](const Member& member) {
    return std::ranges::any_of(member.fatbins, [](std::string_view bytes) {
      return std::ranges::any_of(fatbin::images(bytes),
                                 [](const fatbin::Image& image) { return (image.flags & kDebugFlag) != 0; });
    });
  });
}

// As with -dc -dlto, or code=lto_90 alone.
bool foreign_code_needs_lto(const IslandJob& job) {
  return std::ranges::any_of(job.members, [](const Member& member) {
    return !member.is_ours() && std::ranges::any_of(member.fatbins, [](std::string_view bytes) {
      return std::ranges::all_of(fatbin::images(bytes),
                                 [](const fatbin::Image& image) { return image.kind == fatbin::Kind::LtoIr; });
    });
  });
}

}  // namespace

DeviceTools::DeviceTools(const IslandJob& job)
    : job_(job),
      folder_(new_scratch_folder()),
      island_name_(cat("the island of ", job.members[0].name)),
      selection_options_(selection_options(job)),
      has_debug_code_(has_debug_code(job)),
      foreign_code_needs_lto_(foreign_code_needs_lto(job)) {
  for (const Member& member : job.members) {
    for (const std::string_view bytes : member.fatbins) {
      const std::string name = new_name(".fatbin", member.name);
      write_file(folder_ / name, bytes);
      fatbin_files_[member.unit].push_back(name);
    }
  }
}

Strings DeviceTools::fatbin_files(const Member& member) const { return fatbin_files_.at(member.unit); }

std::string DeviceTools::new_name(std::string_view extension, const std::string& stands_for) {
  const std::scoped_lock lock(mutex_);
  return user_names_.emplace(cat("part-", user_names_.size(), extension), stands_for).first->first;
}

void DeviceTools::run_tool(const Strings& words) {
  // CUDA 12.0's LTO fails if TMPDIR is long.
  const Outcome outcome = run({.words = words, .folder = folder_, .environment = {{"TMPDIR", "."}}});
  const std::scoped_lock lock(mutex_);
  std::string text = without_own_notes(outcome.output + outcome.errors);
  for (auto name = user_names_.begin(); !text.empty() && name != user_names_.end(); ++name)
    text = replace_all(text, name->first, name->second);
  if (outcome.signal != 0) text += cat(words[0], " ended with signal ", outcome.signal, '\n');
  if (!outcome.succeeded()) throw DeviceLinkError(text);
  if (!contains(messages_, text)) messages_ += text;
}

// Without -ignore-host-info, nvlink drops kernels and variables that are used only from outside the island.
Strings DeviceTools::nvlink_words(const std::string& architecture, const Strings& files, bool selects_kernels) {
  const std::string list = new_name(".list", "");
  write_file(folder_ / list, cat(join(files, " "), ' ', selects_kernels ? selection_options_ : ""));
  return {toolkit().nvlink, "-m64", "--arch=sm_" + architecture, "-ignore-host-info", "--options-file", list};
}

std::string DeviceTools::optimise(const std::vector<const Member*>& members, const std::string& architecture) {
  Strings files;
  for (const Member* member : members) append(files, fatbin_files(*member));
  std::string output = new_name(".ptx", island_name_);
  Strings words = nvlink_words(architecture, files, true);
  append(words, {"-dlto", "--emit-ptx", "-nvvmpath=" + toolkit().nvvm_folder().native(), "-o", output});
  // nvlink takes -prec-sqrt from the objects, and libnvvm refuses an option that it gets twice.
  for (const std::string& option : job_.options.nvvm) {
    if (option != "-prec-sqrt=0") words.push_back("-Xnvvm=" + option);
  }
  run_tool(words);
  if (!job_.homeless_variables.empty())
    write_file(folder_ / output, ptx::define_variables(read(output), job_.homeless_variables));
  return output;
}

std::optional<std::string> DeviceTools::extract_ptx(const Member& member, const Target& target) {
  const std::optional<std::string> source = member.is_ours() ? member.source_for(target) : std::nullopt;
  if (!source) return std::nullopt;
  std::optional<fatbin::Image> found;
  for (const fatbin::Image& image : fatbin::images(member.fatbins[0])) {
    if (image.architecture != *source) continue;
    if (image.kind == fatbin::Kind::Ptx) found = image;
    if (image.kind == fatbin::Kind::Cubin && !target.is_ptx() && job_.homeless_variables.empty()) return std::nullopt;
  }
  if (!found) return std::nullopt;
  std::string name = new_name(".ptx", member.name);
  write_file(folder_ / name, ptx::define_variables(found->contents(), job_.homeless_variables));
  return name;
}

std::string DeviceTools::assemble(const std::string& ptx, const std::string& architecture, Strings options,
                                  const std::string& of) {
  std::string output = new_name(".cubin", of.empty() ? island_name_ : of);
  options.insert(options.begin(), {toolkit().ptxas, "-arch=sm_" + architecture, "-m64"});
  append(options, {ptx, "-o", output});
  run_tool(options);
  return output;
}

std::string DeviceTools::link(const Strings& files, const std::string& architecture, bool selects_kernels) {
  std::string output = new_name(".cubin", island_name_);
  Strings words = nvlink_words(architecture, files, selects_kernels);
  if (has_debug_code_) words.emplace_back("-g");
  if (foreign_code_needs_lto_) {
    append(words, {"-dlto", "-nvvmpath=" + toolkit().nvvm_folder().native()});
    // CUDA 12.0 expects libcudadevrt in such a link, and drops it again if nothing uses it.
    const auto is_runtime = [](const Member& member) { return member.build == plan::Build::DeviceRuntime; };
    if (std::ranges::none_of(job_.members, is_runtime) && !toolkit().device_runtime.empty())
      words.push_back(toolkit().device_runtime);
  }
  append(words, {"-o", output});
  run_tool(words);
  return output;
}

// The driver assembles PTX with the options that the fatbin holds.
std::string DeviceTools::pack(const std::vector<PackedImage>& images, Packing packing, const Strings& ptxas_options) {
  const std::string output = new_name(".fatbin", island_name_);
  Strings words{toolkit().fatbinary, "-64", "--create=" + output};
  const std::string options = cat(packing == Packing::WholeProgram ? "" : "--compile-only ", join(ptxas_options, " "));
  if (!options.empty()) words.push_back("--cmdline=" + options + ' ');
  if (packing != Packing::WholeProgram) words.emplace_back(packing == Packing::Linked ? "--link" : "--device-c");
  if (has_debug_code_) append(words, {"-g", "--ident=island"});
  for (const PackedImage& image : images) {
    words.push_back(cat("--image3=kind=", image.target.is_ptx() ? "ptx" : "elf", ",sm=", image.target.architecture(),
                        ",file=", image.file));
  }
  run_tool(words);
  return read(output);
}

}  // namespace autordc
