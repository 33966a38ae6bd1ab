#include "autordc/link/inputs/own_device_links.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

std::vector<fatbin::Image> images_in(const std::vector<std::string_view>& fatbins) {
  std::vector<fatbin::Image> images;
  for (const std::string_view bytes : fatbins) append(images, fatbin::images(bytes));
  return images;
}

std::string names_of(const std::vector<fatbin::Image>& images) {
  Strings names;
  for (const fatbin::Image& image : images) names.push_back(image.architecture.real_name());
  sort_unique(names);
  return join(names, ", ");
}

// Only numbers are compared, so that nothing that nvlink may accept is refused.
bool can_serve(const fatbin::Image& image, const Architecture& target) {
  const bool runs_there = image.kind != fatbin::Kind::Cubin || shares_machine_code(image.architecture, target);
  return runs_there && image.architecture.number() <= target.number();
}

// nvlink only warns when it leaves out an object that has no code for its target.
std::optional<std::string> dropped_code(const LinkContext& context, size_t unit, size_t device_link) {
  const auto registers = [](const HostSymbol& symbol) {
    return is_one_of(symbol.name, {"__cudaRegisterFunction", "__cudaRegisterVar", "__cudaRegisterManagedVar"});
  };
  if (std::ranges::none_of(context.inputs.symbols(context.units[unit].object), registers)) return std::nullopt;

  const elf::File file(context.inputs.objects()[device_link].bytes);
  const std::vector<fatbin::Image> linked = images_in(fatbin::split_section(file.contents(fatbin::kLoadedSection)));
  const std::vector<fatbin::Image> own = images_in(context.units[unit].fatbins);
  const auto is_served = [&own](const fatbin::Image& target) {
    return std::ranges::any_of(own, [&](const fatbin::Image& image) { return can_serve(image, target.architecture); });
  };
  // With only PTX targets the device link is empty, and the driver makes it.
  const bool is_left_to_driver = linked.empty() && std::ranges::count(own, fatbin::Kind::Ptx, &fatbin::Image::kind) > 0;
  if (own.empty() || is_left_to_driver || std::ranges::any_of(linked, is_served)) return std::nullopt;

  return fmt::format(
      "the device link {} has none of the code of {}, so its kernels cannot be launched\n"
      "that file was compiled for {}{}\n"
      "fix: give the -dlink the same -arch or -gencode options as the compiles",
      context.object_name(device_link), context.units[unit].name, names_of(own),
      linked.empty() ? "" : ", and the device link was made for " + names_of(linked));
}

Strings register_functions_of(LinkInputs& inputs, size_t object) {
  Strings names;
  for (const HostSymbol& symbol : inputs.symbols(object)) {
    if (symbol.defined && symbol.name.starts_with(kRegisterLinkedPrefix)) names.emplace_back(symbol.name);
  }
  sort_unique(names);
  return names;
}

// A device link registers its module once each of its files has called its function. If a file's host code is in a
// shared library whose own device link has that function too, only the one that the loader finds first is called. That
// is always a program's, which does no harm if it covers all the library's files.
std::optional<std::string> overlap(const LinkContext& context, size_t device_link) {
  const Strings own = register_functions_of(context.inputs, device_link);
  for (const std::string& function : own) {
    const std::optional<size_t> library = context.selection->definer(
        fmt::format("{}{}", kFatbinWrapperPrefix, function.substr(kRegisterLinkedPrefix.size())));
    if (!library || context.inputs.file_of(*library).kind != InputKind::SharedLibrary) continue;

    const Strings theirs = register_functions_of(context.inputs, *library);
    if (!has(theirs, function) || (!context.command.shared && std::ranges::includes(own, theirs))) continue;

    return fmt::format(
        "the device link {} overlaps that of {}, so the kernels of one of them would never be registered\n"
        "both define {}\n"
        "fix: link the objects that the -dlink was given, and not the shared library that holds them",
        context.object_name(device_link), context.object_name(*library), function);
  }
  return std::nullopt;
}

}  // namespace

bool report_broken_device_links(const LinkContext& context) {
  std::map<size_t, std::optional<std::string>> faults;  // The first of each device link.
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    const std::optional<size_t> device_link = context.units[unit].users_dlink;
    if (!device_link || context.joined.dropped.contains(*device_link) ||
        !context.selection->is_linked(context.units[unit].object) ||
        context.units[unit].build == plan::Build::DeviceRuntime ||
        !elf::is_elf(context.inputs.objects()[*device_link].bytes) ||
        is_slim_lto_object(context.inputs.objects()[*device_link].bytes))
      continue;

    const auto [fault, is_new] = faults.try_emplace(*device_link);
    if (is_new) fault->second = overlap(context, *device_link);
    if (!fault->second) fault->second = dropped_code(context, unit, *device_link);
  }

  std::erase_if(faults, [](const auto& fault) { return !fault.second; });
  for (const auto& [device_link, text] : faults) say(Severity::Error, *text);
  return !faults.empty();
}

}  // namespace autordc
