// Describes the islands' files to the cutter, and to the making of code.
#include "autordc/link/passes.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/serialize.hpp"
#include "autordc/toolkit/transcript.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

using plan::Method;
using Why = plan::NoLto::Reason;

void add_fatbins_and_options(const DeviceUnit& unit, codegen::Member& member) {
  member.fatbins = unit.twin() != nullptr ? std::vector{unit.twin()->checked_fatbin()} : unit.fatbins;
  member.targets = unit.record ? unit.record->targets : codegen::targets_in(member);
  if (unit.record) member.options = unit.record->options;

  // Without a record, only the IR tells which floating-point options the file had.
  for (const fatbin::Image& image : member.images()) {
    if (!unit.record && image.kind == fatbin::Kind::LtoIr)
      member.options.floating_point = floating_point_options(split(image.options, ' '));
  }
}

codegen::Member describe_member(const LinkContext& context, size_t index) {
  const DeviceUnit& unit = context.units[index];
  codegen::Member member{.name = context.unit_name(index),
                         .build = unit.build,
                         .mode = context.plan.modes[index],
                         .code = unit.code(),
                         .has_record = unit.record.has_value(),
                         .object = context.inputs.objects()[unit.object].bytes,
                         .dropped_kernels = unit.dropped_kernels,
                         .own_names = unit.own_names,
                         .weak_in_ir = codegen::variables_weak_in_ir(*unit.code())};

  try {
    add_fatbins_and_options(unit, member);
  } catch (const FormatError& error) {
    throw Error("cannot read ", member.name, ": ", error.what(), "\nfix: compile it again");
  }
  if (!is_safe(member.options))
    throw Error("the record of ", member.name, " holds options that are not safe to repeat\nfix: compile it again");

  Hasher digest;
  digest.add(serialize(member.options)).add(serialize(member.targets)).add(member.dropped_kernels).add(member.code->id);
  for (const std::string_view bytes : member.fatbins) digest.add(bytes);
  for (const auto& [name, own_name] : member.own_names) digest.add(own_name);
  member.digest = digest.digest();

  context.inputs.release_pages(unit.object);
  return member;
}

// The architectures for which functions may be copied from the IR of someone else's object. That object keeps its own
// machine code. So a copy of its functions can share only the variables that the object shows to others, and none of
// its addresses. Only PTX or IR tells what each function uses.
std::vector<Architecture> lent_architectures(const codegen::Member& member) {
  const auto is_hidden_state = [](const DeviceSymbol& symbol) {
    return symbol.touches_pointers || (symbol.kind == SymbolKind::Variable && symbol.linkage < Linkage::Strong);
  };
  const std::vector<fatbin::Image> images = member.images();
  const bool shows_uses =
      member.has_only_ir() || std::ranges::count(images, fatbin::Kind::Ptx, &fatbin::Image::kind) > 0;
  if (member.fatbins.size() != 1 || !shows_uses || std::ranges::any_of(member.code->symbols, is_hidden_state))
    return {};

  std::vector<Architecture> architectures;
  for (const fatbin::Image& image : images) {
    if (image.kind == fatbin::Kind::LtoIr) architectures.push_back(image.architecture);
  }
  return architectures;
}

std::pair<Method, Why> best_method(const Context& context, const DeviceUnit& unit, const plan::Unit& facts) {
  if (!unit.record || facts.in_users_dlink) return {Method::Given, Why::ByHand};
  if (!unit.record->options.is_assembled_at_link()) return {Method::Given, Why::CompiledWithout};
  if (unit.failure) return {Method::Given, Why::Failed};
  if (context.settings().lto == LtoSetting::Off) return {Method::Separate, Why::Setting};
  if (!unit.record->options.allows_lto()) return {Method::Separate, Why::CompiledWithout};
  if (context.toolkit().libnvvm.empty()) return {Method::Separate, Why::NoLibnvvm};
  return {Method::Optimised, Why::None};
}

plan::UnitCode describe_code(const LinkContext& context, size_t index) {
  const codegen::Member& member = context.members.at(index);
  const plan::Unit& facts = context.facts[index];
  const auto [method, why] = best_method(context, context.units[index], facts);
  const bool may_lend = member.build == plan::Build::ByHand && !facts.in_users_dlink;

  return {facts,
          member.options,
          member.targets,
          method,
          {why, index},
          may_lend ? lent_architectures(member) : std::vector<Architecture>(),
          member.dropped_kernels,
          !member.own_names.empty()};
}

// Only an explanation gets this far with a file that has no twin.
bool lacks_a_file(const LinkContext& context, const plan::Island& island) {
  return std::ranges::any_of(context.plan.obstacles, [&island](const plan::Obstacle& obstacle) {
    return std::ranges::binary_search(island.members, obstacle.user.value_or(obstacle.unit));
  });
}

}  // namespace

void cut_islands(LinkContext& context) {
  context.built.clear();
  context.members.clear();

  std::vector<plan::UnitCode> code(context.units.size());
  for (const plan::Island& island : context.plan.islands) {
    if (lacks_a_file(context, island)) continue;
    for (const size_t unit : island.members) {
      context.members[unit] = describe_member(context, unit);
      code[unit] = describe_code(context, unit);
    }
  }

  const bool insists_on_lto = context.settings().lto == LtoSetting::On;
  const plan::SizeLimits limits = insists_on_lto ? plan::SizeLimits::Lifted : plan::SizeLimits::Kept;
  context.modules = plan::cut_into_pieces(context.plan, std::move(code), limits);
}

}  // namespace autordc
