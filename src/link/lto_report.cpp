#include "autordc/link/lto_report.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/file_kernels.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/tuning/file.hpp"
#include "autordc/plan/inlined_size.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/resource_usage.hpp"

namespace autordc {
namespace {

using codegen::Obstacle;
using Why = plan::NoLto::Reason;

enum class LossKind { Failure, Size, Other };

struct Loss {
  LossKind kind = LossKind::Other;
  Strings files;
  bool is_news = false;  // The cache did not have its code.
};

void tell(const std::string& obstacle, Loss loss, LtoSetting setting) {
  sort_unique(loss.files);
  std::string subject = advice::some_of(loss.files, 6);
  if (loss.kind == LossKind::Size) subject = "kernels of " + subject;
  const std::string text = fmt::format("linking {} without LTO, which may make it slower\n{}", subject, obstacle);

  if (loss.kind == LossKind::Failure) {
    say(Severity::Warning, text + "\nfix: report it as autordc's bug; AUTORDC_LTO=off links without trying");
  } else if (loss.kind == LossKind::Size && loss.is_news) {
    say(Severity::Note, text + "\nfix: set AUTORDC_LTO=on to wait for LTO, or AUTORDC_LTO=off to hear no more of it");
  } else if (setting == LtoSetting::On && loss.is_news) {
    say(Severity::Warning, text);
  } else {
    log("{}", text);
  }
}

LossKind kind_of_loss(const plan::Piece& piece, const codegen::PieceReport& report) {
  if (piece.no_lto.reason == Why::Failed || report.find(Obstacle::Failed) != nullptr) return LossKind::Failure;
  return report.find(Obstacle::TooLargeForLto) != nullptr ? LossKind::Size : LossKind::Other;
}

std::string describe_limit(const codegen::Refusal& refusal) {
  const std::string kernel = kernel_name(refusal.kernel);
  const codegen::Usage& usage = refusal.usage;
  const codegen::Usage& baseline = refusal.baseline;
  if (refusal.limit == codegen::Limit::Block) {
    return fmt::format("{} would take {} registers, too many for the blocks of {} threads that rdc's {} allow", kernel,
                       usage.registers, baseline.largest_block(), baseline.registers);
  }
  if (refusal.limit == codegen::Limit::SharedMemory) {
    return fmt::format("{} would have {} bytes of static shared memory, where rdc's has {}", kernel, usage.shared_bytes,
                       baseline.shared_bytes);
  }
  if (refusal.limit == codegen::Limit::Frame)
    return fmt::format("{} would have {} bytes of stack, where rdc's has {}", kernel, usage.stack.bytes,
                       baseline.stack.bytes);
  const std::string cause = usage.stack.recursions.empty() ? "call of unknown depth or an alloca" : "recursion";
  return kernel + " could overflow a stack that is enough with rdc, through larger frames in or beside a " + cause;
}

void note_relocatable_for_size(const std::string& name, const codegen::PieceReport& report) {
  const codegen::Refusal* refusal = report.find(Obstacle::TooLargeForWholeProgram);
  if (refusal == nullptr || report.assembly() != codegen::Assembly::Relocatable) return;
  say(Severity::Note,
      fmt::format("assembling the kernels of {} that use pointers as relocatable code, which may be slower\n"
                  "{}\n"
                  "fix: set AUTORDC_LTO=on to wait for that",
                  name, describe(*refusal)));
}

// With rdc the link would have made these kernels, and told what they take.
void show_usage_of_whole_programs(const LinkContext& context) {
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    const plan::Mode mode = context.plan.modes[unit];
    const bool has_own_code = mode == plan::Mode::WholeProgram || mode == plan::Mode::Lender;
    if (!has_own_code || !context.units[unit].has_rdc_meaning()) continue;

    const plan::Unit& member = context.units[unit];
    for (const Target& target : member.targets) {
      if (target.is_ptx()) continue;
      for (const cubin::Kernel& kernel : codegen::whole_program_kernels(context, member, target)) {
        print_error_output(fmt::format(
            "{0}Function properties for '{1}' on {2}:\n{0}used {3} registers, {4} stack, {5} bytes smem\n",
            kOwnUsageLead, kernel.name, target.name(), kernel.registers, kernel.stack_bytes, kernel.shared_bytes));
      }
    }
  }
}

void log_choices(const std::string& name, const codegen::PieceReport& report) {
  if (!logging()) return;
  log("piece of {}: assembled {}", name, assembly_name(report.assembly()));
  for (const codegen::GroupReport& group : report.groups) {
    const std::string chosen = tuning::describe(group.choice.candidate());
    for (const codegen::Refusal& refusal : group.choice.refusals)
      log("piece of {}, for {}: {}, as {}", name, group.target, chosen, describe(refusal));
  }
}

void show_messages(const LinkContext& context) {
  std::set<std::string_view> shown;
  for (const BuiltModule& built : context.built) {
    if (!built.code) continue;
    for (const std::string& text : built.code->messages) {
      if (shown.insert(text).second) print_error_output(text);
    }
    if (!built.code->baseline_errors) continue;
    say(Severity::Warning, fmt::format("cannot tell what -rdc=true would make of {}, so its kernels may take more "
                                       "registers or stack than with that\n"
                                       "{}\n"
                                       "fix: AUTORDC_LTO=off links it as -rdc=true does",
                                       built.job.name(), *built.code->baseline_errors));
  }
}

}  // namespace

std::string kernel_name(std::string_view name_in_module) { return demangle(name_before_link(name_in_module)); }

