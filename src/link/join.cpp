#include "autordc/link/join.hpp"

#include "autordc/link/report.hpp"
#include "autordc/link/surgery.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/support/progress.hpp"

namespace autordc {
namespace {

struct LinkedIsland {
  IslandJob job;
  std::optional<IslandCode> code{};
  std::string errors{};
};

void try_link(LinkedIsland& island) {
  try {
    island.code = link_device_code(island.job);
  } catch (const DeviceLinkError& error) {
    if (island.errors.empty() || island.job.only_kernels) island.errors = error.what();
  }
}

std::vector<LinkedIsland> link_islands(const Analysis& analysis) {
  std::vector<LinkedIsland> islands;
  for (const plan::Island& island : analysis.plan().islands) {
    IslandJob job = describe_island(analysis, island);
    // Only the plain link is sure to refuse two definitions.
    if (!island.duplicates.empty()) job.options.lto_obstacle = "a symbol is defined twice";
    std::string errors = island.joined_by_pointer ? surgery_obstacle(analysis, job) : "";
    islands.push_back({std::move(job), std::nullopt, std::move(errors)});
  }
  Progress progress("linking device code", islands.size());
  for_each_in_parallel(islands.size(), [&](size_t index) {
    if (islands[index].errors.empty()) try_link(islands[index]);
    progress.finish_one();
  });
  // Plain -rdc forgives what only a kernel that is never launched lacks.
  for (LinkedIsland& island : islands) {
    if (island.code || !contains(island.errors, "Undefined reference")) continue;
    island.job.only_kernels = launched_kernels(analysis, island.job);
    if (!island.job.only_kernels->empty()) try_link(island);
  }
  return islands;
}

// True if a failed island led to a new plan. A join that only a pointer suggested may be a false one,
// and must not break a program that nvcc builds.
bool replan_after_failure(Analysis& analysis, const std::vector<LinkedIsland>& islands) {
  for (size_t index = 0; index < islands.size(); ++index) {
    if (islands[index].code) continue;
    const plan::Island island = analysis.plan().islands[index];
    if (analysis.provide_for_dead_code(island, islands[index].errors)) return true;
    if (!island.joined_by_pointer) continue;
    warn_of_dropped_join(islands[index].job, islands[index].errors);
    analysis.drop_pointer_joins(island);
    return true;
  }
  return false;
}

// A shared library of -dc objects may leave its device link to the program that loads it.
bool may_stay_unlinked(const Analysis& analysis, const IslandJob& job) {
  return analysis.command().shared && std::ranges::none_of(job.members, &Member::is_ours);
}

JoinedObjects operate(const Analysis& analysis, const std::vector<LinkedIsland>& islands) {
  JoinedObjects joined;
  Surgery surgery(analysis);
  std::vector<std::vector<GlueMember>> members;
  for (const LinkedIsland& island : islands) {
    members.push_back(surgery.join_island(island.job));
    joined.glue.push_back({{}, analysis.units()[island.job.members[0].unit].object});
    for (const Member& member : island.job.members) {
      if (const std::optional<size_t> cover = analysis.covering_object(member.unit)) joined.dropped.insert(*cover);
    }
  }
  for_each_in_parallel(islands.size(), [&](size_t index) {
    const LinkedIsland& island = islands[index];
    joined.glue[index].bytes = compile_glue(members[index], *island.code, parts_for_driver(island.job, *island.code));
  });
  surgery.add_exports();
  surgery.silence_warnings();
  std::vector<size_t> pulled = analysis.added_members();
  append(pulled, surgery.changed_objects());
  for (const size_t object : pulled) {
    if (analysis.inputs().file_of(object).is_searched()) joined.markers[object] = surgery.marker(object);
  }
  joined.copies = surgery.finish();
  return joined;
}

}  // namespace

std::optional<JoinedObjects> join_islands(Analysis& analysis) {
  std::vector<LinkedIsland> islands;
  do {
    if (report_obstacles(analysis)) return std::nullopt;
    islands = link_islands(analysis);
  } while (replan_after_failure(analysis, islands));
  std::erase_if(islands,
                [&](const LinkedIsland& island) { return !island.code && may_stay_unlinked(analysis, island.job); });
  bool failed = false;
  for (const LinkedIsland& island : islands) {
    if (!island.code) report_device_failure(analysis, island.job, island.errors);
    failed = failed || !island.code;
  }
  if (failed) return std::nullopt;
  report_plan(analysis);
  return operate(analysis, islands);
}

}  // namespace autordc
