#include "autordc/link/libraries/refusals.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/libraries/checker.hpp"
#include "autordc/link/libraries/pointer_refusals.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

using plan::Place;

bool is_imported_in(const Lending& lending, std::string_view name) {
  return std::ranges::any_of(lending.files, [name](const LentFile& file) {
    const auto is_that_import = [name](const DeviceSymbol& symbol) {
      return !symbol.is_defined() && symbol.name == name;
    };
    return std::ranges::any_of(file.record.twin->summary.symbols, is_that_import);
  });
}

class VariableChecker : LibraryChecker {
 public:
  explicit VariableChecker(const LinkContext& context) : LibraryChecker(context) {}

  std::vector<Refusal> run() {
    check_copies_of_libraries();
    check_weak_defaults();
    for (const Place place : borrowed_symbols(context())) {
      if (units()[place.unit].is_library_variable(place.symbol)) check_variable(place);
    }
    for (const plan::DeviceModule& module : context().modules) {
      if (!module.borrowed.empty()) check_module(module);
    }
    return take_refusals();
  }

 private:
  void check_variable(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    if (lent_symbol(context(), place) == nullptr) {
      return refuse(Refusal::Kind::PrivateCopy, {place.unit}, symbol.name,
                    fmt::format("this link needs {} of {}, which does not lend it\nfix: link {} with AUTORDC_SHARED=on",
                                name_at(place), units()[place.unit].name, library_at(place)));
    }
    check_stamp(place);
    if (symbol.is_provided()) check_second_library(place);
    if (symbol.is_from_header && symbol.linkage == Linkage::Private && units()[place.unit].origin->may_need_rdc_macro)
      check_private_copies(place);
  }

  // A stamp has only the last part of its library's path, and the loader would give both variables the first one's.
  void check_stamp(Place place) {
    const Place first = stamps_.try_emplace(lent_symbol(context(), place)->stamp, place).first->second;
    const size_t one = units()[first.unit].object;
    const size_t other = units()[place.unit].object;
    if (one == other) return;
    refuse(Refusal::Kind::Conflict, {first.unit, place.unit}, symbol_at(place).name,
           fmt::format("{} and {} have one name, and each has its own {}\n"
                       "fix: give each library a name or a SONAME of its own",
                       context().inputs.name(one), context().inputs.name(other), name_at(place)));
  }

  // A copy that nothing changes is as good as another.
  void check_second_library(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    const auto makes_it_one = [&symbol](const plan::Island& island) {
      return std::ranges::binary_search(island.copies_made_one, symbol.name);
    };
    const bool is_copy = symbol.linkage == Linkage::Weak || symbol.is_from_header;
    if (is_copy && std::ranges::none_of(context().plan.islands, makes_it_one)) return;

    if (exported_.empty()) index_exported_variables();
    for (const Place other : exported_[name_before_link(symbol.name)]) {
      if (library_at(other) == library_at(place) || symbol_at(other).header != symbol.header) continue;
      return refuse_two_variables(place, other, symbol.name);
    }
  }

  // A copy that is only set has no purpose but to be another's. Whichever library linked the other would have joined
  // them.
  void check_copies_of_libraries() {
    std::map<std::string_view, std::vector<Place>> copies;
    for (size_t unit = 0; unit < units().size(); ++unit) {
      for (uint32_t index = 0; units()[unit].origin && index < units()[unit].own().symbols.size(); ++index)
        copies[units()[unit].own().symbols[index].name].push_back({unit, index});
    }

    const auto copy_at = [this](Place place) -> const DeviceSymbol& {
      return units()[place.unit].own().symbols[place.symbol];
    };
    for (const auto& [name, places] : copies) {
      const auto setter =
          std::ranges::find(places, CopyUse::Sets, [&](Place place) { return copy_at(place).copy_use; });
      for (const Place reader : setter == places.end() ? std::vector<Place>() : places) {
        const bool is_apart =
            library_at(reader) != library_at(*setter) && copy_at(reader).header == copy_at(*setter).header;
        if (is_apart && copy_at(reader).copy_use == CopyUse::Reads) refuse_two_variables(*setter, reader, name);
      }
    }
  }

  void refuse_two_variables(Place one, Place other, std::string_view name) {
    const auto [first, second] = std::minmax(library_at(one), library_at(other));
    refuse(Refusal::Kind::Conflict, {one.unit, other.unit}, name,
           fmt::format("{} and {} each have their own {}, and this link needs one\n"
                       "fix: define it in one shared library, and link the other against that; or rename one of them",
                       first, second, name_in_source(name_before_link(name))));
  }