std::string describe(const codegen::Refusal& refusal) {
  switch (refusal.obstacle) {
    case Obstacle::TooLargeForLto:
      return fmt::format("inlining could add more than {} MiB of PTX to a kernel, or {} MiB to its file",
                         plan::kMostKernelBytes >> 20U, plan::kMostLtoBytes >> 20U);
    case Obstacle::TooLargeForWholeProgram:
      return "a copy of its functions for each kernel would take too long to assemble";
    case Obstacle::CallsOut:
      return "it calls relocatable code";
    case Obstacle::BesideDebugCode:
      return "it or a neighbour uses shared memory, in a module with code that was compiled with -G";
    case Obstacle::TiedConstant:
      return "it or a neighbour uses a __constant__ variable that cannot be moved, such as one that holds an address";
    case Obstacle::IndirectCall:
      return "its calls through pointers are faster in relocatable code";
    case Obstacle::ParameterOffset:
      return fmt::format("the optimiser would give {} a wrong address for a __grid_constant__ parameter",
                         kernel_name(refusal.kernel));
    case Obstacle::FoldedAddress:
      return "the optimiser would give it another address for a function than a constant of another file has";
    case Obstacle::CapFailed:
      return "its register cap failed: " + refusal.errors;
    case Obstacle::AvoidsRelocatable:
      return "relocatable code would not keep the alignment of its shared memory, or its registers";
    case Obstacle::Tuned:
      return "it is tuned to " + tuning::describe(refusal.candidate);
    case Obstacle::Limit:
      return describe_limit(refusal);
    case Obstacle::Failed:
      break;
  }
  if (refusal.candidate.has_lto) return "LTO failed: " + refusal.errors;
  return "its whole-program assembly failed: " + refusal.errors;
}

std::optional<std::string> describe_no_lto(const LinkContext& context, const plan::Piece& piece,
                                           const codegen::PieceReport& report) {
  const codegen::Refusal* refusal = report.why_no_lto();
  return refusal != nullptr ? describe(*refusal) : describe_no_lto(context, piece.no_lto);
}

std::optional<std::string> describe_no_lto(const LinkContext& context, const plan::NoLto& why) {
  const auto name = [&] { return context.units[why.unit].name; };
  const auto both = [&] { return name() + " and " + context.units[why.other].name; };

  switch (why.reason) {
    case Why::None:
    case Why::OnlyLends:
      break;
    case Why::ByHand:
      return "it holds code that was made relocatable by hand";
    case Why::CompiledWithout:
      return fmt::format("{} was compiled with {}", name(), describe(context.units[why.unit].options.lto_obstacle));
    case Why::Setting:
      return "AUTORDC_LTO is off";
    case Why::NoLibnvvm:
      return "the toolkit has no libnvvm";
    case Why::Failed:
      return "LTO failed: " + context.overrides.as_compiled.at(why.unit);
    case Why::DefinedTwice:
      return "a symbol is defined twice";
    case Why::SameName:
      return both() + " each define a symbol of one name";
    case Why::FloatingPoint:
      return both() + " have different floating-point options";
    case Why::PtxasOptions:
      return both() + " have different register caps or ptxas options";
    case Why::OwnNames:
      return fmt::format("{} keeps its own copies of definitions that another file has too", name());
    case Why::StateInPtx:
      return fmt::format("inline PTX in {} declares a variable, which a copy of its function would not share", name());
    case Why::Numbers:
      return fmt::format("its pointers may cross to a shared library, and mean code of {}, which it cannot copy",
                         name());
    case Why::CalledBack:
      return fmt::format("code without LTO also uses the functions that it has from {}", name());
  }
  return std::nullopt;
}

bool is_worth_telling_of(const LinkContext& context, const plan::DeviceModule& module, const plan::Piece& piece) {
  const auto has_record = [&context](size_t unit) { return context.units[unit].record.has_value(); };
  if (piece.owners.empty() || context.units[piece.files[0]].build == plan::Build::DeviceRuntime) return false;
  if (has_record(piece.files[0]) || piece.contents.has_kernels()) return true;
  return std::ranges::none_of(context.plan.islands[module.island].members, has_record);
}

std::string_view assembly_name(codegen::Assembly assembly) {
  constexpr std::array kNames{"whole-program", "extensible", "relocatable"};
  return kNames.at(static_cast<size_t>(assembly));
}

void report_pieces(const LinkContext& context) {
  show_messages(context);
  if (context.request.shows_resource_usage) show_usage_of_whole_programs(context);

  std::map<std::string, Loss> losses;
  for (const BuiltModule& built : context.built) {
    if (!built.code) continue;
    for (size_t index = 0; index < built.job.module.pieces.size(); ++index) {
      const plan::Piece& piece = built.job.module.pieces[index];
      const codegen::PieceReport& report = built.code->pieces[index];
      const std::string& name = built.job.first_file_of(piece).name;
      const LossKind kind = kind_of_loss(piece, report);
      if (kind != LossKind::Failure && !is_worth_telling_of(context, built.job.module, piece)) continue;
      log_choices(name, report);

      const std::optional<std::string> obstacle = describe_no_lto(context, piece, report);
      if (!built.code->was_cached && kind != LossKind::Size) note_relocatable_for_size(name, report);
      if (!obstacle) continue;
      Loss& loss = losses[*obstacle];
      loss.kind = kind;
      loss.files.push_back(name);
      loss.is_news |= !built.code->was_cached;
    }
  }

  for (const auto& [obstacle, loss] : losses) tell(obstacle, loss, context.settings().lto);
}

}  // namespace autordc
