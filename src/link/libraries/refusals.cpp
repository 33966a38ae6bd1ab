#include "autordc/link/libraries/refusals.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/libraries/loaded_code.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {
namespace {

using plan::Place;

constexpr std::string_view kFixForPtx = "\nfix: compile it with PTX for each architecture, or without -dc and -G";

// The first for which the piece has code that cannot be rewritten.
std::optional<Target> target_without_ptx(const LinkContext& context, const plan::Piece& piece,
                                         const std::vector<Target>& targets) {
  const plan::Unit& unit = context.units[piece.files[0]];
  for (const Target& target : piece.contents.method == plan::Method::Given ? targets : std::vector<Target>()) {
    const std::optional<Architecture> source = codegen::source_for(unit, target);
    if (source && (!unit.record || !codegen::image_of(unit, fatbin::Kind::Ptx, *source))) return target;
  }
  return std::nullopt;
}

std::string what_crosses(const plan::Crossing& crossing) {
  if (crossing.reason == plan::Reason::Class)
    return "objects with virtual functions, of " + demangle_type(crossing.symbol);
  if (crossing.reason == plan::Reason::Pointer) return "function pointers or virtual objects";
  const std::string name = name_in_source(name_before_link(crossing.symbol));
  return crossing.reason == plan::Reason::Variable ? "the function pointers in " + name : "the address of " + name;
}

bool is_imported_in(const Lending& lending, std::string_view name) {
  return std::ranges::any_of(lending.files, [name](const LentFile& file) {
    const auto is_that_import = [name](const DeviceSymbol& symbol) {
      return !symbol.is_defined() && symbol.name == name;
    };
    return std::ranges::any_of(file.record.twin->module.symbols, is_that_import);
  });
}

class LibraryChecker {
 public:
  explicit LibraryChecker(const LinkContext& context) : context_(context), units_(context.units) {}

  std::vector<Refusal> run() {
    check_pointers();
    if (context_.libraries.empty()) return std::move(refusals_);

    check_numbers();
    check_copies_of_libraries();
    check_weak_defaults();
    if (std::optional<Refusal> refusal = find_raw_pointers(context_)) refusals_.push_back(std::move(*refusal));
    for (const Place place : borrowed_symbols(context_)) {
      if (units_[place.unit].is_library_variable(place.symbol)) check_variable(place);
    }
    for (const plan::DeviceModule& module : context_.modules) {
      if (!module.borrowed.empty()) check_module(module);
    }
    return std::move(refusals_);
  }

 private:
  [[nodiscard]] const DeviceSymbol& symbol_at(Place place) const {
    return units_[place.unit].code()->symbols[place.symbol];
  }
  [[nodiscard]] std::string name_at(Place place) const {
    return name_in_source(name_before_link(symbol_at(place).name));
  }
  [[nodiscard]] const std::string& library_at(Place place) const { return units_[place.unit].origin->library; }

  void refuse(Refusal::Kind kind, std::vector<size_t> units, std::string_view symbol, std::string text) {
    if (texts_.insert(text).second) refusals_.push_back({kind, std::move(units), symbol, std::move(text)});
  }

  // One message for each library will do. A user who knows that nothing crosses can turn the guesses off.
  void check_pointers() {
    std::set<std::string_view> libraries;
    std::vector<plan::Crossing> crossings = context_.plan.raw_crossings;
    append(crossings, find_crossings_in_loaded_code(context_));
    for (const plan::Crossing& crossing : crossings) {
      const bool is_waived =
          context_.settings().shared == SharedSetting::Off && crossing.reason >= plan::Reason::Pointer;
      if (is_waived || !libraries.insert(crossing.library).second) continue;
      const std::string user =
          cat(units_[crossing.unit].origin ? "code that is borrowed from " : "", units_[crossing.unit].name);
      const std::string_view limit =
          crossing.library_calls ? ", with which its kernels can call the functions that it has" : "";
      refuse(Refusal::Kind::NoTwin, {crossing.unit}, crossing.symbol,
             cat(user, " and the kernels of ", crossing.library, " may exchange ", what_crosses(crossing),
                 "\na device function's address means nothing outside the library or program that took it\nfix: link ",
                 crossing.library, " with autordc and AUTORDC_SHARED=on", limit,
                 "; or, if no such pointer passes between them, make this link with AUTORDC_SHARED=off"));
    }
  }

  void check_variable(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    if (lent_symbol(context_, place) == nullptr) {
      return refuse(Refusal::Kind::PrivateCopy, {place.unit}, symbol.name,
                    cat("this link needs ", name_at(place), " of ", units_[place.unit].name,
                        ", which does not lend it\nfix: link ", library_at(place), " with AUTORDC_SHARED=on"));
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
           cat(context_.inputs.name(one), " and ", context_.inputs.name(other), " have one name, and each has its own ",
               name_at(place), "\nfix: give each library a name or a SONAME of its own"));
  }

