// Finds the faults of a project's own -dlink that the linker accepts, and that make every launch fail.
#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/link/passes.hpp"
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

  const elf::File file(context.inputs.bytes(device_link));
  const std::vector<fatbin::Image> linked = images_in(fatbin::split_section(file.contents(fatbin::kLoadedSection)));
  const std::vector<fatbin::Image> own = images_in(context.units[unit].fatbins);
  const auto is_served = [&own](const fatbin::Image& target) {
    return std::ranges::any_of(own, [&](const fatbin::Image& image) { return can_serve(image, target.architecture); });
  };
  // With only PTX targets the device link is empty, and the driver makes it.
  const bool is_left_to_driver = linked.empty() && std::ranges::count(own, fatbin::Kind::Ptx, &fatbin::Image::kind) > 0;
  if (own.empty() || is_left_to_driver || std::ranges::any_of(linked, is_served)) return std::nullopt;

  std::string targets = names_of(own);
  if (!linked.empty()) targets += ", and the device link was made for " + names_of(linked);
  return fmt::format(
      "the device link {} has none of the code of {}, so its kernels cannot be launched\n"
      "that file was compiled for {}\n"
      "fix: give the -dlink the same -arch or -gencode options as the compiles",
      context.object_name(device_link), context.units[unit].name, targets);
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
    const std::string wrapper = std::string(kFatbinWrapperPrefix) + function.substr(kRegisterLinkedPrefix.size());
    const std::optional<size_t> library = context.selection->definer(wrapper);
    if (!library || !context.inputs.is_shared_library(*library)) continue;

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
  std::map<size_t, std::vector<size_t>> units_of;  // By device link.
  for (size_t index = 0; index < context.units.size(); ++index) {
    const plan::Unit& unit = context.units[index];
    if (!unit.users_dlink || unit.build == plan::Build::DeviceRuntime) continue;
    if (context.selection->is_linked(unit.object)) units_of[*unit.users_dlink].push_back(index);
  }

  bool has_fault = false;
  for (const auto& [device_link, units] : units_of) {
    const std::string_view bytes = context.inputs.bytes(device_link);
    if (context.joined.dropped.contains(device_link) || !elf::is_elf(bytes) || is_slim_lto_object(bytes)) continue;

    std::optional<std::string> fault = overlap(context, device_link);
    for (const size_t unit : units) {
      if (!fault) fault = dropped_code(context, unit, device_link);
    }
    if (fault) say(Severity::Error, *fault);
    has_fault |= fault.has_value();
  }
  return has_fault;
}

}  // namespace autordc
