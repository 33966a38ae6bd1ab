#include "autordc/codegen/chooser.hpp"

#include <numeric>
#include <ranges>

#include "autordc/plan/ptxas_options.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/device_messages.hpp"
#include "autordc/toolkit/resource_usage.hpp"

namespace autordc::codegen {
namespace {

std::vector<Choice> first_choices(const ModuleJob& job, const plan::Piece& piece) {
  // A relocatable function has one count of registers for all kernels, so one kernel's cap would hold for the others.
  bool avoids_relocatable = !job.caps_for_guess.empty();
  for (const plan::DynamicArray& array : piece.contents.dynamic_arrays)
    avoids_relocatable |= array.alignment > kLinkedAlignment;

  std::vector<Choice> choices;
  for (const plan::KernelGroup& group : piece.groups) {
    Choice& choice = choices.emplace_back(Choice{avoids_relocatable});
    if (group.calls_out) choice.refusals.push_back({Obstacle::CallsOut});
    if (group.is_too_large) choice.refusals.push_back({Obstacle::TooLargeForLto});
    if (group.is_too_large_for_whole_program) choice.refusals.push_back({Obstacle::TooLargeForWholeProgram});
  }
  return choices;
}

// The frame only suggests which code is faster, and the user who insists on LTO may know better. A kernel that must
// keep to the job's cap has to spill with any candidate.
bool is_waived(Limit limit, const ModuleJob& job, const std::string& kernel) {
  return limit == Limit::Frame && (job.insists_on_lto || job.caps_for_guess.contains(kernel));
}

// A kernel's own cap would take the place of its file's, which the user has set.
Way within_own_cap(const ModuleJob& job, const TunedGroup& tuned) {
  const Strings options = ptxas_options_of(job, job.module.pieces[tuned.piece]);
  Way way = tuned.way;
  std::erase_if(way.register_caps, [&](const auto& cap) { return !plan::lowers_register_cap(options, cap.second); });
  way.candidate.is_capped = !way.register_caps.empty();
  return way;
}

}  // namespace

Chooser::Chooser(const ModuleJob& job, Target target, Target assembled_for)
    : job_(job), target_(std::move(target)), assembled_for_(std::move(assembled_for)) {
  for (const plan::Piece& piece : job.module.pieces) choices_.push_back(first_choices(job, piece));
  for (const TunedGroup& tuned : job.tuning_for(target_))
    choices_[tuned.piece][tuned.group].tune(within_own_cap(job, tuned));
}

void Chooser::follow(const Chooser& other) {
  choices_ = other.choices_;
  make(false);
}

bool Chooser::had_failure() const {
  const auto has_failed = [](const Choice& choice) {
    if (choice.tuning_refusal && choice.tuning_refusal->obstacle == Obstacle::Failed) return true;
    return std::ranges::count(choice.refusals, Obstacle::Failed, &Refusal::obstacle) > 0;
  };
  return baseline_errors_ || std::ranges::any_of(choices_ | std::views::join, has_failed);
}

void Chooser::make_ptx() {
  make(false);
  has_changed_since_ptx_ = false;
}

Ways Chooser::chosen_ways() const {
  Ways ways(choices_.size());
  for (size_t piece = 0; piece < choices_.size(); ++piece) {
    for (const Choice& choice : choices_[piece]) ways[piece].push_back(choice.way());
  }
  return ways;
}

// No candidate can supply a symbol that nvlink misses.
void Chooser::make(bool assembles) {
  while (true) {
    try {
      code_ = start_target_code(job_, target_, chosen_ways());
      if (refuse_by_ptx()) continue;
      if (!assembles) return;

      assemble_and_link(job_, assembled_for_, code_);
      if (!refuse_by_limits()) return;
    } catch (const PieceError& error) {
      if (!refuse_failed(error)) throw;
    } catch (const DeviceLinkError& error) {
      std::vector<size_t> all_pieces(choices_.size());
      std::iota(all_pieces.begin(), all_pieces.end(), 0);
      if (has_undefined_reference(error.what()) || !refuse_failed({error.what(), all_pieces, {}})) throw;
    }
  }
}

bool Chooser::refuse(size_t piece, size_t group, std::vector<Refusal> refusals) {
  Choice& choice = choices_[piece][group];
  const Candidate tried = choice.candidate();
  for (Refusal& refusal : refusals) refusal.candidate = tried;

  if (choice.tuned) {
    if (!choice.hold_tuned_way_to(refusals)) return false;
  } else {
    Choice changed = choice;
    append(changed.refusals, refusals);
    if (changed.candidate() == tried) return false;
    choice = std::move(changed);
  }
  has_changed_since_ptx_ = true;
  return true;
}

// Only the first group uses pointers. An address that LTO has brought into any other code would be that of a copy.
bool Chooser::refuse_by_ptx() {
  bool has_changed = false;
  for (const Part& part : code_.parts) {
    if (part.groups.empty()) continue;

    const plan::Piece& piece = job_.module.pieces[part.piece];
    const auto refuse_all = [&](Obstacle obstacle) {
      for (const size_t group : part.groups) has_changed |= refuse(part.piece, group, {{obstacle}});
    };
    if (piece.groups[part.groups[0]].uses_pointers) {
      if (part.ptx.has_hot_indirect_call) has_changed |= refuse(part.piece, 0, {{Obstacle::IndirectCall}});
    } else if (!address_taken_functions(part.ptx.graph).empty()) {
      refuse_all(Obstacle::FoldedAddress);
    }
    if (loses_shared_memory(job_, part)) refuse_all(Obstacle::BesideDebugCode);

    for (const plan::SharedSymbol& symbol : piece.contents.symbols) {
      if (!has(part.ptx.kernels_that_leak_offsets, symbol.name_in_module)) continue;
      const Refusal refusal{.obstacle = Obstacle::ParameterOffset, .kernel = symbol.name_in_module};
      has_changed |= refuse(part.piece, symbol.holding_group(), {refusal});
    }
  }
  return has_changed;
}

bool Chooser::refuse_by_limits() {
  usages_.clear();
  std::set<size_t> in_doubt;
  for (const Part& part : code_.parts) {
    for (const auto& [kernel, usage] : measure(job_, code_, part)) {
      usages_[kernel] = usage;
      if (part.way.candidate != kBaseline && needs_baseline(usage)) in_doubt.insert(part.piece);
    }
  }
  measure_baselines(in_doubt);

  bool has_changed = false;
  for (const size_t piece : in_doubt) {
    std::map<size_t, std::vector<Refusal>> by_group;
    for (const plan::SharedSymbol& symbol : job_.module.pieces[piece].contents.symbols) {
      const std::string& kernel = symbol.name_in_module;
      if (!symbol.is_kept_kernel() || !usages_.contains(kernel) || !baselines_.contains(kernel)) continue;

      for (const Limit limit : kLimits) {
        if (is_waived(limit, job_, kernel) || !breaks(limit, usages_.at(kernel), baselines_.at(kernel))) continue;
        by_group[symbol.holding_group()].push_back(
            {Obstacle::Limit, {}, kernel, {}, limit, usages_.at(kernel), baselines_.at(kernel)});
      }
    }
    for (auto& [group, refusals] : by_group) has_changed |= refuse(piece, group, std::move(refusals));
  }
  return has_changed;
}

// The groups of the kernels whose launch bounds or caps leave too few registers for a relocatable function.
Chooser::Groups Chooser::groups_short_of_registers(const std::string& errors) const {
  std::set<std::string> kernels;
  for (const RegisterShortage& shortage : register_shortages(errors)) kernels.insert(shortage.kernel);

  Groups groups;
  for (size_t piece = 0; piece < choices_.size(); ++piece) {
    for (const plan::SharedSymbol& symbol : job_.module.pieces[piece].contents.symbols) {
      if (!choices_[piece].empty() && symbol.is_kept_kernel() && kernels.contains(symbol.name_in_module))
        groups.emplace(piece, symbol.holding_group());
    }
  }
  return groups;
}

// rdc cannot link such a kernel either, but a whole program holds its functions to its bounds.
bool Chooser::avoid_register_shortage(const std::string& errors) {
  bool has_changed = false;
  for (const auto& [piece, group] : groups_short_of_registers(errors)) {
    Choice& choice = choices_[piece][group];
    const Candidate tried = choice.candidate();
    choice.avoids_relocatable = true;
    has_changed |= choice.candidate() != tried;
  }
  has_changed_since_ptx_ |= has_changed;
  return has_changed;
}

// A tuned way is the first suspect, and one of the part that failed before the others. The next is a cap of ours, whose
// failure is no fault.
bool Chooser::refuse_failed(const PieceError& error) {
  const auto blame = [&](Obstacle obstacle, const std::function<bool(size_t, size_t)>& is_suspect) {
    const Refusal failure{.obstacle = obstacle, .errors = std::string(trim(error.what()))};
    bool has_changed = false;
    for (const size_t piece : error.pieces) {
      for (size_t group = 0; group < choices_[piece].size(); ++group) {
        if (is_suspect(piece, group)) has_changed |= refuse(piece, group, {failure});
      }
    }
    return has_changed;
  };
  const auto is_tuned = [this](size_t piece, size_t group) { return choices_[piece][group].tuned.has_value(); };
  const auto is_capped = [this](size_t piece, size_t group) { return choices_[piece][group].candidate().is_capped; };
  const auto is_tuned_part = [&](size_t piece, size_t group) {
    return is_tuned(piece, group) && piece == error.pieces[0] && std::ranges::binary_search(error.groups, group);
  };

  if (blame(Obstacle::Failed, is_tuned_part) || blame(Obstacle::Failed, is_tuned)) return true;
  if (avoid_register_shortage(error.what()) || blame(Obstacle::CapFailed, is_capped)) return true;
  return blame(Obstacle::Failed, [](size_t, size_t) { return true; });
}

// The whole module is linked, as a kernel's registers and stack include those of the other pieces' functions that it
// calls. The groups in `without_baseline` keep their candidates.
void Chooser::link_baselines(const std::set<size_t>& pieces, const Groups& without_baseline) {
  Ways ways = chosen_ways();
  for (const size_t piece : pieces) {
    for (size_t group = 0; group < ways[piece].size(); ++group) {
      if (!without_baseline.contains({piece, group})) ways[piece][group] = {kBaseline};
    }
  }

  ModuleJob uncapped = job_;
  uncapped.caps_for_guess.clear();
  TargetCode code = start_target_code(uncapped, target_, ways);
  assemble_and_link(uncapped, assembled_for_, code);

  stack_warnings_.merge(stack_warnings(code.cubin.messages));
  for (const Part& part : code.parts) {
    if (part.way.candidate == kBaseline) baselines_.merge(measure(job_, code, part));
  }
}

// A kernel that rdc cannot link has no baseline. Nor has a program that lacks a symbol whose use LTO has removed.
void Chooser::measure_baselines(const std::set<size_t>& pieces) {
  if (std::ranges::includes(pieces_with_baseline_, pieces)) return;
  pieces_with_baseline_.insert(pieces.begin(), pieces.end());

  Groups without_baseline;
  while (true) {
    try {
      return link_baselines(pieces, without_baseline);
    } catch (const DeviceLinkError& error) {
      log("the baseline cannot be made: {}", error.what());
      const size_t known = without_baseline.size();
      without_baseline.merge(groups_short_of_registers(error.what()));
      if (without_baseline.size() > known) continue;

      if (!has_undefined_reference(error.what())) baseline_errors_ = trim(error.what());
      return;
    }
  }
}

void Chooser::measure_all_baselines() {
  std::set<size_t> pieces;
  for (size_t piece = 0; piece < choices_.size(); ++piece) {
    const auto is_better = [](const Choice& choice) { return choice.candidate() != kBaseline; };
    if (std::ranges::any_of(choices_[piece], is_better)) pieces.insert(piece);
  }
  measure_baselines(pieces);
}

Strings Chooser::messages() const {
  Strings messages;
  for (const Part& part : code_.parts) {
    const Strings options = ptxas_options_of(job_, job_.module.pieces[part.piece]);
    const bool is_verbose = job_.request.shows_resource_usage || is_verbose_among(options);
    messages.push_back(part.ptx.messages);
    messages.push_back(is_verbose ? messages_of(part) : without_resource_usage(messages_of(part)));
  }
  messages.push_back(code_.cubin.messages);

  const std::map<std::string, std::string> given = stack_warnings(code_.cubin.messages);
  for (const auto& [kernel, warning] : stack_warnings_) {
    const bool still_holds = usages_.contains(kernel) && !usages_.at(kernel).stack.is_bounded;
    if (still_holds && !given.contains(kernel)) messages.push_back(warning);
  }
  return messages;
}

void Chooser::add_reports(std::vector<PieceReport>& pieces) const {
  for (const Part& part : code_.parts) {
    PieceReport& report = pieces[part.piece];
    if (has(part.groups, size_t{0})) report.calls = part.ptx.calls;

    std::map<size_t, GroupReport> groups;
    for (const size_t group : part.groups) {
      Choice choice = choices_[part.piece][group];
      if (choice.tuned) choice.refusals = {{Obstacle::Tuned, choice.candidate()}};
      if (part.assembly == Assembly::Relocatable && !part.way.candidate.is_relocatable)
        choice.refusals.push_back({Obstacle::TiedConstant, part.way.candidate});
      groups[group] = {target_.name(), part.assembly, std::move(choice), {}, group};
    }
    if (groups.empty()) groups[0] = {target_.name(), part.assembly};

    for (const plan::SharedSymbol& symbol : job_.module.pieces[part.piece].contents.symbols) {
      const std::string& name = symbol.name_in_module;
      if (!symbol.is_kept_kernel() || !groups.contains(symbol.holding_group()) || !usages_.contains(name)) continue;

      GroupReport& group = groups.at(symbol.holding_group());
      KernelReport& kernel = group.kernels.emplace_back(KernelReport{name, usages_.at(name)});
      if (part.way.candidate == kBaseline) kernel.baseline = kernel.usage;
      if (baselines_.contains(name)) kernel.baseline = baselines_.at(name);
      if (job_.caps_for_guess.contains(name)) kernel.register_cap = job_.caps_for_guess.at(name);
      if (part.way.register_caps.contains(name)) kernel.register_cap = part.way.register_caps.at(name);
    }
    for (auto& [index, group] : groups) report.groups.push_back(std::move(group));
  }
}

}  // namespace autordc::codegen