  // A copy that nothing changes is as good as another.
  void check_second_library(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    const auto makes_it_one = [&symbol](const plan::Island& island) {
      return std::ranges::binary_search(island.copies_made_one, symbol.name);
    };
    const bool is_copy = symbol.linkage == Linkage::Weak || symbol.is_from_header;
    if (is_copy && std::ranges::none_of(context_.plan.islands, makes_it_one)) return;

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
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      for (uint32_t index = 0; units_[unit].origin && index < units_[unit].own().symbols.size(); ++index)
        copies[units_[unit].own().symbols[index].name].push_back({unit, index});
    }

    const auto copy_at = [this](Place place) -> const DeviceSymbol& {
      return units_[place.unit].own().symbols[place.symbol];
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
           cat(first, " and ", second, " each have their own ", name_in_source(name_before_link(name)),
               ", and this link needs one",
               "\nfix: define it in one shared library, and link the other against that; or rename one of them"));
  }

  // The library's own link has settled what its code calls.
  void check_weak_defaults() {
    std::unordered_map<std::string_view, size_t> overrides;
    for (size_t index = 0; index < units_.size(); ++index) {
      for (const DeviceSymbol& symbol : units_[index].own().symbols) {
        const bool is_strong = symbol.linkage == Linkage::Strong && symbol.weak_default == WeakDefault::No;
        if (is_strong && units_[index].is_linked && !units_[index].origin) overrides.emplace(symbol.name, index);
      }
    }

    for (const Library& library : context_.libraries) {
      for (const LentSymbol& lent : library.lending.symbols) {
        const DeviceSymbol& symbol = library.lending.files[lent.file].record.twin->module.symbols[lent.symbol];
        if (!lent.is_exported || symbol.weak_default == WeakDefault::No || !overrides.contains(symbol.name)) continue;
        if (symbol.weak_default == WeakDefault::Unused && !is_imported_in(library.lending, symbol.name)) continue;
        refuse(Refusal::Kind::Conflict, {overrides.at(symbol.name)}, symbol.name,
               cat(units_[overrides.at(symbol.name)].name, " overrides the weak ", name_in_source(symbol.name),
                   ", but ", context_.inputs.name(library.object),
                   " would keep its default\nfix: link that library statically, or rename one"));
      }
    }
  }

  void index_exported_variables() {
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      if (!units_[unit].origin) continue;
      for (const auto& [symbol, lent] : units_[unit].origin->lent) {
        if (lent.is_exported && units_[unit].is_library_variable(symbol))
          exported_[name_before_link(symbol_at({unit, symbol}).name)].push_back({unit, symbol});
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
                    cat(unit.name, " and ", units_[place.unit].name, " each have a copy of ", name,
                        ", for want of __CUDACC_RDC__",
                        "\nfix: put its definition into the library, or compile the library's files with -dc"));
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
      return codegen::source_for(user, target) && !codegen::source_for(units_[variable.unit], target);
    };

    if (const auto target = std::ranges::find_if(targets, is_lacked); target != targets.end()) {
      refuse(Refusal::Kind::NoTwin, {index, variable.unit}, name,
             cat(user.name, " needs ", name_at(variable), " on ", target->architecture().real_name(), ", for which ",
                 units_[variable.unit].name, " has no code\nfix: compile both for the same architectures"));
    } else if (const std::optional<Target> bare = target_without_ptx(context_, piece, targets)) {
      refuse(Refusal::Kind::NoTwin, {index, variable.unit}, name,
             cat(user.name, " names ", name_at(variable), " of ", library_at(variable), ", and has no PTX for ",
                 bare->name(), "\nmachine code cannot be changed to reach a shared library's variable", kFixForPtx));
    }
  }

  // A number is made from a name, which a library may have hidden from the rest of the link. Only weak functions of one
  // name are one function.
  void check_numbers() {
    std::map<std::string_view, Place> targets;
    const auto check = [&](Place function) {
      const auto known = targets.find(name_before_link(symbol_at(function).name));
      if (known == targets.end()) return;
      const Place target = known->second;
      const bool is_same_library = units_[function.unit].origin && library_at(function) == library_at(target);
      if (is_same_library ||
          (symbol_at(function).linkage == Linkage::Weak && symbol_at(target).linkage == Linkage::Weak))
        return;
      refuse(
          Refusal::Kind::Conflict, {function.unit, target.unit}, symbol_at(target).name,
          cat(units_[function.unit].name, " and ", units_[target.unit].name, " each have a function ", name_at(target),
              "\na pointer that crosses a shared library's boundary tells a function only by its name\nfix: rename "
              "one"));
    };

    for (const Place target : context_.plan.pointer_targets) {
      if (!units_[target.unit].origin) continue;
      check(target);
      targets.try_emplace(name_before_link(symbol_at(target).name), target);
    }
    for (const size_t unit : context_.plan.numbered) {
      if (units_[unit].origin || units_[unit].code() == nullptr) continue;
      for (const DeviceSymbol& user : units_[unit].code()->symbols) {
        for (const uint32_t used : user.touches_pointers ? user.uses : std::vector<uint32_t>()) {
          if (symbol_at({unit, used}).is_defined()) check({unit, used});
        }
      }
    }
  }

  void check_initialisers(size_t owner, const std::map<std::string_view, Place>& borrowed) {
    const std::vector<DeviceSymbol>& symbols = units_[owner].code()->symbols;
    for (const DeviceSymbol& holder : symbols) {
      if (holder.is_code() || !holder.registered || borrowed.contains(holder.name)) continue;
      for (const uint32_t used : holder.uses) {
        const auto variable = borrowed.find(symbols[used].name);
        if (variable == borrowed.end()) continue;
        refuse(Refusal::Kind::PrivateCopy, {owner}, holder.name,
               cat("the initialiser of ", name_in_source(holder.name), " in ", units_[owner].name,
                   " has the address of ", name_at(variable->second), ", which is in ", library_at(variable->second),
                   "\nthat address is known only when the program runs\nfix: assign it in a kernel, or with "
                   "cudaMemcpyToSymbol"));
      }
    }
  }

  const LinkContext& context_;
  const plan::Units& units_;
  std::map<std::string_view, std::vector<Place>> exported_;
  std::map<std::string_view, Place> stamps_;
  std::set<std::string> texts_;
  std::vector<Refusal> refusals_;
};

