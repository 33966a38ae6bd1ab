// Completes the islands' units with their relocatable code, and has the islands cut.
#include "autordc/link/passes.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/serialize.hpp"
#include "autordc/toolkit/transcript.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

// Without a record, only the images tell the targets, and only the IR the floating-point options.
void read_images(plan::Unit& unit) {
  if (unit.twin() != nullptr) unit.fatbins = {unit.twin()->checked_fatbin()};
  const std::vector<fatbin::Image> images = codegen::images_of(unit);
  if (unit.record) return;

  unit.targets = codegen::targets_in(unit);
  for (const fatbin::Image& image : images) {
    if (image.kind == fatbin::Kind::LtoIr)
      unit.options.floating_point = floating_point_options(split(image.options, ' '));
  }
}

std::string digest_of_code(const plan::Unit& unit) {
  Hasher digest;
  digest.add(serialize(unit.options)).add(serialize(unit.targets)).add(unit.weakened).add(unit.code()->id);
  for (const std::string_view bytes : unit.fatbins) digest.add(bytes);
  for (const auto& [name, own_name] : unit.own_names) digest.add(own_name);
  return digest.digest();
}

// The architectures for which functions may be copied from the IR of someone else's object. That object keeps its own
// machine code. So a copy of its functions can share only the variables that the object shows to others, and none of
// its addresses. Only PTX or IR tells what each function uses.
std::vector<Architecture> lent_architectures(const plan::Unit& member) {
  const auto is_hidden_state = [](const DeviceSymbol& symbol) {
    const bool is_hidden_variable = symbol.kind == SymbolKind::Variable && symbol.linkage < Linkage::Strong;
    return is_hidden_variable || symbol.touches_pointers || symbol.declares_state;
  };
  const std::vector<fatbin::Image> images = codegen::images_of(member);
  const bool has_ptx = std::ranges::count(images, fatbin::Kind::Ptx, &fatbin::Image::kind) > 0;
  if (!codegen::has_only_ir(member) && !has_ptx) return {};
  if (member.fatbins.size() != 1 || std::ranges::any_of(member.code()->symbols, is_hidden_state)) return {};

  std::vector<Architecture> architectures;
  for (const fatbin::Image& image : images) {
    if (image.kind == fatbin::Kind::LtoIr) architectures.push_back(image.architecture);
  }
  return architectures;
}

void complete(plan::Unit& unit, const plan::Island& island) {
  try {
    read_images(unit);
  } catch (const FormatError& error) {
    throw Error("cannot read {}: {}\nfix: compile it again", unit.name, error.what());
  }
  if (!is_safe(unit.options))
    throw Error("the record of {} holds options that are not safe to repeat\nfix: compile it again", unit.name);

  unit.weakened.clear();
  for (const DeviceSymbol& symbol : unit.code()->symbols) {
    if (symbol.linkage == Linkage::Strong && std::ranges::binary_search(island.copies_made_one, symbol.name))
      unit.weakened.push_back(symbol.name);
  }
  if (unit.build == plan::Build::ByHand && !unit.users_dlink) unit.lent_architectures = lent_architectures(unit);
  unit.digest = digest_of_code(unit);
}

plan::LtoPolicy lto_policy(const Context& context) {
  const LtoSetting setting = context.settings().lto;
  plan::LtoPolicy policy{.keeps_size_limits = setting != LtoSetting::On};
  if (!context.toolkit().libnvvm) policy.obstacle = plan::NoLto::Reason::NoLibnvvm;
  if (setting == LtoSetting::Off) policy.obstacle = plan::NoLto::Reason::Setting;
  return policy;
}

}  // namespace

void cut_islands(LinkContext& context) {
  context.modules.clear();
  if (context.plan.islands.empty()) return;

  for (const plan::Island& island : context.plan.islands) {
    for (const size_t index : island.members) {
      plan::Unit& unit = context.units[index];
      if (unit.code() == nullptr) continue;
      complete(unit, island);
      unit.object_path = fs::absolute(context.inputs.file_of(unit.object).path);
      context.inputs.release_pages(unit.object);
    }
  }
  context.modules = plan::cut_into_pieces(context.plan, context.units, context.overrides, lto_policy(context));
}

}  // namespace autordc
