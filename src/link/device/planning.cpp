// Plans, and gathers what the plan asks for. The link plans again until nothing is.
//
// The planner reads no files, and the facts that it could want are costly: a twin may need a compile, and a vendor's
// archive may hold hundreds of megabytes. So it starts with what the records say, and each plan shows what else is
// worth getting. If a.cu calls f() of b.cu, which calls g() of c.cu, and both are members of an archive:
//
//     plan 1   wants twins          make_twins() compiles them
//     plan 2   uses b.o and c.o     take_members() adds them to the link
//     plan 3   asks for nothing     it stands
//
// Each step in plan_islands() returns true if it has changed the facts. The plan is then out of date, so the later
// steps wait for the next one.
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/own_definitions.hpp"
#include "autordc/link/device/rdc_macro.hpp"
#include "autordc/link/inputs/full_twins.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/libraries/by_hand.hpp"
#include "autordc/link/libraries/lending.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/support/progress.hpp"
#include "autordc/twin/recall.hpp"

namespace autordc {
namespace {

// The object that the user's own `nvcc -dlink` made, if that device link includes the unit.
std::optional<size_t> users_dlink_of(const LinkContext& context, const plan::Unit& unit) {
  if (unit.register_functions.empty() || unit.replaced_dlink) return std::nullopt;
  const std::optional<size_t> object = context.selection->definer(unit.register_functions[0]);
  if (object && context.inputs.is_shared_library(*object)) return std::nullopt;
  return object;
}

bool may_share_without_import(const plan::Unit& unit) {
  const auto is_copy = [&unit](const DeviceSymbol& symbol) { return symbol.is_copy(unit.forbids_rdc_macro()); };
  if (unit.origin && !unit.origin->pointers.empty()) return true;
  return unit.record && (!unit.own().pointers.empty() || std::ranges::any_of(unit.own().symbols, is_copy));
}

void note_host_link(LinkContext& context) {
  const bool may_join_dlink =
      context.overrides.numbers_functions || std::ranges::any_of(context.units, may_share_without_import);
  for (plan::Unit& unit : context.units) {
    unit.is_linked = context.selection->is_linked(unit.object);
    unit.users_dlink = users_dlink_of(context, unit);
    // A library that brings its own device link may be very large.
    unit.is_finished = unit.users_dlink && context.inputs.file_of(*unit.users_dlink).kind == InputKind::Archive;

    if (unit.record || unit.foreign) continue;
    const bool may_be_joined = !unit.users_dlink || (may_join_dlink && !unit.is_finished);
    if (context.search != Search::LinkedObjects || (unit.is_linked && may_be_joined))
      read_foreign(context, unit, ForeignIr::Skip);
  }
}

bool make_twins(LinkContext& context) {
  const std::vector<size_t>& wanted = context.plan.wanted_twins;
  if (wanted.empty()) return false;

  // Without a toolkit the link ends here, with one error and not one for each twin.
  std::ignore = context.toolkit();

  Progress progress("compiling device code for the link", wanted.size());
  for_each_in_parallel(wanted.size(), [&](size_t job) {
    plan::Unit& unit = context.units[wanted[job]];
    try {
      unit.recalled_twin = recall_twin(context, *unit.record, context.inputs.file_of(unit.object).path);
    } catch (const Error& error) {
      unit.twin_error = error.what();
    }
    progress.finish_one();
  });
  for (const size_t unit : wanted) {
    if (const std::optional<std::string>& error = context.units[unit].twin_error)
      context.overrides.left_apart[unit] = *error;
  }
  return true;
}

// When something is missing, widens the search to the objects that are not linked, and to libcudadevrt.
bool search_all_objects(LinkContext& context) {
  if (context.search != Search::LinkedObjects) return false;

  const plan::Plan& plan = context.plan;
  const bool lacks_function =
      std::ranges::any_of(plan.unresolved, [](const plan::Need& need) { return !is_driver_function(need.symbol); });
  const bool has_unread_code = std::ranges::any_of(plan.islands, [&context](const plan::Island& island) {
    return std::ranges::any_of(island.members, [&context](size_t unit) { return context.units[unit].is_unread(); });
  });
  if (!lacks_function && !has_unread_code && plan.variables_defined_nowhere.empty()) return false;

  context.search = Search::AllObjects;
  const auto is_runtime = [](const plan::Unit& unit) { return unit.build == plan::Build::DeviceRuntime; };
  if (!lacks_function || std::ranges::any_of(context.units, is_runtime)) return true;

  if (const std::optional<fs::path> library = context.device_runtime()) {
    context.inputs.add_library(*library);
    read_device_code(context);
    context.selection->take({});
  }
  return true;
}

// When something is still missing, reads the objects that hold only IR.
bool search_ir(LinkContext& context) {
  const auto is_missing = [&context](const plan::Need& need) { return context.is_truly_missing(need); };
  if (std::ranges::any_of(context.plan.unresolved, is_missing) || !context.plan.variables_defined_nowhere.empty())
    context.search = Search::AlsoIr;
  if (context.search != Search::AlsoIr) return false;

  std::vector<plan::Unit*> unread;
  for (plan::Unit& unit : context.units) {
    if (!unit.is_unread() || unit.is_ir_read) continue;
    unit.is_ir_read = true;
    unread.push_back(&unit);
  }
  if (unread.empty()) return false;
  for_each_in_parallel(unread.size(), [&](size_t index) { read_foreign(context, *unread[index], ForeignIr::Read); });

  // What the IR turns out to need may be in libcudadevrt.
  context.search = Search::LinkedObjects;
  return true;
}

// Takes from archives the members that the plan or an alias needs, and that the linker would leave out.
bool take_members(LinkContext& context) {
  context.aliases = find_aliases(context);
  std::vector<size_t> objects;
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (context.plan.modes[unit] != plan::Mode::Unlinked) objects.push_back(context.units[unit].object);
  }
  for (const auto& [name, unit] : context.aliases) objects.push_back(context.units[unit].object);

