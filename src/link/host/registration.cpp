// Turns the finished modules into what the host link needs: changed copies of objects, glue, and a way in for each.
//
// A module is one body of device code, but its kernels' stubs and its variables' shadows are spread over its owners'
// objects, and each of those would register device code of its own. So each owner gets a copy that registers with the
// module (object_copies.hpp), and each module gets a glue object that holds its code (glue.hpp). A copy of an archive's
// member must also be taken in the original's place (changed_members.hpp). For a module of a.o and libx.a(b.o):
//
//     copies      a.o and b.o, without their device code
//     glue        one object, which stands before a.o
//     forced      a symbol of b.o for -u, if the linker might not take its copy
//     roll call   otherwise, an object that refers to that symbol
//
// This pass starts afresh each time, as the hook may run it again with all members forced.
#include "autordc/link/host/changed_members.hpp"
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/libraries/glue.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc {

void register_modules(LinkContext& context) {
  JoinedObjects& joined = context.joined = {};
  ObjectCopies copies(context);

  // A module replaces any device link that the user made of its files.
  std::vector<std::pair<const BuiltModule*, std::vector<GlueMember>>> glued;
  for (const BuiltModule& built : context.built) {
    if (!built.code) continue;
    const plan::DeviceModule& module = built.job.module;
    glued.emplace_back(&built, copies.join_module(module));
    joined.glue.push_back({{}, context.units[module.owners[0]].object});
    for (const size_t unit : module.owners) {
      for (const std::optional<size_t>& dlink : {context.units[unit].users_dlink, context.units[unit].replaced_dlink}) {
        if (dlink) joined.dropped.insert(*dlink);
      }
    }
  }

  for_each_in_parallel(glued.size(), [&](size_t index) {
    const auto& [built, members] = glued[index];
    joined.glue[index].bytes = compile_glue(context, members, added_variables(context, built->job.module), *built);
  });

  joined.library_glue = make_library_glue(context, copies);
  copies.add_exports();
  copies.disarm_linked_objects();

  // Force in what the linker would not take by itself. A library that autordc added is of use only in a module.
  std::vector<size_t> wanted = context.added_members;
  std::erase_if(wanted, [&](size_t object) { return context.inputs.file_of(object).argument.word_count == 0; });
  append(wanted, copies.changed_objects());
  joined.natural_archives = natural_archives(context);
  for (const size_t object : wanted) {
    if (must_be_forced(context, object)) joined.forced[object] = copies.member_symbol(object);
  }

  // The modules' other archive members are left to the linker, and the roll call makes sure of them.
  std::vector<GlueMember> unforced;
  for (const auto& [built, members] : glued) {
    for (size_t position = 0; position < members.size(); ++position) {
      const size_t object = context.units[built->job.module.owners[position]].object;
      if (context.inputs.file_of(object).is_searched() && !joined.forced.contains(object))
        unforced.push_back(members[position]);
    }
  }
  if (!unforced.empty()) joined.roll_call = compile_roll_call(context, unforced);

  joined.copies = copies.finish();
}

}  // namespace autordc