  // The library's own link has settled what its code calls.
  void check_weak_defaults() {
    std::unordered_map<std::string_view, size_t> overrides;
    for (size_t index = 0; index < units().size(); ++index) {
      for (const DeviceSymbol& symbol : units()[index].own().symbols) {
        const bool is_strong = symbol.linkage == Linkage::Strong && symbol.weak_default == WeakDefault::No;
        if (is_strong && units()[index].is_linked && !units()[index].origin) overrides.emplace(symbol.name, index);
      }
    }

    for (const Library& library : context().libraries) {
      for (const LentSymbol& lent : library.lending.symbols) {
        const DeviceSymbol& symbol = library.lending.files[lent.file].record.twin->summary.symbols[lent.symbol];
        if (!lent.is_exported || symbol.weak_default == WeakDefault::No || !overrides.contains(symbol.name)) continue;
        if (symbol.weak_default == WeakDefault::Unused && !is_imported_in(library.lending, symbol.name)) continue;
        refuse(Refusal::Kind::Conflict, {overrides.at(symbol.name)}, symbol.name,
               fmt::format("{} overrides the weak {}, but {} would keep its default\n"
                           "fix: link that library statically, or rename one",
                           units()[overrides.at(symbol.name)].name, name_in_source(symbol.name),
                           context().inputs.name(library.object)));
      }
    }
  }

  void index_exported_variables() {
    for (const Place place : exported_variables(context()))
      exported_[name_before_link(symbol_at(place).name)].push_back(place);
  }

  // A static link would compile both files again with __CUDACC_RDC__, and the library's cannot be.
  void check_private_copies(Place place) {
    const std::string name = name_at(place);
    for (size_t index = 0; index < units().size(); ++index) {
      const plan::Unit& unit = units()[index];
      if (!unit.is_linked || unit.origin) continue;
      const auto is_own_copy = [&name](const DeviceSymbol& own) {
        return own.kind == SymbolKind::Variable && !own.is_unused() && name_in_source(own.name) == name;
      };
      if (std::ranges::none_of(unit.own().symbols, is_own_copy)) continue;
      return refuse(Refusal::Kind::PrivateCopy, {index, place.unit}, symbol_at(place).name,
                    fmt::format("{} and {} each have a copy of {}, for want of __CUDACC_RDC__\n"
                                "fix: put its definition into the library, or compile the library's files with -dc",
                                unit.name, units()[place.unit].name, name));
    }
  }

  void check_module(const plan::DeviceModule& module) {
    const std::vector<Target> targets = codegen::module_targets(module, units(), context().request.targets);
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
    const plan::Unit& user = units()[index];
    const auto is_lacked = [&](const Target& target) {
      return codegen::source_for(user, target) && !codegen::source_for(units()[variable.unit], target);
    };

    if (const auto target = std::ranges::find_if(targets, is_lacked); target != targets.end()) {
      refuse(
          Refusal::Kind::NoTwin, {index, variable.unit}, name,
          fmt::format("{} needs {} on {}, for which {} has no code\nfix: compile both for the same architectures",
                      user.name, name_at(variable), target->architecture().real_name(), units()[variable.unit].name));
    } else if (const std::optional<Target> bare = target_without_ptx(context(), piece, targets)) {
      refuse(Refusal::Kind::NoTwin, {index, variable.unit}, name,
             fmt::format("{} names {} of {}, and has no PTX for {}\n"
                         "machine code cannot be changed to reach a shared library's variable{}",
                         user.name, name_at(variable), library_at(variable), bare->name(), kFixForPtx));
    }
  }

  void check_initialisers(size_t owner, const std::map<std::string_view, Place>& borrowed) {
    const std::vector<DeviceSymbol>& symbols = units()[owner].code()->symbols;
    for (const DeviceSymbol& holder : symbols) {
      if (holder.is_code() || !holder.registered || borrowed.contains(holder.name)) continue;
      for (const uint32_t used : holder.uses) {
        const auto variable = borrowed.find(symbols[used].name);
        if (variable == borrowed.end()) continue;
        refuse(Refusal::Kind::PrivateCopy, {owner}, holder.name,
               fmt::format("the initialiser of {} in {} has the address of {}, which is in {}\n"
                           "that address is known only when the program runs\n"
                           "fix: assign it in a kernel, or with cudaMemcpyToSymbol",
                           name_in_source(holder.name), units()[owner].name, name_at(variable->second),
                           library_at(variable->second)));
      }
    }
  }

  std::map<std::string_view, std::vector<Place>> exported_;
  std::map<std::string_view, Place> stamps_;
};

}  // namespace

std::vector<Refusal> find_library_refusals(const LinkContext& context) {
  std::vector<Refusal> refusals = find_pointer_refusals(context);
  if (!context.libraries.empty()) append(refusals, VariableChecker(context).run());
  return refusals;
}

void report_borrowing(const LinkContext& context) {
  for (const Place place : logging() ? borrowed_symbols(context) : std::vector<Place>())
    log("borrowed from {}: {}", context.units[place.unit].name, demangle(context.symbol_at(place).name));
  warn_of_unknown_functions(context);
}

}  // namespace autordc