// The functions whose addresses the unit may take, and that no library has.
Strings functions_unknown_to_libraries(const LinkContext& context, const plan::Unit& unit) {
  std::unordered_set<std::string_view> known;
  for (const plan::Unit& other : context.units) {
    if (!other.origin) continue;
    for (const auto& [symbol, lent] : other.origin->lent) known.insert(other.code()->symbols[symbol].name);
  }

  Strings names;
  const std::vector<DeviceSymbol>& symbols = unit.best_known().symbols;
  for (const DeviceSymbol& user : symbols) {
    for (const uint32_t used : user.touches_pointers ? user.uses : std::vector<uint32_t>()) {
      const DeviceSymbol& function = symbols[used];
      if (function.kind == SymbolKind::Function && !known.contains(function.name) &&
          !may_be_supplied_by_toolkit(function.name))
        names.push_back(name_in_source(function.name));
    }
  }
  sort_unique(names);
  return names;
}

}  // namespace

std::vector<Refusal> find_library_refusals(const LinkContext& context) { return LibraryChecker(context).run(); }

std::optional<Refusal> find_raw_pointers(const LinkContext& context) {
  for (const plan::DeviceModule& module : context.modules) {
    for (const plan::Piece& piece : module.pieces) {
      if (!piece.contents.numbers_functions) continue;
      for (const size_t owner : piece.owners) {
        if (std::optional<std::string> why = why_object_cannot_join(context, owner))
          return Refusal{Refusal::Kind::NoTwin, {owner}, {}, std::move(*why)};
      }

      const std::vector<Target> targets = codegen::module_targets(module, context.units, context.request.targets);
      const std::optional<Target> target = target_without_ptx(context, piece, targets);
      if (!target) continue;
      return Refusal{Refusal::Kind::NoTwin,
                     {piece.files[0]},
                     {},
                     cat(context.units[piece.files[0]].name,
                         " has function pointers that may cross a shared library's boundary, and no PTX for ",
                         target->name(), "\nmachine code cannot be changed for that", kFixForPtx)};
    }
  }
  return std::nullopt;
}

void report_borrowing(const LinkContext& context) {
  for (const Place place : logging() ? borrowed_symbols(context) : std::vector<Place>())
    log("borrowed from ", context.units[place.unit].name, ": ",
        demangle(context.units[place.unit].code()->symbols[place.symbol].name));

  std::set<std::pair<size_t, std::string_view>> told;
  for (const plan::Crossing& crossing : context.plan.crossings) {
    const plan::Unit& unit = context.units[crossing.unit];
    if (!crossing.library_calls || unit.origin || !told.emplace(crossing.unit, crossing.library).second) continue;
    const Strings names = functions_unknown_to_libraries(context, unit);
    if (names.empty()) continue;
    say(Severity::Warning, cat("a kernel of ", crossing.library,
                               " ends with an error if a pointer or a virtual call leads it to a function of ",
                               unit.name, "\nthe library was linked without ", advice::some_of(names, 3),
                               "\nfix: hand such objects only to functions that the library lends, or define their "
                               "classes in the library"));
  }
}

}  // namespace autordc
