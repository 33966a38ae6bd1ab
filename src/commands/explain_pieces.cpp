// How a module's pieces were made.
#include "autordc/commands/explanation.hpp"
#include "autordc/link/lto_report.hpp"

namespace autordc::explanation {
namespace {

std::string why_indirect(const ptx::IndirectCall& call) {
  switch (call.reason) {
    case ptx::WhyIndirect::ManyTargets:
      return fmt::format("{} functions have its prototype, and tests for more than {} cost more than they gain",
                         call.targets, ptx::kMostDirectTargets);
    case ptx::WhyIndirect::NoTarget:
      return "no function whose address is taken has its prototype";
    case ptx::WhyIndirect::Recursion:
      return "a function that it may call can reach itself";
    case ptx::WhyIndirect::OutsideCode:
      return "it may call code that is not optimised with it";
    case ptx::WhyIndirect::UnknownForm:
      break;
  }
  return "it, or a function that it may call, is written in a way that cannot be copied";
}

// A group may have many kernels, each with the same fault. So of each kind of refusal a kernel gets its own, or else
// the first.
std::vector<Refusal> refusals_for(const std::string& kernel, const codegen::Choice& choice) {
  std::vector<const codegen::Refusal*> chosen;
  for (const codegen::Refusal& refusal : choice.refusals) {
    const auto same = std::ranges::find_if(chosen, [&refusal](const codegen::Refusal* known) {
      return known->candidate == refusal.candidate && name_of(*known) == name_of(refusal);
    });
    if (same == chosen.end()) {
      chosen.push_back(&refusal);
    } else if (refusal.kernel == kernel) {
      *same = &refusal;
    }
  }

  std::vector<Refusal> refusals;
  for (const codegen::Refusal* refusal : chosen) {
    std::string text = autordc::describe(*refusal);
    if (std::ranges::find(refusals, text, &Refusal::text) == refusals.end())
      refusals.push_back({name_of(*refusal), std::move(text)});
  }
  return refusals;
}

void add_kernels(const plan::Piece& planned, const codegen::GroupReport& group, Piece& piece) {
  const bool has_lto = planned.contents.method == plan::Method::Optimised && group.choice.candidate().has_lto;
  for (const codegen::KernelReport& kernel : group.kernels) {
    piece.kernels.push_back({.symbol = {kernel_name(kernel.name), kernel.name},
                             .target = group.target,
                             .has_lto = has_lto,
                             .assembly = group.assembly,
                             .register_cap = kernel.register_cap,
                             .usage = kernel.usage,
                             .rdc = kernel.baseline,
                             .refusals = refusals_for(kernel.name, group.choice)});
  }
}

void add_report(const codegen::PieceReport& report, Piece& piece) {
  piece.assembly = report.assembly();
  piece.calls_made_direct = report.calls.made_direct;
  piece.calls_open_to_casts = report.calls.open_to_casts;
  for (const ptx::IndirectCall& call : report.calls.indirect) {
    std::string text = why_indirect(call);
    if (call.direct_targets > 0)
      text += fmt::format("; {} of {} targets are called directly", call.direct_targets, call.targets);
    piece.indirect_calls.push_back(
        {symbol_named(call.caller), call.prototype, call.reason, call.targets, call.direct_targets, std::move(text)});
  }
}

}  // namespace

std::vector<Piece> pieces_of(const LinkContext& context, size_t module, const std::vector<size_t>& file_of_unit) {
  const BuiltModule& built = context.built[module];
  std::vector<Piece> pieces;
  for (size_t index = 0; index < built.job.module.pieces.size(); ++index) {
    const plan::Piece& planned = built.job.module.pieces[index];
    if (!is_worth_telling_of(context, built.job.module, planned)) continue;

    Piece& piece = pieces.emplace_back(Piece{module, {}, {}, describe_no_lto(context, planned.no_lto)});
    for (const size_t unit : planned.files)
      (has(planned.owners, unit) ? piece.files : piece.borrows_from).push_back(file_of_unit[unit]);
    if (!built.code) {
      if (!planned.no_lto || planned.no_lto.reason == plan::NoLto::Reason::Failed)
        piece.why_no_lto = "its device link fails";
      continue;
    }

    piece.why_no_lto = describe_no_lto(context, planned, built.code->pieces[index]);
    add_report(built.code->pieces[index], piece);
    for (const codegen::GroupReport& group : built.code->pieces[index].groups) add_kernels(planned, group, piece);
    std::ranges::stable_sort(piece.kernels, {},
                             [](const Kernel& kernel) { return std::string_view(kernel.symbol.name); });
    if (std::ranges::any_of(built.job.targets, &Target::is_ptx))
      piece.ptx = built.code->is_linked ? codegen::Assembly::Relocatable : codegen::Assembly::WholeProgram;
  }
  return pieces;
}

}  // namespace autordc::explanation
