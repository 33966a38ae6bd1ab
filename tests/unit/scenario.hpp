// Describes the files of a link to the planner, and supplies twins when it asks, as the link does.
#pragma once

#include "autordc/plan/plan.hpp"

namespace autordc::test {

// What a file's record and the host link say of it.
struct Facts {
  plan::Build build = plan::Build::WholeProgram;
  bool linked = true;
  bool has_rdc_meaning = false;
  bool calls_runtime_stubs = false;
  bool is_left_apart = false;
  std::optional<size_t> in_users_dlink{};
};

struct SourceFile {
  Summary code;  // As relocatable mode compiles it.
  Facts facts{};
  bool can_have_twin = true;
};

inline DeviceSymbol function(const std::string& name, std::vector<uint32_t> uses = {},
                             Linkage linkage = Linkage::Strong) {
  return {.name = name, .linkage = linkage, .bytes = 1, .uses = std::move(uses)};
}

inline DeviceSymbol kernel(const std::string& name, std::vector<uint32_t> uses = {}) {
  return {.name = name,
          .kind = SymbolKind::Kernel,
          .linkage = Linkage::Strong,
          .registered = true,
          .bytes = 1,
          .uses = std::move(uses)};
}

inline DeviceSymbol variable(const std::string& name, Linkage linkage = Linkage::Strong) {
  return {name, SymbolKind::Variable, linkage, linkage != Linkage::Imported,
          linkage == Linkage::Weak ? CopyUse::Unknown : CopyUse::None};
}

inline DeviceSymbol imported(const std::string& name) { return {.name = name, .linkage = Linkage::Imported}; }

inline SourceFile file(std::vector<DeviceSymbol> symbols, Facts facts = {}) {
  return {{"", std::move(symbols), {}}, facts};
}

inline SourceFile importer(const std::string& name, const std::string& needed) {
  return file({kernel(name, {1}), imported(needed)}, {.build = plan::Build::Relocatable});
}

class Scenario {
 public:
  Scenario(std::initializer_list<SourceFile> files) : Scenario(std::vector(files)) {}
  explicit Scenario(const std::vector<SourceFile>& files) {
    for (const SourceFile& source : files) {
      if (source.facts.is_left_apart) overrides.left_apart[units.size()] = "it was";
      units.push_back(unit_of(source));
    }
    while (!(plan = plan::make_plan(units, overrides)).wanted_twins.empty()) {
      ++rounds;
      append(twins_made, plan.wanted_twins);
      for (const size_t unit : plan.wanted_twins) {
        if (files[unit].can_have_twin) {
          units[unit].recalled_twin = Twin{files[unit].code, {}, {}};
        } else {
          units[unit].twin_error = overrides.left_apart[unit] = "its source is gone";
        }
      }
    }
  }
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;

  // A letter for each file: Unlinked, Whole-program, Lender, Promoted or Relocatable.
  [[nodiscard]] std::string modes() const {
    std::string letters;
    for (const plan::Mode mode : plan.modes) letters += "UWLPR"[static_cast<size_t>(mode)];
    return letters;
  }

  // Such as "0+2 1".
  [[nodiscard]] std::string islands() const {
    Strings lists;
    for (const plan::Island& island : plan.islands) {
      Strings members;
      for (const size_t unit : island.members) members.push_back(std::to_string(unit));
      lists.push_back(join(members, "+"));
    }
    return join(lists, " ");
  }

  plan::Units units;
  plan::Overrides overrides;
  plan::Plan plan;
  size_t rounds = 0;  // Of making twins.
  std::vector<size_t> twins_made;

 private:
  // Whole-program mode shows no uses, and of the imports only the variables that a kernel has.
  static Summary whole_program(const Summary& code) {
    Summary summary{code.id, {}, code.pointers};
    for (uint32_t index = 0; index < code.symbols.size(); ++index) {
      const auto is_its_kernel = [index](const DeviceSymbol& user) { return user.registered && has(user.uses, index); };
      if (code.symbols[index].linkage == Linkage::Imported && std::ranges::none_of(code.symbols, is_its_kernel))
        continue;
      summary.symbols.push_back(code.symbols[index]);
      summary.symbols.back().uses.clear();
    }
    return summary;
  }

  static plan::Unit unit_of(const SourceFile& source) {
    const Facts& facts = source.facts;
    plan::Unit unit{.build = facts.build,
                    .is_linked = facts.linked,
                    .users_dlink = facts.in_users_dlink,
                    .targets = {Target::machine_code({"90"})}};
    if (facts.build >= plan::Build::ByHand) {
      unit.foreign = source.code;
      return unit;
    }
    Record& record = unit.record.emplace();
    record.has_rdc_meaning = facts.has_rdc_meaning;
    record.calls_runtime_stubs = facts.calls_runtime_stubs;
    record.summary = facts.build == plan::Build::WholeProgram ? whole_program(source.code) : source.code;
    return unit;
  }
};

}  // namespace autordc::test
