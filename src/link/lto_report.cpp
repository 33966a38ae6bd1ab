#include "autordc/link/lto_report.hpp"

#include <array>

#include "autordc/advice/note.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"

namespace autordc {
namespace {

using Why = plan::NoLto::Reason;

struct Loss {
  Why reason = Why::None;
  Strings files;
  bool is_news = false;  // The cache did not have its code.
};

void tell(const std::string& obstacle, Loss loss, LtoSetting setting) {
  sort_unique(loss.files);
  const std::string text =
      cat("linking ", advice::some_of(loss.files, 6), " without LTO, which may make it slower\n", obstacle);

  if (loss.reason == Why::Failed) {
    say(Severity::Warning, cat(text, "\nfix: report it as autordc's bug; AUTORDC_LTO=off links without trying"));
  } else if (loss.reason == Why::TooLarge && loss.is_news) {
    say(Severity::Note,
        cat(text, "\nfix: set AUTORDC_LTO=on to wait for LTO, or AUTORDC_LTO=off to hear no more of it"));
  } else if (setting == LtoSetting::On && loss.is_news) {
    say(Severity::Warning, text);
  } else {
    log(text);
  }
}

}  // namespace

std::optional<std::string> describe_no_lto(const LinkContext& context, const plan::NoLto& why) {
  const auto name = [&context](size_t unit) { return context.members.at(unit).name; };
  const auto both = [&] { return cat(name(why.unit), " and ", name(why.other)); };

  switch (why.reason) {
    case Why::None:
    case Why::OnlyLends:
      break;
    case Why::ByHand:
      return "it holds code that was made relocatable by hand";
    case Why::CompiledWithout:
      return cat(name(why.unit), " was compiled with ", describe(context.members.at(why.unit).options.lto_obstacle));
    case Why::Setting:
      return "AUTORDC_LTO is off";
    case Why::NoLibnvvm:
      return "the toolkit has no libnvvm";
    case Why::Failed:
      return "LTO failed: " + context.units[why.unit].failure.value();
    case Why::TooLarge:
      return cat("its ", why.code_bytes >> 20U, " MiB of PTX are past the limit of ", plan::kMostLtoBytes >> 20U,
                 " MiB");
    case Why::DefinedTwice:
      return "a symbol is defined twice";
    case Why::SameName:
      return both() + " each define a symbol of one name";
    case Why::FloatingPoint:
      return both() + " have different floating-point options";
    case Why::PtxasOptions:
      return both() + " have different register caps or ptxas options";
    case Why::OwnNames:
      return cat(name(why.unit), " keeps its own copies of definitions that another file has too");
    case Why::CalledBack:
      return cat("code without LTO also uses the functions that it has from ", name(why.unit));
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
  std::map<std::string, Loss> losses;
  for (const BuiltModule& built : context.built) {
    for (size_t index = 0; built.code && index < built.job.module.pieces.size(); ++index) {
      const plan::Piece& piece = built.job.module.pieces[index];
      const std::string& name = built.job.lead_of(piece).name;
      if (piece.no_lto.reason != Why::Failed && !is_worth_telling_of(context, built.job.module, piece)) continue;
      if (!piece.no_lto) {
        log("piece of ", name, ": LTO, assembled ", assembly_name(built.code->pieces[index].assembly));
        continue;
      }

      Loss& loss = losses[describe_no_lto(context, piece.no_lto).value_or("")];
      loss.reason = piece.no_lto.reason;
      loss.files.push_back(name);
      loss.is_news |= !built.code->was_cached;
    }
  }

  for (const auto& [obstacle, loss] : losses) tell(obstacle, loss, context.settings().lto);
}

}  // namespace autordc
