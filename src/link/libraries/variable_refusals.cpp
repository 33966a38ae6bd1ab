// What a link cannot have of a shared library's variables, and of its weak defaults.
#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/libraries/refusals.hpp"

namespace autordc {
namespace {

using plan::Place;

bool is_imported_in(const Lending& lending, std::string_view name) {
  for (const LentFile& file : lending.files) {
    for (const DeviceSymbol& symbol : file.record.twin->summary.symbols) {
      if (!symbol.is_defined() && symbol.name == name) return true;
    }
  }
  return false;
}

class VariableChecker {
 public:
  explicit VariableChecker(const LinkContext& context) : context_(context), units_(context.units) {}

  std::vector<Refusal> run() {
    for (const Place place : exported_variables(context_))
      exported_[name_before_link(symbol_at(place).name)].push_back(place);

    check_copies_of_libraries();
    check_weak_defaults();
    for (const Place place : find_borrowed(context_).symbols) {
      if (units_[place.unit].is_library_variable(place.symbol)) check_variable(place);
    }
    for (const plan::DeviceModule& module : context_.modules) {
      if (!module.borrowed.empty()) check_module(module);
    }
    return std::move(refusals_);
  }

 private:
  [[nodiscard]] const DeviceSymbol& symbol_at(Place place) const { return context_.symbol_at(place); }
  [[nodiscard]] const std::string& library_of(size_t unit) const { return units_[unit].origin->library; }
  [[nodiscard]] std::string name_at(Place place) const { return name_as_written(symbol_at(place).name); }

  void refuse(Refusal::Kind kind, std::vector<size_t> units, std::string_view symbol, std::string text) {
    refusals_.push_back({kind, std::move(units), symbol, std::move(text)});
  }

  void check_variable(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    if (lent_symbol(context_, place) == nullptr) {
      return refuse(Refusal::Kind::PrivateCopy, {place.unit}, symbol.name,
                    fmt::format("this link needs {} of {}, which does not lend it\nfix: link {} with AUTORDC_SHARED=on",
                                name_at(place), units_[place.unit].name, library_of(place.unit)));
    }
    check_stamp(place);
    if (symbol.is_provided()) check_second_library(place);
    if (symbol.is_from_header && symbol.linkage == Linkage::Private && units_[place.unit].origin->may_need_rdc_macro)
      check_private_copies(place);
  }

  // A stamp has only the last part of its library's path, and the loader would give both variables the first one's.
  void check_stamp(Place place) {
    const Place first = stamps_.try_emplace(lent_symbol(context_, place)->stamp, place).first->second;
    const size_t one = units_[first.unit].object;
    const size_t other = units_[place.unit].object;
    if (one == other) return;
    refuse(Refusal::Kind::Conflict, {first.unit, place.unit}, symbol_at(place).name,
           fmt::format("{} and {} have one name, and each has its own {}\n"
                       "fix: give each library a name or a SONAME of its own",
                       context_.inputs.name(one), context_.inputs.name(other), name_at(place)));
  }

  // A copy that nothing changes is as good as another.
  void check_second_library(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    const auto makes_it_one = [&symbol](const plan::Island& island) {
      return std::ranges::binary_search(island.copies_made_one, symbol.name);
    };
    const bool is_copy = symbol.linkage == Linkage::Weak || symbol.is_from_header;
    if (is_copy && std::ranges::none_of(context_.plan.islands, makes_it_one)) return;

    for (const Place other : exported_[name_before_link(symbol.name)]) {
      if (library_of(other.unit) == library_of(place.unit) || symbol_at(other).header != symbol.header) continue;
      return refuse_two_variables(place.unit, other.unit, symbol.name);
    }
  }

  // A copy that is only set has no purpose but to be another's. Whichever library linked the other would have joined
  // them.
  void check_copies_of_libraries() {
    std::map<std::string_view, std::map<size_t, const DeviceSymbol*>> copies;  // By name and unit.
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      if (!units_[unit].origin) continue;
      for (const DeviceSymbol& copy : units_[unit].own().symbols) copies[copy.name][unit] = &copy;
    }

    const auto is_set = [](const auto& entry) { return entry.second->copy_use == CopyUse::Sets; };
    for (const auto& [name, by_unit] : copies) {
      const auto setter = std::ranges::find_if(by_unit, is_set);
      if (setter == by_unit.end()) continue;
      for (const auto& [unit, copy] : by_unit) {
        if (copy->copy_use != CopyUse::Reads || copy->header != setter->second->header) continue;
        if (library_of(unit) != library_of(setter->first)) refuse_two_variables(setter->first, unit, name);
      }
    }
  }

  void refuse_two_variables(size_t one, size_t other, std::string_view name) {
    const auto [first, second] = std::minmax(library_of(one), library_of(other));
    refuse(Refusal::Kind::Conflict, {one, other}, name,
           fmt::format("{} and {} each have their own {}, and this link needs one\n"
                       "fix: define it in one shared library, and link the other against that; or rename one of them",
                       first, second, name_as_written(name)));
  }

