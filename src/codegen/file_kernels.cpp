#include "autordc/codegen/file_kernels.hpp"

#include "autordc/codegen/lto.hpp"

namespace autordc::codegen {
namespace {

// The image that the driver would take for such a GPU: machine code of its own generation, or else the newest PTX.
std::optional<fatbin::Image> image_for(std::string_view object, const Target& target) {
  const auto rank = [](const fatbin::Image& image) {
    return std::pair(image.kind == fatbin::Kind::Cubin, image.architecture.number());
  };

  std::optional<fatbin::Image> best;
  for (const std::string_view bytes : fatbin::split_section(elf::File(object).contents(fatbin::kLoadedSection))) {
    for (const fatbin::Image& image : fatbin::images(bytes)) {
      const bool is_same_generation = image.architecture.generation() == target.architecture().generation();
      const bool runs = image.kind == fatbin::Kind::Ptx || (image.kind == fatbin::Kind::Cubin && is_same_generation);
      if (!runs || !can_be_assembled_for(image.architecture, target.architecture())) continue;
      if (!best || rank(image) > rank(*best)) best = image;
    }
  }
  return best;
}

}  // namespace

std::vector<cubin::Kernel> whole_program_kernels(const Context& context, const plan::Unit& member,
                                                 const Target& target) {
  if (!elf::is_elf(member.object_bytes)) return {};
  const std::optional<fatbin::Image> image = image_for(member.object_bytes, target);
  if (!image) return {};
  if (image->kind == fatbin::Kind::Cubin) return cubin::kernels(image->contents());

  const std::string key =
      digest_of("kernels", context.toolkit().identity, target.architecture().text, member.options.ptxas, image->entry);
  return context.cache().remember(key, [&] {
    DeviceTools tools(context, {}, member.name);
    return cubin::kernels(tools.assemble(image->contents(), target.architecture(), member.options.ptxas));
  });
}

// Only nvlink counts the registers of the functions that a kernel calls.
std::vector<cubin::Kernel> relocatable_kernels(const Context& context, const plan::Unit& member, const Target& target) {
  const std::string text = ptx::write(finished_ptx(context, member, target.virtual_architecture));
  Strings options = member.options.ptxas;
  options.emplace_back("--compile-only");

  const bool is_debug_code = has_debug_code(member);
  const std::string key = digest_of("relocatable kernels", context.toolkit().identity, target.architecture().text,
                                    options, std::to_string(is_debug_code), text);
  return context.cache().remember(key, [&] {
    DeviceTools tools(context, {}, member.name);
    const std::string cubin = tools.assemble(text, target.architecture(), options);
    const NvlinkRun run{target.architecture(), {tools.add_file(cubin, ".cubin", member.name)}};
    return cubin::kernels(tools.link(run, is_debug_code, false));
  });
}

}  // namespace autordc::codegen
