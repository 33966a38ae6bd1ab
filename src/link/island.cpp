#include "autordc/link/island.hpp"

#include <fnmatch.h>

#include <functional>
#include <set>

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/toolkit/toolkit.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

// "90a" is for that architecture alone, and "100f" for its family.
bool can_be_assembled_for(const std::string& source, const std::string& target) {
  const size_t from = leading_number(source);
  const size_t to = leading_number(target);
  if (source.ends_with('a')) return from == to;
  return from <= to && (!source.ends_with('f') || from / 10 == to / 10);
}

std::vector<Target> foreign_targets(const std::vector<std::string_view>& fatbins) {
  std::vector<Target> targets;
  for (const std::string_view bytes : fatbins) {
    for (const fatbin::Image& image : fatbin::images(bytes)) {
      targets.push_back({image.architecture, image.kind == fatbin::Kind::Ptx ? "" : image.architecture});
    }
  }
  sort_unique(targets);
  return targets;
}

Member describe_member(const Analysis& analysis, size_t index) {
  const DeviceUnit& unit = analysis.units()[index];
  Member member{
      index,       analysis.unit_name(index), unit.build, analysis.plan().modes[index], unit.code(), nullptr, {},
      unit.fatbins};
  if (!unit.record) {
    member.targets = foreign_targets(unit.fatbins);
    return member;
  }
  if (!is_safe(unit.record->options)) {
    throw Error("the record of ", member.name, " holds options that are not safe to repeat\nfix: compile it again");
  }
  member.options = &unit.record->options;
  member.targets = unit.record->targets;
  if (unit.twin() != nullptr) member.fatbins = {unit.twin()->fatbin};
  return member;
}

bool loses_all_machine_code(const Member& member, std::vector<Target> targets) {
  std::erase_if(targets, std::mem_fn(&Target::is_ptx));
  const auto serves = [&member](const Target& target) { return member.source_for(target).has_value(); };
  const bool has_kernels = std::ranges::count(member.code->symbols, SymbolKind::Kernel, &DeviceSymbol::kind) > 0;
  return has_kernels && !targets.empty() && std::ranges::none_of(targets, serves);
}

// No kernel of ours may lose a target. Other people's libraries have many, and get those that everyone can serve,
// or all their own if their kernels would be left with none.
std::vector<Target> wanted_targets(const std::vector<Member>& members) {
  std::vector<Target> ours;
  std::vector<Target> theirs;
  for (const Member& member : members) {
    if (!member.only_lends() && member.build != plan::Build::DeviceRuntime)
      append(member.is_ours() ? ours : theirs, member.targets);
  }
  std::vector<Target> targets = ours.empty() ? theirs : ours;
  const auto is_served = [&members](const Target& target) {
    return std::ranges::all_of(members,
                               [&target](const Member& member) { return member.source_for(target).has_value(); });
  };
  if (ours.empty() && std::ranges::any_of(targets, is_served)) std::erase_if(targets, std::not_fn(is_served));
  for (const Member& member : members) {
    if (member.build == plan::Build::ByHand && loses_all_machine_code(member, targets)) append(targets, member.targets);
  }
  std::ranges::sort(targets, {}, &Target::name);
  const auto repeated = std::ranges::unique(targets, {}, &Target::name);
  targets.erase(repeated.begin(), repeated.end());
  return targets;
}

bool only_affects_messages(const std::string& option) {
  return is_one_of(option, {"-v", "--verbose", "-w", "--disable-warnings", "--generate-line-info"}) ||
         starts_with_any(option, {"-warn", "--warn"});
}

Strings code_shaping(Strings options) {
  std::erase_if(options, only_affects_messages);
  return options;
}

// LTO would drop or copy what only someone else's object refers to.
bool foreign_code_needs_ours(const std::vector<Member>& members) {
  std::set<std::string_view> needed;
  for (const Member& member : members) {
    for (const DeviceSymbol& symbol : member.code->symbols) {
      if (!member.is_ours() && (symbol.linkage == Linkage::Imported || symbol.shared_state)) needed.insert(symbol.name);
    }
  }
  return std::ranges::any_of(members, [&needed](const Member& member) {
    return member.is_ours() && std::ranges::any_of(member.code->symbols, [&needed](const DeviceSymbol& symbol) {
             return symbol.is_provided() && needed.contains(symbol.name);
           });
  });
}

// LTO applies one set of options to all the code. A lender's ptxas options are for its own kernels, which stay out.
std::string options_obstacle(const std::vector<Member>& members, const Member& lead) {
  for (const Member& member : members) {
    if (!member.is_ours()) continue;
    if (!member.options->lto_obstacle.empty())
      return cat(member.name, " was compiled with ", member.options->lto_obstacle);
    if (member.options->nvvm != lead.options->nvvm)
      return cat(lead.name, " and ", member.name, " have different floating-point options");
    const auto without_cap = [&member](Strings options) {
      std::erase_if(options, [&member](const std::string& option) {
        return member.only_lends() && contains(option, "maxrregcount=");
      });
      return code_shaping(std::move(options));
    };
    if (without_cap(member.options->ptxas) != without_cap(lead.options->ptxas)) {
      return cat(lead.name, " and ", member.name, " have different register caps or ptxas options");
    }
  }
  return {};
}