  // The library's own link has settled what its code calls.
  void check_weak_defaults() {
    std::unordered_map<std::string_view, size_t> overrides;
    for (size_t index = 0; index < units_.size(); ++index) {
      if (!units_[index].is_linked || units_[index].origin) continue;
      for (const DeviceSymbol& symbol : units_[index].own().symbols) {
        if (symbol.linkage == Linkage::Strong && symbol.weak_default == WeakDefault::No)
          overrides.emplace(symbol.name, index);
      }
    }

    for (const Library& library : context_.libraries) {
      for (const LentSymbol& lent : library.lending.symbols) {
        const DeviceSymbol& symbol = stored_symbol(library.lending, lent);
        if (!lent.is_exported || symbol.weak_default == WeakDefault::No || !overrides.contains(symbol.name)) continue;
        if (symbol.weak_default == WeakDefault::Unused && !is_imported_in(library.lending, symbol.name)) continue;
        refuse(Refusal::Kind::Conflict, {overrides.at(symbol.name)}, symbol.name,
               fmt::format("{} overrides the weak {}, but {} would keep its default\n"
                           "fix: link that library statically, or rename one",
                           units_[overrides.at(symbol.name)].name, name_in_source(symbol.name),
                           context_.inputs.name(library.object)));
      }
    }
  }

  // A static link would compile both files again with __CUDACC_RDC__, and the library's cannot be.
  void check_private_copies(Place place) {
    const std::string name = name_at(place);
    for (size_t index = 0; index < units_.size(); ++index) {
      const plan::Unit& unit = units_[index];
      if (!unit.is_linked || unit.origin) continue;
      const auto is_own_copy = [&name](const DeviceSymbol& own) {
        return own.kind == SymbolKind::Variable && !own.is_unused() && name_in_source(own.name) == name;
      };
      if (std::ranges::none_of(unit.own().symbols, is_own_copy)) continue;
      return refuse(Refusal::Kind::PrivateCopy, {index, place.unit}, symbol_at(place).name,
                    fmt::format("{} and {} each have a copy of {}, for want of __CUDACC_RDC__\n"
                                "fix: put its definition into the library, or compile the library's files with -dc",
                                unit.name, units_[place.unit].name, name));
    }
  }

  void check_module(const plan::DeviceModule& module) {
    const std::vector<Target> targets = codegen::module_targets(module, units_, context_.request.targets);
    for (const plan::Piece& piece : module.pieces) {
      for (const plan::SharedSymbol& symbol : piece.contents.symbols) {
        if (symbol.slot) check_use(piece, targets, symbol.name, module.borrowed[*symbol.slot].place);
      }
    }

    std::map<std::string_view, Place> borrowed;
    for (const plan::BorrowedVariable& variable : module.borrowed)
      borrowed[symbol_at(variable.place).name] = variable.place;
    for (const size_t owner : module.owners) check_initialisers(owner, borrowed);
  }

  void check_use(const plan::Piece& piece, const std::vector<Target>& targets, std::string_view name, Place variable) {
    const size_t index = piece.files[0];
    const plan::Unit& user = units_[index];
    const auto is_lacked = [&](const Target& target) {
      return codegen::architecture_for(user, target) && !codegen::architecture_for(units_[variable.unit], target);
    };

    if (const auto target = std::ranges::find_if(targets, is_lacked); target != targets.end()) {
      refuse(Refusal::Kind::NoTwin, {index, variable.unit}, name,
             fmt::format("{} needs {} on {}, for which {} has no code\nfix: compile both for the same architectures",
                         user.name, name_at(variable), target->architecture().real_name(), units_[variable.unit].name));
    } else if (const std::optional<Target> bare = target_without_ptx(context_, piece, targets)) {
      refuse(Refusal::Kind::NoTwin, {index, variable.unit}, name,
             fmt::format("{} names {} of {}, and has no PTX for {}\n"
                         "machine code cannot be changed to reach a shared library's variable\n{}",
                         user.name, name_at(variable), library_of(variable.unit), bare->name(), kFixForPtx));
    }
  }

  void check_initialisers(size_t owner, const std::map<std::string_view, Place>& borrowed) {
    const std::vector<DeviceSymbol>& symbols = units_[owner].code()->symbols;
    for (const DeviceSymbol& holder : symbols) {
      if (holder.is_code() || !holder.registered || borrowed.contains(holder.name)) continue;
      for (const uint32_t used : holder.uses) {
        const Place* variable = find_in(borrowed, symbols[used].name);
        if (variable == nullptr) continue;
        refuse(Refusal::Kind::PrivateCopy, {owner}, holder.name,
               fmt::format("the initialiser of {} in {} has the address of {}, which is in {}\n"
                           "that address is known only when the program runs\n"
                           "fix: assign it in a kernel, or with cudaMemcpyToSymbol",
                           name_in_source(holder.name), units_[owner].name, name_at(*variable),
                           library_of(variable->unit)));
      }
    }
  }

  const LinkContext& context_;
  const plan::Units& units_;
  std::vector<Refusal> refusals_;
  std::map<std::string_view, std::vector<Place>> exported_;
  std::map<std::string_view, Place> stamps_;
};

}  // namespace

std::vector<Refusal> find_variable_refusals(const LinkContext& context) { return VariableChecker(context).run(); }

}  // namespace autordc
