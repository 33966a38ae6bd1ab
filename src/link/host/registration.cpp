// Turns the finished modules into what the host link needs: changed copies of objects, glue, and a way in for each.
//
// A module is one body of device code, but its kernels' stubs and its variables' shadows are spread over its owners'
// objects, and each of those would register device code of its own. So each owner gets a copy that registers with the
// module (object_copies.hpp), and each module gets a glue object that holds its code (glue.hpp).
//
// The copy of an archive's member gets into the link in one of two ways. Best is to leave the archive unforced, with a
// copy of all that the linker takes from it in front of it, wherever it is named: each member is then taken just when
// the original would have been, so constructors run in the same order, and every other symbol comes from the same
// place. That needs the linker's own answer, objects that still need each other as they did then, and no script that
// may place sections by their file's path. Otherwise the member is forced in with -u, where its archive is first named.
//
// Even so a member may no longer be wanted, when one that is forced in defines the same inline function. Its module
// cannot do without it, so the line ends with an object that refers to such members, and then their archives once more.
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/libraries/glue.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc {
namespace {

// Returns the members of all modules.
std::vector<GlueMember> make_glue(LinkContext& context, ObjectCopies& copies) {
  JoinedObjects& joined = context.joined;
  std::vector<std::pair<const BuiltModule*, std::vector<GlueMember>>> glued;
  std::vector<GlueMember> all_members;
  for (const BuiltModule& built : context.built) {
    if (!built.code) continue;
    glued.emplace_back(&built, copies.join_module(built.job.module));
    append(all_members, glued.back().second);

    // A module replaces any device link that the user made of its files.
    for (const size_t owner : built.job.module.owners) {
      const plan::Unit& unit = context.units[owner];
      if (unit.users_dlink) joined.dropped.insert(*unit.users_dlink);
      if (unit.replaced_dlink) joined.dropped.insert(*unit.replaced_dlink);
    }
  }

  joined.glue.resize(glued.size());
  for_each_in_parallel(glued.size(), [&](size_t index) {
    const auto& [built, members] = glued[index];
    const std::vector<AddedVariable> variables = added_variables(context, built->job.module);
    joined.glue[index] = {compile_glue(context, members, variables, *built), members[0].object};
  });
  return all_members;
}

std::set<size_t> unforced_archives(const LinkContext& context) {
  constexpr size_t kMostCopiedBytes = size_t{128} << 20U;
  const std::vector<Object>& objects = context.inputs.objects();
  const auto places_sections = [](const LinkerScript& script) { return count_word(script.text, "SECTIONS") > 0; };
  if (!context.linker_choice || context.forces_members) return {};
  if (!context.joined.dropped.empty() || std::ranges::any_of(objects, &Object::is_replaced)) return {};
  if (std::ranges::any_of(context.inputs.scripts(), places_sections)) return {};

  std::map<size_t, size_t> taken_bytes;
  for (const size_t object : context.linker_choice->objects)
    taken_bytes[objects[object].file] += objects[object].bytes.size();
  std::set<size_t> files;
  for (const auto& [file, bytes] : taken_bytes) {
    if (bytes <= kMostCopiedBytes) files.insert(file);
  }
  return files;
}

bool must_be_forced(const LinkContext& context, size_t index) {
  const Object& object = context.inputs.objects()[index];
  if (!context.inputs.file_of(index).is_searched()) return false;
  if (!context.joined.unforced_archives.contains(object.file)) return true;
  if (!context.linker_choice->objects.contains(index)) return true;

  // The linker may have taken the member for a name that its copy no longer has.
  const auto is_wanted = [&context](std::string_view name) { return context.selection->undefined().contains(name); };
  return context.inputs.is_device_runtime(index) || std::ranges::any_of(object.private_names, is_wanted);
}

}  // namespace

// It starts afresh each time, as the hook may run it again with all members forced.
void register_modules(LinkContext& context) {
  const LinkInputs& inputs = context.inputs;
  JoinedObjects& joined = context.joined;
  joined = {};

  ObjectCopies copies(context);
  std::vector<GlueMember> members = make_glue(context, copies);
  joined.library_glue = make_library_glue(context, copies);
  for (const auto& [name, unit] : context.aliases) copies.add_alias(context.units[unit].object, name, name);
  for (const size_t object : inputs.all_objects()) {
    if (inputs.objects()[object].has_tripwire && context.selection->is_linked(object)) copies.editor(object);
  }

  // Force in what the linker would not take by itself. A library that autordc added is of use only in a module.
  std::vector<size_t> wanted = context.added_members;
  std::erase_if(wanted, [&inputs](size_t object) { return inputs.file_of(object).argument.word_count == 0; });
  for (const auto& [object, editor] : copies.editors()) wanted.push_back(object);
  joined.unforced_archives = unforced_archives(context);
  for (const size_t object : wanted) {
    if (must_be_forced(context, object)) joined.forced[object] = copies.member_symbol(object);
  }

  // The modules' other archive members are left to the linker, and references make sure of them.
  std::erase_if(members, [&](const GlueMember& member) {
    return !inputs.file_of(member.object).is_searched() || joined.forced.contains(member.object);
  });
  if (!members.empty()) joined.member_references = compile_references(context, members);

  for (const auto& [object, editor] : copies.editors()) joined.copies[object] = editor.finish();
}

}  // namespace autordc
