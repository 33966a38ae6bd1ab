#include "autordc/link/libraries/pointer_refusals.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/libraries/checker.hpp"
#include "autordc/link/libraries/loaded_code.hpp"
#include "autordc/support/message.hpp"

namespace autordc {
namespace {

using plan::Place;

std::string what_crosses(const plan::Crossing& crossing) {
  if (crossing.reason == plan::Reason::Class)
    return "objects with virtual functions, of " + demangle_type(crossing.symbol);
  if (crossing.reason == plan::Reason::Pointer) return "function pointers or virtual objects";
  const std::string name = name_in_source(name_before_link(crossing.symbol));
  return crossing.reason == plan::Reason::Variable ? "the function pointers in " + name : "the address of " + name;
}

class PointerChecker : LibraryChecker {
 public:
  explicit PointerChecker(const LinkContext& context) : LibraryChecker(context) {}

  std::vector<Refusal> run() {
    check_pointers();
    if (!context().libraries.empty()) check_numbers();
    return take_refusals();
  }

 private:
  // One message for each library will do. A user who knows that nothing crosses can turn the guesses off.
  void check_pointers() {
    std::set<std::string_view> libraries;
    std::vector<plan::Crossing> crossings = context().plan.raw_crossings;
    append(crossings, find_crossings_in_loaded_code(context()));
    for (const plan::Crossing& crossing : crossings) {
      const bool is_waived =
          context().settings().shared == SharedSetting::Off && crossing.reason >= plan::Reason::Pointer;
      if (is_waived || !libraries.insert(crossing.library).second) continue;
      const std::string user = fmt::format("{}{}", units()[crossing.unit].origin ? "code that is borrowed from " : "",
                                           units()[crossing.unit].name);
      const std::string_view limit =
          crossing.library_calls ? ", with which its kernels can call the functions that it has" : "";
      refuse(Refusal::Kind::NoTwin, {crossing.unit}, crossing.symbol,
             fmt::format("{} and the kernels of {} may exchange {}\n"
                         "a device function's address means nothing outside the library or program that took it\n"
                         "fix: link {} with autordc and AUTORDC_SHARED=on{}; or, if no such pointer passes between "
                         "them, make this link with AUTORDC_SHARED=off",
                         user, crossing.library, what_crosses(crossing), crossing.library, limit));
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
      const bool is_same_library = units()[function.unit].origin && library_at(function) == library_at(target);
      if (is_same_library ||
          (symbol_at(function).linkage == Linkage::Weak && symbol_at(target).linkage == Linkage::Weak))
        return;
      refuse(Refusal::Kind::Conflict, {function.unit, target.unit}, symbol_at(target).name,
             fmt::format("{} and {} each have a function {}\n"
                         "a pointer that crosses a shared library's boundary tells a function only by its name\n"
                         "fix: rename one",
                         units()[function.unit].name, units()[target.unit].name, name_at(target)));
    };

    for (const Place target : context().plan.pointer_targets) {
      if (!units()[target.unit].origin) continue;
      check(target);
      targets.try_emplace(name_before_link(symbol_at(target).name), target);
    }
    for (const size_t unit : context().plan.numbered) {
      if (units()[unit].origin || units()[unit].code() == nullptr) continue;
      for (const DeviceSymbol& user : units()[unit].code()->symbols) {
        for (const uint32_t used : user.touches_pointers ? user.uses : std::vector<uint32_t>()) {
          if (symbol_at({unit, used}).is_defined()) check({unit, used});
        }
      }
    }
  }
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

std::vector<Refusal> find_pointer_refusals(const LinkContext& context) {
  std::vector<Refusal> refusals = PointerChecker(context).run();
  std::optional<Refusal> raw = context.libraries.empty() ? std::nullopt : find_raw_pointers(context);
  if (raw) refusals.push_back(std::move(*raw));
  return refusals;
}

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
      return Refusal{
          Refusal::Kind::NoTwin,
          {piece.files[0]},
          {},
          fmt::format("{} has function pointers that may cross a shared library's boundary, and no PTX for {}\n"
                      "machine code cannot be changed for that{}",
                      context.units[piece.files[0]].name, target->name(), kFixForPtx)};
    }
  }
  return std::nullopt;
}

void warn_of_unknown_functions(const LinkContext& context) {
  std::set<std::pair<size_t, std::string_view>> told;
  for (const plan::Crossing& crossing : context.plan.crossings) {
    const plan::Unit& unit = context.units[crossing.unit];
    if (!crossing.library_calls || unit.origin || !told.emplace(crossing.unit, crossing.library).second) continue;
    const Strings names = functions_unknown_to_libraries(context, unit);
    if (names.empty()) continue;
    say(Severity::Warning,
        fmt::format(
            "a kernel of {} ends with an error if a pointer or a virtual call leads it to a function of {}\n"
            "the library was linked without {}\n"
            "fix: hand such objects only to functions that the library lends, or define their classes in the library",
            crossing.library, unit.name, advice::some_of(names, 3)));
  }
}

}  // namespace autordc
