#include "autordc/link/libraries/refusals.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"

namespace autordc {
namespace {

using plan::Place;

std::string what_crosses(const plan::Crossing& crossing) {
  if (crossing.reason == plan::Reason::Class)
    return "objects with virtual functions, of " + demangle_type(crossing.symbol);
  if (crossing.reason == plan::Reason::Pointer) return "function pointers or virtual objects";
  const std::string name = name_as_written(crossing.symbol);
  return crossing.reason == plan::Reason::Variable ? "the function pointers in " + name : "the address of " + name;
}

// One message for each library will do. A user who knows that nothing crosses can turn the guesses off.
void check_crossings(const LinkContext& context, std::vector<Refusal>& refusals) {
  std::set<std::string_view> libraries;
  std::vector<plan::Crossing> crossings = context.plan.raw_crossings;
  append(crossings, find_crossings_in_loaded_code(context));
  for (const plan::Crossing& crossing : crossings) {
    const bool is_waived = context.settings().shared == SharedSetting::Off && crossing.reason >= plan::Reason::Pointer;
    if (is_waived || !libraries.insert(crossing.library).second) continue;

    const plan::Unit& unit = context.units[crossing.unit];
    const std::string user = unit.origin ? "code that is borrowed from " + unit.name : unit.name;
    std::string_view limit;
    if (crossing.library_calls) limit = ", with which its kernels can call the functions that it has";
    const std::string text = fmt::format(
        "{0} and the kernels of {1} may exchange {2}\n"
        "a device function's address means nothing outside the library or program that took it\n"
        "fix: link {1} with autordc and AUTORDC_SHARED=on{3}; or, if no such pointer passes between them, make this "
        "link with AUTORDC_SHARED=off",
        user, crossing.library, what_crosses(crossing), limit);
    refusals.push_back({Refusal::Kind::NoTwin, {crossing.unit}, crossing.symbol, text});
  }
}

// The symbols whose addresses the code may take.
std::vector<uint32_t> used_with_pointers(const Summary& summary) {
  std::vector<uint32_t> used;
  for (const DeviceSymbol& user : summary.symbols) {
    if (user.touches_pointers) append(used, user.uses);
  }
  return used;
}

// A number is made from a name, which a library may have hidden from the rest of the link. Only weak functions of one
// name are one function.
void check_numbers(const LinkContext& context, std::vector<Refusal>& refusals) {
  std::map<std::string_view, Place> targets;
  const auto check = [&](Place function) {
    const Place* target = find_in(targets, name_before_link(context.symbol_at(function).name));
    if (target == nullptr) return;
    const plan::Unit& unit = context.units[function.unit];
    const plan::Unit& other = context.units[target->unit];
    const DeviceSymbol& namesake = context.symbol_at(*target);
    if (unit.origin && unit.origin->library == other.origin->library) return;
    if (context.symbol_at(function).linkage == Linkage::Weak && namesake.linkage == Linkage::Weak) return;

    const std::string text = fmt::format(
        "{} and {} each have a function {}\n"
        "a pointer that crosses a shared library's boundary tells a function only by its name\n"
        "fix: rename one",
        unit.name, other.name, name_as_written(namesake.name));
    refusals.push_back({Refusal::Kind::Conflict, {function.unit, target->unit}, namesake.name, text});
  };

  for (const Place target : context.plan.pointer_targets) {
    if (!context.units[target.unit].origin) continue;
    check(target);
    targets.try_emplace(name_before_link(context.symbol_at(target).name), target);
  }
  for (const size_t unit : context.plan.numbered) {
    const Summary* code = context.units[unit].code();
    if (context.units[unit].origin || code == nullptr) continue;
    for (const uint32_t used : used_with_pointers(*code)) {
      if (code->symbols[used].is_defined()) check({unit, used});
    }
  }
}

// The functions whose addresses the code may take, and that no library has.
Strings functions_unknown_to_libraries(const LinkContext& context, const Summary& summary) {
  std::unordered_set<std::string_view> known;
  for (const plan::Unit& unit : context.units) {
    if (!unit.origin) continue;
    for (const auto& [symbol, lent] : unit.origin->lent) known.insert(unit.code()->symbols[symbol].name);
  }

  Strings names;
  for (const uint32_t used : used_with_pointers(summary)) {
    const DeviceSymbol& function = summary.symbols[used];
    if (function.kind != SymbolKind::Function || known.contains(function.name)) continue;
    if (!may_be_supplied_by_toolkit(function.name)) names.push_back(name_in_source(function.name));
  }
  sort_unique(names);
  return names;
}

}  // namespace

std::vector<Refusal> find_library_refusals(const LinkContext& context) {
  std::vector<Refusal> refusals;
  check_crossings(context, refusals);
  if (context.libraries.empty()) return refusals;

  check_numbers(context, refusals);
  if (const std::optional<Refusal> raw = find_raw_pointers(context)) refusals.push_back(*raw);
  append(refusals, find_variable_refusals(context));

  std::set<std::string> texts;
  std::erase_if(refusals, [&texts](const Refusal& refusal) { return !texts.insert(refusal.text).second; });
  return refusals;
}

std::optional<Target> target_without_ptx(const LinkContext& context, const plan::Piece& piece,
                                         const std::vector<Target>& targets) {
  if (piece.contents.method != plan::Method::Given) return std::nullopt;
  const plan::Unit& unit = context.units[piece.files[0]];
  for (const Target& target : targets) {
    const std::optional<Architecture> serving = codegen::architecture_for(unit, target);
    if (serving && (!unit.record || !codegen::image_of(unit, fatbin::Kind::Ptx, *serving))) return target;
  }
  return std::nullopt;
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
      const std::string text = fmt::format(
          "{} has function pointers that may cross a shared library's boundary, and no PTX for {}\n"
          "machine code cannot be changed for that\n{}",
          context.units[piece.files[0]].name, target->name(), kFixForPtx);
      return Refusal{Refusal::Kind::NoTwin, {piece.files[0]}, {}, text};
    }
  }
  return std::nullopt;
}

void report_borrowing(const LinkContext& context) {
  if (logging()) {
    for (const Place place : find_borrowed(context).symbols)
      log("borrowed from {}: {}", context.units[place.unit].name, demangle(context.symbol_at(place).name));
  }

  std::set<std::pair<size_t, std::string_view>> told;
  for (const plan::Crossing& crossing : context.plan.crossings) {
    const plan::Unit& unit = context.units[crossing.unit];
    if (!crossing.library_calls || unit.origin || !told.emplace(crossing.unit, crossing.library).second) continue;
    const Strings names = functions_unknown_to_libraries(context, unit.best_known());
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
