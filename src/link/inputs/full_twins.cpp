#include "autordc/link/inputs/full_twins.hpp"

#include "autordc/support/message.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/twin/full_twin.hpp"

namespace autordc {
namespace {

void note_lost_lto(const LinkContext& context, size_t unit, std::string_view reason) {
  say(Severity::Note, fmt::format("{} is linked without LTO, which may be slower\n"
                                  "its object holds only machine code, {}\n"
                                  "fix: to have its PTX and IR in its object, compile it with AUTORDC_PORTABLE=1 or "
                                  "the option --autordc-portable=1",
                                  context.units[unit].name, reason));
}

}  // namespace

void take_full_twin(LinkContext& context, size_t index) {
  plan::Unit& unit = context.units[index];
  Record& record = *unit.record;
  try {
    Twin twin = recall_full_twin(context, record, context.inputs.file_of(unit.object).path);
    record = in_form(std::move(record), CodeForm::Full);
    record.twin = std::move(twin);
    unit.options = record.options;
  } catch (const Error& error) {
    record.full_twin.reset();

    // Without LTO no call becomes direct, so nvcc's own code is the better one, unless rdc was asked for.
    record.wants_direct_calls &= record.has_rdc_meaning;
    if (context.purpose != Purpose::Link) return;

    std::string_view problem = error.what();
    note_lost_lto(context, index, fmt::format("the cache has no more of it, and {}", take_line(problem)));
  }
}

bool take_full_twins(LinkContext& context) {
  std::vector<size_t> wanted;
  for (const plan::Island& island : context.plan.islands) {
    for (const size_t index : island.members) {
      const std::optional<Record>& record = context.units[index].record;
      if (record && record->full_twin) wanted.push_back(index);
    }
  }

  for_each_in_parallel(wanted.size(), [&](size_t job) { take_full_twin(context, wanted[job]); });
  return !wanted.empty();
}

void report_machine_code_objects(const LinkContext& context) {
  for (size_t index = 0; index < context.units.size(); ++index) {
    const plan::Unit& unit = context.units[index];
    if (unit.is_replaced && unit.record->options.lto_obstacle == LtoObstacle::MachineCodeOnly)
      note_lost_lto(context, index, "and a link cannot repeat its compile with __CUDACC_RDC__");
  }
}

}  // namespace autordc
