#include "autordc/codegen/chooser.hpp"

#include <numeric>

#include "autordc/support/log.hpp"
#include "autordc/toolkit/device_messages.hpp"
#include "autordc/toolkit/resource_usage.hpp"

namespace autordc::codegen {
namespace {

// nvlink gives relocatable code's dynamic shared memory no more alignment than this.
constexpr uint32_t kLinkedAlignment = 16;

// A relocatable function has one count of registers for all kernels, so one kernel's cap would hold for the others.
bool avoids_relocatable(const ModuleJob& job, const plan::Piece& piece) {
  const auto needs_more = [](const plan::DynamicArray& array) { return array.alignment > kLinkedAlignment; };
  return !job.register_caps.empty() || std::ranges::any_of(piece.contents.dynamic_arrays, needs_more);
}

std::vector<Choice> first_choices(const ModuleJob& job, const plan::Piece& piece) {
  std::vector<Choice> choices;
  for (const plan::KernelGroup& group : piece.groups) {
    Choice& choice = choices.emplace_back(Choice{avoids_relocatable(job, piece)});
    if (group.calls_out) choice.refusals.push_back({Obstacle::CallsOut});
    if (group.is_too_large) choice.refusals.push_back({Obstacle::TooLargeForLto});
    if (group.is_too_large_for_whole_program) choice.refusals.push_back({Obstacle::TooLargeForWholeProgram});
  }
  return choices;
}

// The frame only suggests which code is faster, and the user who insists on LTO may know better. A kernel that must
// keep to the job's cap has to spill with any candidate.
std::vector<Limit> limits_for(const ModuleJob& job, const std::string& kernel) {
  const bool may_spill = job.context.settings().lto == LtoSetting::On || job.register_caps.contains(kernel);
  if (may_spill) return {Limit::Stack, Limit::SharedMemory, Limit::Block};
  return {Limit::Stack, Limit::Frame, Limit::SharedMemory, Limit::Block};
}

}  // namespace

Chooser::Chooser(const ModuleJob& job, const Target& target) : job_(job), target_(target) {
  for (const plan::Piece& piece : job.module.pieces) choices_.push_back(first_choices(job, piece));
}

void Chooser::follow(const Chooser& other) {
  choices_ = other.choices_;
  make(false);
}

void Chooser::make_ptx() {
  make(false);
  has_changed_since_ptx_ = false;
}

void Chooser::make_machine_code() { make(true); }

Methods Chooser::methods() const {
  Methods methods(choices_.size());
  for (size_t piece = 0; piece < choices_.size(); ++piece) {
    for (const Choice& choice : choices_[piece]) methods[piece].push_back({choice.candidate(), choice.register_caps()});
  }
  return methods;
}

// No candidate can supply a symbol that nvlink misses.
void Chooser::make(bool assembles) {
  while (true) {
    try {
      code_ = start_target_code(job_, target_, methods());
      if (refuse_by_ptx()) continue;
      if (!assembles) return;

      assemble_and_link(job_, target_, code_);
      if (!refuse_by_limits()) return;
    } catch (const PieceError& error) {
      if (!refuse_failed(error.pieces, error.what())) throw;
    } catch (const DeviceLinkError& error) {
      std::vector<size_t> all_pieces(choices_.size());
      std::iota(all_pieces.begin(), all_pieces.end(), 0);
      if (has_undefined_reference(error.what()) || !refuse_failed(all_pieces, error.what())) throw;
    }
  }
}

bool Chooser::refuse(size_t piece, size_t group, std::vector<Refusal> refusals) {
  Choice& choice = choices_[piece][group];
  Choice changed = choice;
  const Candidate tried = choice.candidate();
  for (Refusal& refusal : refusals) refusal.candidate = tried;
  append(changed.refusals, refusals);
  if (changed.candidate() == tried) return false;

  choice = std::move(changed);
  has_changed_since_ptx_ = true;
  return true;
}

// Only the first group uses pointers.
bool Chooser::refuse_by_ptx() {
  bool has_changed = false;
  for (const Part& part : code_.parts) {
    if (part.ptx.has_hot_indirect_call) has_changed |= refuse(part.piece, 0, {{Obstacle::IndirectCall}});

    for (const plan::SharedSymbol& symbol : job_.module.pieces[part.piece].contents.symbols) {
      if (!has(part.ptx.kernels_that_leak_offsets, symbol.name_in_module)) continue;
      const Refusal refusal{.obstacle = Obstacle::ParameterOffset, .kernel = symbol.name_in_module};
      has_changed |= refuse(part.piece, symbol.group, {refusal});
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
      if (part.candidate != kBaseline && needs_baseline(usage)) in_doubt.insert(part.piece);
    }
  }
  measure_baselines(in_doubt);

  bool has_changed = false;
  for (const size_t piece : in_doubt) {
    std::map<size_t, std::vector<Refusal>> by_group;
    for (const plan::SharedSymbol& symbol : job_.module.pieces[piece].contents.symbols) {
      const std::string& kernel = symbol.name_in_module;
      if (!symbol.is_kept_kernel() || !usages_.contains(kernel) || !baselines_.contains(kernel)) continue;

      for (const Limit limit : limits_for(job_, kernel)) {
        if (!breaks(limit, usages_.at(kernel), baselines_.at(kernel))) continue;
        by_group[symbol.group].push_back(
            {Obstacle::Limit, {}, kernel, {}, limit, usages_.at(kernel), baselines_.at(kernel)});
      }
    }
    for (auto& [group, refusals] : by_group) has_changed |= refuse(piece, group, std::move(refusals));
  }
  return has_changed;
}

bool Chooser::refuse_failed(const std::vector<size_t>& pieces, const std::string& errors) {
  const Refusal failure{.obstacle = Obstacle::Failed, .errors = std::string(trim(errors))};
  bool has_changed = false;
  for (const size_t piece : pieces) {
    for (size_t group = 0; group < choices_[piece].size(); ++group) has_changed |= refuse(piece, group, {failure});
  }
  return has_changed;
}

// The whole module is linked, as a kernel's registers and stack include those of the other pieces' functions that it
// calls. If a symbol is missing then, LTO has removed its use, and the program cannot be built with rdc at all.
void Chooser::measure_baselines(const std::set<size_t>& pieces) {
  if (std::ranges::includes(pieces_with_baseline_, pieces)) return;
  pieces_with_baseline_.insert(pieces.begin(), pieces.end());

  Methods with_baselines = methods();
  for (const size_t piece : pieces) std::ranges::fill(with_baselines[piece], Method{kBaseline});

  ModuleJob uncapped = job_;
  uncapped.register_caps.clear();

  try {
    TargetCode code = start_target_code(uncapped, target_, with_baselines);
    assemble_and_link(uncapped, target_, code);
    stack_warnings_.merge(stack_warnings(code.cubin.messages));
    for (const Part& part : code.parts) {
      if (pieces.contains(part.piece)) baselines_.merge(measure(job_, code, part));
    }
  } catch (const DeviceLinkError& error) {
    log("the baseline cannot be made: ", error.what());
    if (!has_undefined_reference(error.what())) baseline_errors_ = trim(error.what());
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
    for (const size_t group : part.groups) groups[group] = {target_.name(), part.assembly, choices_[part.piece][group]};
    if (groups.empty()) groups[0] = {target_.name(), part.assembly};

    for (const plan::SharedSymbol& symbol : job_.module.pieces[part.piece].contents.symbols) {
      const std::string& name = symbol.name_in_module;
      if (!symbol.is_kept_kernel() || !groups.contains(symbol.group) || !usages_.contains(name)) continue;

      GroupReport& group = groups.at(symbol.group);
      KernelReport& kernel = group.kernels.emplace_back(KernelReport{name, usages_.at(name)});
      if (part.candidate == kBaseline) kernel.baseline = kernel.usage;
      if (baselines_.contains(name)) kernel.baseline = baselines_.at(name);
      if (job_.register_caps.contains(name)) kernel.register_cap = job_.register_caps.at(name);
      if (part.register_caps.contains(name)) kernel.register_cap = part.register_caps.at(name);
    }
    for (auto& [index, group] : groups) report.groups.push_back(std::move(group));
  }
}

}  // namespace autordc::codegen
