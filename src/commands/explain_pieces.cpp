// How a module's pieces were made.
#include "autordc/commands/explanation.hpp"
#include "autordc/link/lto_report.hpp"

namespace autordc::explanation {
namespace {

using codegen::Limit;
using codegen::Obstacle;
using ptx::WhyIndirect;

// {0} is the number of targets, and {1} the most that are called directly.
const std::map<WhyIndirect, Reason> kIndirectReasons{
    {WhyIndirect::ManyTargets,
     {"many-targets", "{0} functions have its prototype, and tests for more than {1} cost more than they gain"}},
    {WhyIndirect::NoTarget, {"no-target", "no function whose address is taken has its prototype"}},
    {WhyIndirect::Recursion, {"recursion", "a function that it may call can reach itself"}},
    {WhyIndirect::OutsideCode, {"outside-code", "it may call code that is not optimised with it"}},
    {WhyIndirect::UnknownForm,
     {"unknown-form", "it, or a function that it may call, is written in a way that cannot be copied"}}};

constexpr std::string_view kTooLarge = "too-large";

// Any other is a limit, or a failure.
const std::map<Obstacle, std::string_view> kObstacleKinds{{Obstacle::TooLargeForLto, kTooLarge},
                                                          {Obstacle::TooLargeForWholeProgram, kTooLarge},
                                                          {Obstacle::CallsOut, "calls-out"},
                                                          {Obstacle::BesideDebugCode, "debug-code"},
                                                          {Obstacle::TiedConstant, "tied-constant"},
                                                          {Obstacle::IndirectCall, "indirect-call"},
                                                          {Obstacle::ParameterOffset, "grid-constant"},
                                                          {Obstacle::FoldedAddress, "folded-address"},
                                                          {Obstacle::Tuned, "tuned"}};

const std::map<Limit, std::string_view> kLimitKinds{
    {Limit::Stack, "stack"}, {Limit::Frame, "frame"}, {Limit::SharedMemory, "shared-memory"}, {Limit::Block, "block"}};

std::string_view kind_of(const codegen::Refusal& refusal) {
  if (refusal.obstacle == Obstacle::Limit) return kLimitKinds.at(refusal.limit);
  if (const std::string_view* kind = find_in(kObstacleKinds, refusal.obstacle)) return *kind;
  return "failed";
}

// A group may have many kernels, each with the same fault. So of each kind of refusal a kernel gets its own, or else
// the first.
std::vector<Reason> reasons_for(const std::string& kernel, const codegen::Choice& choice) {
  std::vector<const codegen::Refusal*> chosen;
  for (const codegen::Refusal& refusal : choice.refusals) {
    const auto same = std::ranges::find_if(chosen, [&refusal](const codegen::Refusal* known) {
      return known->candidate == refusal.candidate && kind_of(*known) == kind_of(refusal);
    });
    if (same == chosen.end()) {
      chosen.push_back(&refusal);
    } else if (refusal.kernel == kernel) {
      *same = &refusal;
    }
  }

  std::vector<Reason> reasons;
  for (const codegen::Refusal* refusal : chosen) {
    std::string text = autordc::describe(*refusal);
    if (std::ranges::count(reasons, text, &Reason::text) == 0) reasons.push_back({kind_of(*refusal), std::move(text)});
  }
  return reasons;
}

std::vector<Kernel> kernels_of(const plan::Piece& planned, const codegen::PieceReport& report) {
  std::vector<Kernel> kernels;
  for (const codegen::GroupReport& group : report.groups) {
    const bool has_lto = planned.contents.method == plan::Method::Optimised && group.choice.candidate().has_lto;
    for (const codegen::KernelReport& kernel : group.kernels) {
      const Symbol symbol{kernel_name(kernel.name), kernel.name};
      kernels.push_back(
          {kernel, symbol, group.target, has_lto, group.assembly, reasons_for(kernel.name, group.choice)});
    }
  }
  std::ranges::stable_sort(kernels, {}, [](const Kernel& kernel) { return std::string_view(kernel.symbol.name); });
  return kernels;
}

}  // namespace

std::vector<Piece> pieces_of(const LinkContext& context, size_t module, const std::vector<size_t>& file_of_unit) {
  const BuiltModule& built = context.built[module];
  std::vector<Piece> pieces;
  for (size_t index = 0; index < built.job.module.pieces.size(); ++index) {
    const plan::Piece& planned = built.job.module.pieces[index];
    if (!is_worth_telling_of(context, built.job.module, planned)) continue;

    Piece& piece = pieces.emplace_back(Piece{module, describe_no_lto(context, planned.no_lto)});
    for (const size_t unit : planned.files) {
      std::vector<size_t>& list = has(planned.owners, unit) ? piece.files : piece.borrows_from;
      list.push_back(file_of_unit[unit]);
    }
    if (!built.code) {
      if (!planned.no_lto || planned.no_lto.reason == plan::NoLto::Reason::Failed)
        piece.why_no_lto = "its device link fails";
      continue;
    }

    const codegen::PieceReport& report = built.code->pieces[index];
    piece.why_no_lto = describe_no_lto(context, planned, report);
    piece.assembly = report.assembly();
    piece.calls = report.calls;
    piece.kernels = kernels_of(planned, report);
    if (std::ranges::any_of(built.job.targets, &Target::is_ptx))
      piece.ptx = built.code->is_linked ? codegen::Assembly::Relocatable : codegen::Assembly::WholeProgram;
  }
  return pieces;
}

std::optional<std::string> why_no_lto(const Island& island) {
  if (island.pieces.empty()) return "one of its files cannot be used";  // It needs a file with no twin.
  for (const Piece& piece : island.pieces) {
    if (piece.why_no_lto) return piece.why_no_lto;
  }
  return std::nullopt;
}

Reason why_indirect(const ptx::IndirectCall& call) {
  Reason reason = kIndirectReasons.at(call.reason);
  reason.text = fmt::format(fmt::runtime(reason.text), call.targets, ptx::kMostDirectTargets);
  if (call.direct_targets > 0)
    reason.text += fmt::format("; {} of {} targets are called directly", call.direct_targets, call.targets);
  return reason;
}

}  // namespace autordc::explanation
