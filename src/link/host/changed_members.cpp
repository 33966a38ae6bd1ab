#include "autordc/link/host/changed_members.hpp"

namespace autordc {
namespace {

// Whether the linker may have taken the member for a name that its copy no longer has.
bool loses_wanted_name(LinkContext& context, size_t object) {
  const auto is_wanted = [&context](std::string_view name) { return context.selection->undefined().contains(name); };
  return context.inputs.is_device_runtime(object) ||
         std::ranges::any_of(context.inputs.objects()[object].private_names, is_wanted);
}

}  // namespace

std::set<size_t> natural_archives(const LinkContext& context) {
  constexpr size_t kMostCopiedBytes = size_t{128} << 20U;
  const std::vector<Object>& objects = context.inputs.objects();
  const auto places_sections = [](const LinkerScript& script) { return count_word(script.text, "SECTIONS") > 0; };
  if (!context.linker_choice || context.forces_members || !context.joined.dropped.empty() ||
      std::ranges::any_of(objects, &Object::is_replaced) ||
      std::ranges::any_of(context.inputs.scripts(), places_sections))
    return {};

  std::map<size_t, size_t> taken_bytes;
  for (const size_t object : context.linker_choice->objects)
    taken_bytes[objects[object].file] += objects[object].bytes.size();
  std::set<size_t> files;
  for (const auto& [file, bytes] : taken_bytes) {
    if (bytes <= kMostCopiedBytes) files.insert(file);
  }
  return files;
}

bool must_be_forced(LinkContext& context, size_t object) {
  if (!context.inputs.file_of(object).is_searched()) return false;
  return !context.joined.natural_archives.contains(context.inputs.objects()[object].file) ||
         !context.linker_choice->objects.contains(object) || loses_wanted_name(context, object);
}

}  // namespace autordc
