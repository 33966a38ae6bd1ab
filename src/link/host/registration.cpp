#include "autordc/codegen/module_code.hpp"
#include "autordc/link/host/changed_members.hpp"
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc {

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
