#include "autordc/link/libraries/by_hand.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/registration.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

// The newest PTX from which each image could be made. Nothing if some machine code has none.
std::optional<std::vector<Target>> targets_from_ptx(const std::vector<fatbin::Image>& images) {
  std::vector<Target> targets;
  for (const fatbin::Image& image : images) {
    if (image.kind == fatbin::Kind::Ptx) {
      targets.push_back(Target::ptx(image.architecture));
      continue;
    }

    Architecture newest;
    for (const fatbin::Image& ptx : images) {
      const bool serves = ptx.kind == fatbin::Kind::Ptx && can_be_assembled_for(ptx.architecture, image.architecture);
      if (serves && is_older(newest, ptx.architecture)) newest = ptx.architecture;
    }
    if (newest.text.empty()) return std::nullopt;
    targets.push_back({newest, image.architecture});
  }
  sort_unique(targets);
  return targets;
}

// An object hands the runtime the name of each variable that host code can reach.
void note_registered_variables(std::string_view object, Summary& summary) {
  const elf::File file(object);
  Strings strings;
  for (size_t section = 0; section < file.sections().size(); ++section) {
    if (file.sections()[section].name.starts_with(".rodata")) append(strings, split(file.contents(section), '\0'));
  }
  sort_unique(strings);

  // PTX does not tell a constant, but no other file's code is optimised with it.
  for (DeviceSymbol& symbol : summary.symbols) {
    if (symbol.kind != SymbolKind::Variable) continue;
    symbol.registered &= std::ranges::binary_search(strings, symbol.name);
    symbol.is_mutable = true;
  }
}

std::set<std::string_view> library_variables_among(const LinkContext& context, const std::vector<size_t>& members) {
  std::set<std::string_view> names;
  for (const size_t index : members) {
    const plan::Unit& unit = context.units[index];
    if (!unit.origin) continue;
    for (const auto& [symbol, lent] : unit.origin->lent) {
      if (unit.is_library_variable(symbol)) names.insert(unit.code()->symbols[symbol].name);
    }
  }
  return names;
}

std::vector<std::string_view> linked_fatbins(const LinkContext& context, size_t dlink) {
  const std::string_view object = context.inputs.objects()[dlink].bytes;
  if (!elf::is_elf(object)) return {};
  return fatbin::split_section(elf::File(object).contents(fatbin::kLoadedSection));
}

bool give_record(plan::Unit& unit) {
  if (unit.record || !unit.foreign || unit.build != plan::Build::ByHand) return false;
  unit.record = record_from_fatbin(unit);
  if (!unit.record) return false;

  log("{}: it is made again from its PTX, for a shared library", unit.name);
  unit.options = unit.record->options;
  unit.targets = unit.record->targets;
  unit.lent_architectures.clear();
  return true;
}

}  // namespace

std::optional<Record> record_from_fatbin(const plan::Unit& unit) {
  if (unit.fatbins.size() != 1 || codegen::has_only_ir(unit)) return std::nullopt;
  const std::vector<fatbin::Image> images = codegen::images_of(unit);
  const std::string_view id = unit.register_functions[0].substr(kRegisterLinkedPrefix.size());
  Record record{.source = source_in_module_id(id),
                .toolkit_version = {},
                .relocatable = true,
                .targets = codegen::targets_in(unit),
                .options = {.lto_obstacle = LtoObstacle::MachineCodeOnly},
                .summary = *unit.foreign};
  record.summary.id = id;
  note_registered_variables(unit.object_bytes, record.summary);

  CodeOptions options{.lto_obstacle = LtoObstacle::ByHand};
  const auto ptx = std::ranges::find(images, fatbin::Kind::Ptx, &fatbin::Image::kind);
  if (ptx != images.end()) options.ptxas = split(ptx->options, ' ');
  std::erase(options.ptxas, "--compile-only");
  if (!is_safe(options)) return record;

  record.options.ptxas = options.ptxas;
  const std::optional<std::vector<Target>> targets = targets_from_ptx(images);
  if (codegen::has_debug_code(unit)) {
    record.options.lto_obstacle = LtoObstacle::DeviceDebug;
  } else if (targets) {
    record.options = options;
    record.targets = *targets;
  }
  return record;
}

bool is_in_users_dlink(const LinkContext& context, const plan::Unit& unit, std::string_view variable) {
  const auto read_names = [&] {
    const size_t dlink = unit.users_dlink.value();
    const Summary linked = foreign_summary(linked_fatbins(context, dlink), context.inputs.objects()[dlink].bytes);
    const auto names = std::make_shared<std::set<std::string, std::less<>>>();
    for (const DeviceSymbol& symbol : linked.symbols) names->insert(symbol.name);
    return names;
  };
  return unit.memo->get("names in its device link", read_names)->contains(variable);
}

void replace_users_dlink(LinkContext& context, size_t dlink) {
  log("{}: a module takes its place, for a shared library", context.object_name(dlink));
  for (plan::Unit& unit : context.units) {
    if (unit.users_dlink == dlink) unit.replaced_dlink = std::exchange(unit.users_dlink, std::nullopt);
  }
}

bool replace_dlink_left_to_driver(LinkContext& context) {
  for (const plan::Unit& unit : context.units) {
    if (!unit.users_dlink || unit.is_finished || !unit.is_linked) continue;
    const std::vector<std::string_view> fatbins = linked_fatbins(context, *unit.users_dlink);
    if (fatbins.size() != 1 || !fatbin::images(fatbins[0]).empty()) continue;
    replace_users_dlink(context, *unit.users_dlink);
    return true;
  }
  return false;
}

bool prepare_by_hand_borrowers(LinkContext& context) {
  if (!context.libraries.empty() && replace_dlink_left_to_driver(context)) return true;

  const plan::Plan& plan = context.plan;
  std::vector<size_t> joined = plan.numbered;
  for (const plan::Edge& edge : plan.edges) {
    if (context.units[edge.provider].origin) joined.push_back(edge.user);
    if (context.units[edge.user].origin && edge.reason == plan::Reason::Copy) joined.push_back(edge.provider);
  }
  for (const size_t unit : joined) {
    const std::optional<size_t> dlink = context.units[unit].users_dlink;
    if (!dlink) continue;
    replace_users_dlink(context, *dlink);
    return true;
  }

  bool has_changed = false;
  for (const plan::Island& island : plan.islands) {
    const std::set<std::string_view> variables = library_variables_among(context, island.members);
    const auto is_borrowed = [&variables](const DeviceSymbol& symbol) { return variables.contains(symbol.name); };
    for (const size_t index : island.members) {
      plan::Unit& unit = context.units[index];
      if (island.numbers_functions || std::ranges::any_of(unit.own().symbols, is_borrowed))
        has_changed |= give_record(unit);
    }
  }
  return has_changed;
}

}  // namespace autordc