void decide_lto(IslandJob& job, const plan::Island& island) {
  std::string& obstacle = job.options.lto_obstacle;
  const auto lead =
      std::ranges::find_if(job.members, [](const Member& member) { return member.is_ours() && !member.only_lends(); });
  if (lead == job.members.end() || foreign_code_needs_ours(job.members)) {
    obstacle = "it holds code that was made relocatable by hand";
    return;
  }
  job.options = *lead->options;
  if (settings().lto == LtoSetting::Off) {
    obstacle = "AUTORDC_LTO is off";
  } else if (obstacle = options_obstacle(job.members, *lead); !obstacle.empty()) {
    return;
  } else if (toolkit().libnvvm.empty()) {
    obstacle = "the toolkit has no libnvvm";
  } else if (!job.options.nvvm.empty() && !toolkit().lto_takes_options) {
    obstacle = "this toolkit's LTO cannot be given floating-point options";
  } else if (settings().lto == LtoSetting::Auto && island.code_bytes > kMostLtoBytes) {
    job.is_too_large = true;
    obstacle =
        cat("its ", island.code_bytes >> 20U, " MiB of PTX are past the limit of ", kMostLtoBytes >> 20U, " MiB");
  }
}

}  // namespace

std::optional<std::string> Member::source_for(const Target& target) const {
  const bool has_all_ptx = is_ours() && options->lto_obstacle.empty();
  const auto fit = [&target](const std::string& source) {
    return std::tuple(source == target.architecture(), leading_number(source), source);
  };
  std::optional<std::string> best;
  for (const Target& own : targets) {
    const std::string& source = has_all_ptx ? own.virtual_architecture : own.architecture();
    bool serves = can_be_assembled_for(source, target.architecture());
    if (!has_all_ptx && !own.is_ptx()) {
      // Machine code serves its own major version. What the driver links is not ours to judge for someone else's.
      serves = target.is_ptx() ? !is_ours()
                               : serves && leading_number(source) / 10 == leading_number(target.architecture()) / 10;
    }
    if (target.is_ptx() && is_ours() && !is_digit(source.back()) && source != target.architecture()) serves = false;
    if (serves && (!best || fit(source) > fit(*best))) best = source;
  }
  return best;
}

IslandJob describe_island(const Analysis& analysis, const plan::Island& island) {
  IslandJob job;
  for (const size_t unit : island.members) job.members.push_back(describe_member(analysis, unit));
  // Of several weak definitions the first prevails, and a lender's may use variables that nobody sets.
  std::ranges::stable_partition(job.members, std::not_fn(&Member::only_lends));
  job.targets = wanted_targets(job.members);
  for (const plan::Need& need : analysis.plan().homeless_variables) {
    if (std::ranges::binary_search(island.members, need.unit)) job.homeless_variables.emplace_back(need.symbol);
  }
  sort_unique(job.homeless_variables);
  decide_lto(job, island);
  return job;
}

// Relocatable objects list patterns for the kernels that their host code names.
Strings launched_kernels(const Analysis& analysis, const IslandJob& job) {
  LinkInputs& inputs = analysis.inputs();
  Strings patterns;
  std::set<std::string_view> referred;
  for (size_t object = 0; object < inputs.objects().size(); ++object) {
    if (!analysis.selection().is_linked(object)) continue;
    for (const HostSymbol& symbol : inputs.symbols(object)) {
      if (!symbol.defined) referred.insert(symbol.name);
    }
    if (!inputs.objects()[object].has_device_code) continue;
    for (const char* section : {".nvHRKE", ".nvHRKI"})
      append(patterns, split(elf::File(inputs.objects()[object].bytes).contents(section), '\0'));
  }
  Strings kernels;
  for (const Member& member : job.members) {
    for (const DeviceSymbol& symbol : member.code->symbols) {
      if (symbol.kind != SymbolKind::Kernel || member.only_lends() || member.build == plan::Build::DeviceRuntime)
        continue;
      const auto matches = [&symbol](const std::string& pattern) {
        return fnmatch(cat('*', pattern, '*').c_str(), symbol.name.c_str(), 0) == 0;
      };
      if (member.mode == plan::Mode::Promoted || referred.contains(symbol.name) ||
          std::ranges::any_of(patterns, matches)) {
        kernels.push_back(symbol.name);
      }
    }
  }
  // Like nvlink, forgive nothing in a program that launches nothing.
  const bool launches = !patterns.empty() || referred.contains("__cudaPushCallConfiguration");
  if (kernels.empty() && launches) kernels.emplace_back("__autordc_no_kernel");
  return kernels;
}

}  // namespace autordc
