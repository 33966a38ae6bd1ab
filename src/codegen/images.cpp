#include "autordc/codegen/images.hpp"

namespace autordc::codegen {
namespace {

// Whether the code that the member has for its target `own`, of architecture `offered`, can serve `target`.
bool serves(const plan::Unit& member, const Target& own, const Architecture& offered, const Target& target) {
  // A PTX target is for all later GPUs, which code for 90a or 100f would shut out.
  const bool is_for_other_gpus = (offered.is_specific() || offered.is_family()) && offered != target.architecture();
  if (target.is_ptx() && member.record && is_for_other_gpus) return false;

  const bool can_be_assembled = can_be_assembled_for(offered, target.architecture());
  if (own.is_ptx() || (member.record && member.options.is_assembled_at_link())) return can_be_assembled;

  // What is left is machine code, which serves its own generation. For a PTX target the driver does the linking, and
  // what it can make of someone else's object is not ours to judge.
  if (target.is_ptx()) return !member.record;
  return can_be_assembled && shares_machine_code(offered, target.architecture());
}

// The better architecture compares greater.
auto rank_of(const Architecture& offered, const Target& target) {
  return std::tuple(offered == target.architecture(), offered.number(), offered);
}

bool loses_all_machine_code(const plan::Unit& member, std::vector<Target> targets) {
  std::erase_if(targets, std::mem_fn(&Target::is_ptx));
  const auto is_served = [&member](const Target& target) { return can_serve(member, target); };
  const bool has_kernels = std::ranges::count(member.code()->symbols, SymbolKind::Kernel, &DeviceSymbol::kind) > 0;
  return has_kernels && !targets.empty() && std::ranges::none_of(targets, is_served);
}

// For a module with only other people's files, whose libraries have many targets. It gets those that the link line
// names, as with nvcc, or else all that every file can serve.
std::vector<Target> targets_of_others(const plan::DeviceModule& module, const plan::Units& units,
                                      const std::vector<Target>& asked, std::vector<Target> theirs) {
  const auto is_served = [&](const Target& target) {
    return std::ranges::all_of(module.files, [&](size_t unit) { return can_serve(units.at(unit), target); });
  };
  if (!asked.empty() && std::ranges::all_of(asked, is_served)) return asked;

  if (std::ranges::any_of(theirs, is_served)) std::erase_if(theirs, std::not_fn(is_served));
  return theirs;
}

}  // namespace

std::optional<Architecture> architecture_for(const plan::Unit& member, const Target& target) {
  const bool has_all_ptx = member.record && member.options.is_assembled_at_link();

  std::optional<Architecture> best;
  for (const Target& own : member.targets) {
    const Architecture& offered = has_all_ptx ? own.virtual_architecture : own.architecture();
    if (own.name() == target.name()) return offered;
    if (serves(member, own, offered, target) && (!best || rank_of(offered, target) > rank_of(*best, target)))
      best = offered;
  }
  return best;
}

std::optional<Architecture> ir_architecture_for(const plan::Unit& member, const Target& target) {
  if (member.record) return architecture_for(member, target);

  std::optional<Architecture> best;
  for (const fatbin::Image& image : images_of(member)) {
    const Architecture& offered = image.architecture;
    const bool is_usable = image.kind == fatbin::Kind::LtoIr && can_be_assembled_for(offered, target.architecture());
    if (is_usable && (!best || rank_of(offered, target) > rank_of(*best, target))) best = offered;
  }
  return best;
}

std::string as_planned(const plan::Unit& member, std::string ptx) {
  Strings weak_in_ir;
  for (const DeviceSymbol& symbol : member.best_known().symbols) {
    if (symbol.is_weak_in_ir) weak_in_ir.push_back(symbol.name);
  }
  if (!member.own_names.empty()) ptx = ptx::with_names(ptx, member.own_names);
  ptx = ptx::with_linkage(std::move(ptx), weak_in_ir, ptx::Linkage::Weak, ptx::Linkage::Visible);
  return ptx::with_linkage(std::move(ptx), member.weakened, ptx::Linkage::Visible, ptx::Linkage::Weak);
}

std::vector<fatbin::Image> images_of(const plan::Unit& member) {
  std::vector<fatbin::Image> all;
  for (const std::string_view bytes : member.fatbins) append(all, fatbin::images(bytes));
  return all;
}

std::optional<fatbin::Image> image_of(const plan::Unit& member, fatbin::Kind kind, const Architecture& architecture) {
  for (const fatbin::Image& image : images_of(member)) {
    if (image.kind == kind && image.architecture == architecture) return image;
  }
  return std::nullopt;
}

bool has_only_ir(const plan::Unit& member) { return std::ranges::any_of(member.fatbins, fatbin::has_only_ir); }

bool has_debug_code(const plan::Unit& member) {
  return std::ranges::any_of(images_of(member), &fatbin::Image::is_debug);
}

std::vector<Target> targets_in(const plan::Unit& member) {
  std::vector<Target> targets;
  for (const fatbin::Image& image : images_of(member)) {
    const bool is_ptx = image.kind == fatbin::Kind::Ptx;
    targets.push_back(is_ptx ? Target::ptx(image.architecture) : Target::machine_code(image.architecture));
  }
  sort_unique(targets);
  return targets;
}

// No kernel of ours may lose a target, and no kernel of someone else's may lose all.
std::vector<Target> module_targets(const plan::DeviceModule& module, const plan::Units& units,
                                   const std::vector<Target>& asked) {
  std::vector<Target> targets;
  std::vector<Target> theirs;
  for (const size_t unit : module.owners) {
    const plan::Unit& member = units.at(unit);
    if (member.build != plan::Build::DeviceRuntime) append(member.record ? targets : theirs, member.targets);
  }
  sort_unique(theirs);
  if (targets.empty()) targets = targets_of_others(module, units, asked, theirs);

  // If none of those targets suits someone else's kernels, their own are added.
  sort_unique(targets);
  for (const size_t unit : module.owners) {
    const plan::Unit& member = units.at(unit);
    if (member.build == plan::Build::ByHand && loses_all_machine_code(member, targets)) append(targets, member.targets);
  }

  std::ranges::stable_sort(targets, {}, &Target::name);
  const auto repeated = std::ranges::unique(targets, {}, &Target::name);
  targets.erase(repeated.begin(), repeated.end());
  return targets;
}

}  // namespace autordc::codegen
