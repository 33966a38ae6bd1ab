#include "autordc/link/device_link.hpp"

#include <set>

#include "autordc/link/device_tools.hpp"
#include "autordc/plan/assembly.hpp"
#include "autordc/support/cache.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/toolkit/toolkit.hpp"

namespace autordc {
namespace {

using Members = std::vector<const Member*>;

// A member that was not built for a target is left out of it. If it is needed there, the link fails.
Members members_for(const IslandJob& job, const Target& target, bool ours) {
  Members members;
  for (const Member& member : job.members) {
    if (member.is_ours() == ours && member.source_for(target)) members.push_back(&member);
  }
  return members;
}

bool has_foreign_members(const IslandJob& job) { return !std::ranges::all_of(job.members, &Member::is_ours); }

// PTX is assembled, and the result thrown away, only where no machine code shows that it links.
bool needs_trial(const IslandJob& job, const Target& target) {
  const auto proves_it = [&target](const Target& other) {
    return !other.is_ptx() && other.virtual_architecture == target.virtual_architecture;
  };
  const auto can_join = [&target](const Member& member) {
    return member.source_for({target.architecture(), target.architecture()}).has_value();
  };
  return std::ranges::none_of(job.targets, proves_it) &&
         (!has_foreign_members(job) || std::ranges::all_of(job.members, can_join));
}

Strings with_compile_only(Strings options) {
  options.emplace_back("--compile-only");
  return options;
}

// Calls `make` for each target that needs machine code, and returns the images of those that keep it.
std::vector<PackedImage> machine_code(const IslandJob& job, const std::function<std::string(const Target&)>& make) {
  std::vector<PackedImage> images(job.targets.size());
  for_each_in_parallel(images.size(), [&](size_t index) {
    const Target& target = job.targets[index];
    images[index] = {target, !target.is_ptx() || needs_trial(job, target) ? make(target) : ""};
  });
  std::erase_if(images, [](const PackedImage& image) { return image.target.is_ptx(); });
  return images;
}

class OptimisedLink {
 public:
  OptimisedLink(const IslandJob& job, DeviceTools& tools)
      : job_(job), tools_(tools), is_relocatable_(has_foreign_members(job)) {}

  IslandCode run() {
    optimise();
    std::vector<PackedImage> images = machine_code(job_, [this](const Target& target) { return assemble(target); });
    std::vector<PackedImage> ptx;
    for (const Target& target : job_.targets) {
      if (target.is_ptx()) ptx.push_back({target, ptx_files_.at(source_of(target))});
    }
    log("island of ", job_.members[0].name, ": LTO, assembled ", is_relocatable_ ? "relocatable" : "whole-program");
    const Strings& options = job_.options.ptxas;
    if (!is_relocatable_) {
      append(images, ptx);
      return {tools_.pack(images, Packing::WholeProgram, options), false, {}};
    }
    return {tools_.pack(images, Packing::Linked, options), true,
            ptx.empty() ? Strings() : Strings{tools_.pack(ptx, Packing::Relocatable, options)}};
  }

 private:
  using Source = std::pair<std::string, Members>;

  // The newest architecture that any member brings. Targets with the same source share one optimisation.
  [[nodiscard]] Source source_of(const Target& target) const {
    Source source{"", members_for(job_, target, true)};
    for (const Member* member : source.second) {
      const std::string own = *member->source_for(target);
      if (std::pair(leading_number(own), own) > std::pair(leading_number(source.first), source.first))
        source.first = own;
    }
    return source;
  }

  void optimise() {
    for (const Target& target : job_.targets) ptx_files_[source_of(target)];
    for_each_in_parallel(ptx_files_.size(), [this](size_t index) {
      auto& [source, file] = *std::next(ptx_files_.begin(), static_cast<ptrdiff_t>(index));
      file = tools_.optimise(source.second, source.first);
    });
    for (const auto& [source, file] : ptx_files_) {
      const std::string text = tools_.read(file);
      const std::vector<ptx::Symbol> symbols = ptx::parse(text);
      check_variables(source.second, symbols);
      // Whole-program ptxas would give an undefined variable a private copy, where nvlink refuses it.
      const auto is_undefined_variable = [](const ptx::Symbol& symbol) {
        return symbol.linkage == ptx::Linkage::Extern &&
               (symbol.kind == ptx::Kind::Global || symbol.kind == ptx::Kind::Constant);
      };
      is_relocatable_ = is_relocatable_ || std::ranges::any_of(symbols, is_undefined_variable) ||
                        plan::prefers_relocatable_assembly(symbols);
    }
  }

  // A variable that host code can set must not have been taken for a constant.
  static void check_variables(const Members& members, const std::vector<ptx::Symbol>& symbols) {
    std::set<std::string_view> kept;
    for (const ptx::Symbol& symbol : symbols) kept.insert(symbol.name);
    for (const Member* member : members) {
      for (const DeviceSymbol& symbol : member->code->symbols) {
        const bool is_needed = symbol.kind == SymbolKind::Variable && symbol.registered && !member->only_lends();
        if (is_needed && !kept.contains(symbol.name)) throw DeviceLinkError("LTO dropped ", symbol.name);
      }
    }
  }

