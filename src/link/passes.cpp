#include "autordc/link/passes.hpp"

#include "autordc/link/device/launch_limits.hpp"
#include "autordc/link/libraries/lending.hpp"
#include "autordc/link/libraries/refusals.hpp"
#include "autordc/link/lto_report.hpp"
#include "autordc/link/report.hpp"
#include "autordc/link/tuning/apply.hpp"
#include "autordc/link/tuning/saved_module.hpp"

namespace autordc {

bool run_passes(LinkContext& context) {
  const std::vector<tuning::Entry> tuning = read_tuning_file(context.settings());
  read_device_code(context);
  ask_for_archive_members(context);
  resolve_host_symbols(context);
  context.overrides.numbers_functions = context.command.shared && context.settings().shared == SharedSetting::On;

  while (true) {
    if (!plan_islands(context)) continue;
    cut_islands(context);
    if (give_up_numbers(context)) continue;
    if (context.purpose == Purpose::Link && report_refusals(context)) return false;
    make_modules(context);
    if (!add_overrides(context)) break;
  }
  if (context.purpose == Purpose::Link && report_device_failures(context)) return false;
  apply_tuning(context, tuning);
  if (context.purpose == Purpose::Explain) return true;
  report_plan(context);
  report_lending(context);
  report_borrowing(context);
  report_pieces(context);
  report_kernel_changes(context);

  save_modules(context);
  register_modules(context);
  return true;
}

}  // namespace autordc
