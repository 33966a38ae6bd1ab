#include "autordc/codegen/module_code.hpp"
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc {
namespace {

// A changed member gets into the link in one of two ways. Best is to put a copy of all that the linker takes from the
// archive in front of it, wherever it is named: each member is then taken just when the original would have been, so
// constructors run in the same order, and every other symbol comes from the same place. That needs the linker's own
// answer, objects that still need each other as they did then, and no script that may place sections by their file's
// path. Otherwise the member is forced in with -u, where its archive is first named.
//
// Even so a member may no longer be wanted, when one that is forced in defines the same inline function. Its module
// cannot do without it, so the line ends with a roll call of such members, and then their archives once more.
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

// The linker may have taken it for a name that its copy does not have.
bool loses_wanted_name(LinkContext& context, size_t object) {
  const auto is_wanted = [&context](std::string_view name) { return context.selection->undefined().contains(name); };
  return context.inputs.is_device_runtime(object) ||
         std::ranges::any_of(context.inputs.objects()[object].private_names, is_wanted);
}

bool must_be_forced(LinkContext& context, size_t object) {
  if (!context.inputs.file_of(object).is_searched()) return false;
  return !context.joined.natural_archives.contains(context.inputs.objects()[object].file) ||
         !context.linker_choice->objects.contains(object) || loses_wanted_name(context, object);
}

}  // namespace

void register_modules(LinkContext& context) {
  JoinedObjects& joined = context.joined = {};
  ObjectCopies copies(context);

  std::vector<std::pair<const BuiltModule*, std::vector<GlueMember>>> glued;
  for (const BuiltModule& built : context.built) {
    if (!built.code) continue;
    const plan::DeviceModule& module = built.job.module;
    glued.emplace_back(&built, copies.join_module(module));
    joined.glue.push_back({{}, context.units[module.owners[0]].object});
    for (const size_t unit : module.owners) {
      if (const std::optional<size_t> users_dlink = context.users_dlink_of(unit)) joined.dropped.insert(*users_dlink);
    }
  }

  for_each_in_parallel(glued.size(), [&](size_t index) {
    const auto& [built, members] = glued[index];
    joined.glue[index].bytes =
        compile_glue(context, members, *built->code, codegen::parts_for_driver(built->job, *built->code));
  });

  copies.add_exports();
  copies.disarm_linked_objects();

  // A library that autordc added is of use only in a module.
  std::vector<size_t> wanted = context.added_members;
  std::erase_if(wanted, [&](size_t object) { return context.inputs.file_of(object).argument.word_count == 0; });
  append(wanted, copies.changed_objects());
  joined.natural_archives = natural_archives(context);
  for (const size_t object : wanted) {
    if (must_be_forced(context, object)) joined.forced[object] = copies.member_symbol(object);
  }

  std::vector<GlueMember> expected;
  for (const auto& [built, members] : glued) {
    for (size_t at = 0; at < members.size(); ++at) {
      const size_t object = context.units[built->job.module.owners[at]].object;
      if (context.inputs.file_of(object).is_searched() && !joined.forced.contains(object))
        expected.push_back(members[at]);
    }
  }
  if (!expected.empty()) joined.roll_call = compile_roll_call(context, expected);
  joined.copies = copies.finish();
}

}  // namespace autordc