  std::string assemble(const Target& target) {
    const std::string& ptx = ptx_files_.at(source_of(target));
    if (!is_relocatable_) return tools_.assemble(ptx, target.architecture(), job_.options.ptxas, "");
    Strings files{tools_.assemble(ptx, target.architecture(), with_compile_only(job_.options.ptxas), "")};
    for (const Member* member : members_for(job_, target, false)) append(files, tools_.fatbin_files(*member));
    return tools_.link(files, target.architecture(), false);
  }

  const IslandJob& job_;
  DeviceTools& tools_;
  bool is_relocatable_;
  std::map<Source, std::string> ptx_files_;
};

std::string link_plainly_for(const IslandJob& job, DeviceTools& tools, const Target& target) {
  std::vector<Strings> files(job.members.size());
  for_each_in_parallel(files.size(), [&](size_t index) {
    const Member& member = job.members[index];
    if (const std::optional<std::string> ptx = tools.extract_ptx(member, target)) {
      files[index] = {
          tools.assemble(*ptx, target.architecture(), with_compile_only(member.options->ptxas), member.name)};
    } else if (member.source_for(target)) {
      files[index] = tools.fatbin_files(member);
    }
  });
  Strings all;
  for (const Strings& some : files) append(all, some);
  return tools.link(all, target.architecture(), true);
}

IslandCode link_plainly(const IslandJob& job, DeviceTools& tools) {
  const std::vector<PackedImage> images =
      machine_code(job, [&](const Target& target) { return link_plainly_for(job, tools, target); });
  IslandCode code{tools.pack(images, Packing::Linked, {}), true, {}};
  // Packed anew, our members have no IR, and have their variables and their own ptxas options.
  for (const Member& member : job.members) {
    std::map<std::string, PackedImage> by_source;
    for (const Target& target : job.targets) {
      const std::optional<std::string> ptx = target.is_ptx() ? tools.extract_ptx(member, target) : std::nullopt;
      if (ptx) by_source[*member.source_for(target)] = {{*member.source_for(target), ""}, *ptx};
    }
    std::vector<PackedImage> ptx;
    for (const auto& [source, image] : by_source) ptx.push_back(image);
    if (!ptx.empty()) code.own_parts.push_back(tools.pack(ptx, Packing::Relocatable, member.options->ptxas));
  }
  return code;
}

std::string cache_key(const IslandJob& job) {
  Hasher key;
  key.add("island")
      .add(toolkit().identity)
      .add(serialize(job.targets))
      .add(job.options.lto_obstacle.empty() ? "lto" : "plain");
  key.add(job.homeless_variables).add(serialize(job.only_kernels));
  for (const Member& member : job.members) {
    key.add(serialize(member.mode))
        .add(serialize(member.targets))
        .add(member.is_ours() ? serialize(*member.options) : "");
    key.add(serialize(*member.code));
    for (const std::string_view bytes : member.fatbins) key.add(bytes);
  }
  return key.digest();
}

void tell_why_plain(const IslandJob& job, std::string_view reason) {
  const std::string text =
      cat("linking the island of ", job.members[0].name, " without LTO, which may make it slower\n", reason);
  if (job.is_too_large) {
    say(Severity::Note,
        cat(text, "\nfix: set AUTORDC_LTO=on to wait for LTO, or AUTORDC_LTO=off to hear no more of it"));
  } else if (settings().lto == LtoSetting::On) {
    say(Severity::Warning, text);
  } else {
    log(text);
  }
}

}  // namespace

// A result that stands in for a failed LTO is not cached, as the failure may have been a passing one.
IslandCode link_device_code(const IslandJob& job) {
  const std::string key = cache_key(job);
  if (std::optional<IslandCode> known = cache().recall<IslandCode>(key)) return std::move(*known);
  const auto link_with = [&job](const auto& method) {
    DeviceTools tools(job);
    IslandCode code = method(tools);
    print_error_output(tools.messages());
    return code;
  };
  std::optional<IslandCode> code;
  std::string obstacle = job.options.lto_obstacle;
  try {
    if (obstacle.empty()) code = link_with([&job](DeviceTools& tools) { return OptimisedLink(job, tools).run(); });
  } catch (const Error& error) {
    obstacle = cat("LTO failed: ", trim(error.what()));
  }
  if (!code) {
    code = link_with([&job](DeviceTools& tools) { return link_plainly(job, tools); });
    tell_why_plain(job, obstacle);
  }
  if (obstacle == job.options.lto_obstacle) cache().store(key, serialize(*code));
  return std::move(*code);
}

std::vector<std::string_view> parts_for_driver(const IslandJob& job, const IslandCode& code) {
  if (!code.is_linked || std::ranges::none_of(job.targets, &Target::is_ptx)) return {};
  std::vector<std::string_view> parts(code.own_parts.begin(), code.own_parts.end());
  for (const Member& member : job.members) {
    if (!member.is_ours()) append(parts, member.fatbins);
  }
  return parts;
}

}  // namespace autordc