  std::erase_if(objects, [&context](size_t object) { return context.selection->is_linked(object); });
  if (objects.empty()) return false;

  append(context.added_members, objects);
  context.selection->take(objects);
  return true;
}

// A promoted file's object must be changed, which cannot be done in the host compiler's IR. So such a file, which
// release 1.1 makes with gcc's -flto, is compiled again as relocatable.
bool replace_host_ir(LinkContext& context) {
  for (size_t index = 0; index < context.units.size(); ++index) {
    const plan::Unit& unit = context.units[index];
    if (context.plan.modes[index] != plan::Mode::Promoted || unit.is_merged || unit.twin() == nullptr) continue;
    const bool can_be_compiled_again = unit.record->recipe && !unit.record->recipe->object_digest.empty();
    if (!can_be_compiled_again || !is_slim_lto_object(unit.object_bytes)) continue;

    const fs::path path = context.inputs.file_of(unit.object).path;
    std::string bytes = recall_relocatable_object(context, *unit.record, path, RdcMacro::Hidden).value();
    replace_object(context, index, std::move(bytes), "must join a device link");
    return true;
  }
  return false;
}

}  // namespace

bool plan_islands(LinkContext& context) {
  context.lent = {};
  note_host_link(context);
  keep_library_names_apart(context);
  context.plan = plan::make_plan(context.units, context.overrides);
  for (const auto step :
       {make_twins, take_full_twins, search_all_objects, search_ir, take_members, give_rdc_macro_where_needed,
        replace_host_ir, keep_definitions_apart, prepare_by_hand_borrowers}) {
    if (step(context)) return false;
  }

  // What a library lends follows from the finished plan of its own code.
  if (!plan_lending(context)) return !give_rdc_macro_for_lending(context);
  make_twins(context);
  return false;
}

}  // namespace autordc
