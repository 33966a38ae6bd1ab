#include "autordc/codegen/module_code.hpp"
#include "autordc/link/host/surgery.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc {

void register_modules(LinkContext& context) {
  JoinedObjects& joined = context.joined;
  Surgery surgery(context);

  std::vector<std::pair<const BuiltModule*, std::vector<GlueMember>>> glued;
  for (const BuiltModule& built : context.built) {
    if (!built.code) continue;
    const plan::DeviceModule& module = built.job.module;
    glued.emplace_back(&built, surgery.join_module(module));
    joined.glue.push_back({{}, context.units[module.owners[0]].object});
    for (const size_t unit : module.owners) {
      if (const std::optional<size_t> cover = context.covering_object(unit)) joined.dropped.insert(*cover);
    }
  }

  for_each_in_parallel(glued.size(), [&](size_t index) {
    const auto& [built, members] = glued[index];
    joined.glue[index].bytes = compile_glue(members, *built->code, codegen::parts_for_driver(built->job, *built->code));
  });

  surgery.add_exports();
  surgery.silence_warnings();
  std::vector<size_t> pulled = context.added_members;
  append(pulled, surgery.changed_objects());
  for (const size_t object : pulled) {
    if (context.inputs.file_of(object).is_searched()) joined.markers[object] = surgery.marker(object);
  }
  joined.copies = surgery.finish();
}

}  // namespace autordc
