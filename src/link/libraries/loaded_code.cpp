#include "autordc/link/libraries/loaded_code.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/ptx/addresses.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

// Of the functions whose addresses may leave a library, and of its calls.
struct LibraryPrototypes {
  std::set<std::string> in_vtables;
  std::set<std::string> let_out;
  std::set<std::string> called;
  std::set<std::string> without_target;  // The call's own module takes no such address.
};

void add_prototypes(std::string_view text, LibraryPrototypes& found) {
  const std::vector<ptx::Symbol> symbols = ptx::parse(text);
  const std::vector<ptx::Access> accesses = ptx::accesses(symbols, ptx::Callers::OwnKernels);
  std::set<std::string> taken;
  for (size_t user = 0; user < symbols.size(); ++user) {
    // Host code may read a table that no kernel does.
    const ptx::Access& table = accesses[user];
    const bool is_open_table =
        symbols[user].prototype.empty() && (!table.is_named || table.leaks || table.leaks_contents);
    for (const uint32_t used : symbols[user].mentions) {
      if (symbols[used].kind != ptx::Kind::Function) continue;
      taken.insert(symbols[used].prototype);
      if (is_vtable(symbols[user].name)) {
        found.in_vtables.insert(symbols[used].prototype);
      } else if (is_open_table || accesses[used].leaks) {
        found.let_out.insert(symbols[used].prototype);
      }
    }
  }

  for (const ptx::Symbol& caller : symbols) {
    for (const std::string& prototype : ptx::open_prototypes(caller)) {
      found.called.insert(prototype);
      if (!taken.contains(prototype)) found.without_target.insert(prototype);
    }
  }
}

LibraryPrototypes read_prototypes(const elf::File& library) {
  LibraryPrototypes found;
  const std::string_view code = library.contents(fatbin::kLoadedSection);
  if (code.size() > kMostSearchedBytes) return found;

  for (const std::string_view bytes : fatbin::split_section(code)) {
    const std::vector<fatbin::Image> images = fatbin::images(bytes);
    const auto ptx = std::ranges::find(images, fatbin::Kind::Ptx, &fatbin::Image::kind);
    if (ptx != images.end()) add_prototypes(ptx->contents(), found);
  }
  return found;
}

// Judges one library against the link's files.
class PointerJudge {
 public:
  explicit PointerJudge(std::string_view bytes) : library_(bytes), found_(read_prototypes(library_)) {}

  // Objects are handed over, whatever else a call may mean, if the library's interface has their class.
  [[nodiscard]] std::optional<plan::Crossing> by_interface(const PointerFacts& facts) const {
    for (const std::string& root : facts.called_classes) {
      if (has_any(found_.in_vtables, facts.open_prototypes) && is_in_interface(root))
        return plan::Crossing{0, {}, plan::Reason::Class, root};
    }
    for (const std::string& root : facts.made_classes) {
      if (has_any(found_.called, facts.vtable_prototypes) && is_in_interface(root))
        return plan::Crossing{0, {}, plan::Reason::Class, root, true};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<plan::Crossing> call_into_library(const PointerFacts& facts) const {
    for (const std::string& prototype : facts.open_prototypes) {
      const bool has_own = facts.has_target(prototype);
      for (const std::string& root : facts.called_classes) {
        const bool is_lacked = !has_own || !has(facts.made_classes, root);
        if (is_lacked && found_.in_vtables.contains(prototype) && names_class(root))
          return plan::Crossing{0, {}, plan::Reason::Class, root};
      }
      if (!has_own && found_.let_out.contains(prototype))
        return plan::Crossing{0, {}, plan::Reason::Pointer, prototype};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<plan::Crossing> call_from_library(const PointerFacts& facts) const {
    for (const std::string& root : facts.made_classes) {
      if (has_any(found_.without_target, facts.vtable_prototypes) && names_class(root))
        return plan::Crossing{0, {}, plan::Reason::Class, root, true};
    }

    // An address that the file has a call for may well be meant for that.
    for (const PointerTarget& target : facts.targets) {
      if (target.is_let_out && found_.without_target.contains(target.prototype) &&
          !has(facts.called_prototypes, target.prototype))
        return plan::Crossing{0, {}, plan::Reason::Pointer, target.prototype, true};
    }
    return std::nullopt;
  }

 private:
  static bool has_any(const std::set<std::string>& prototypes, const Strings& wanted) {
    return std::ranges::any_of(wanted, [&prototypes](const std::string& one) { return prototypes.contains(one); });
  }

  // PTX does not tell a call's class, nor a vtable's bases. But a library that uses a class has it in its symbols'
  // names.
  [[nodiscard]] bool names_class(std::string_view root) const {
    return contains(library_.contents(".dynstr"), root) || contains(library_.contents(".rodata"), root);
  }

  // Whether a function that the library exports has a pointer or a reference to it.
  [[nodiscard]] bool is_in_interface(std::string_view root) const {
    return std::ranges::any_of(library_.symbols(elf::Scope::Global), [&](const elf::Symbol& symbol) {
      const bool has_handle = std::ranges::any_of(Strings{"P", "PK", "R", "RK"}, [&](const std::string& form) {
        return contains(symbol.name, fmt::format("{}{}", form, root));
      });
      return has_handle && symbol.is_defined() && symbol.binding() == STB_GLOBAL;
    });
  }

  elf::File library_;
  LibraryPrototypes found_;
};

bool has_loose_pointers(const plan::Unit& unit) {
  const PointerFacts& facts = unit.own().pointers;
  const bool lets_out = !facts.made_classes.empty() || std::ranges::any_of(facts.targets, &PointerTarget::is_let_out);
  return unit.is_linked && unit.build < plan::Build::ByHand && (lets_out || !facts.lacked_targets().empty());
}

}  // namespace

std::vector<plan::Crossing> find_crossings_in_loaded_code(const LinkContext& context) {
  std::set<size_t> joined;  // Another file of the link accounts for their pointers.
  for (const plan::Edge& edge : context.plan.edges) {
    if (edge.reason >= plan::Reason::Pointer) joined.insert({edge.user, edge.provider});
  }
  std::vector<size_t> units;
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (has_loose_pointers(context.units[unit]) && !std::ranges::binary_search(context.plan.numbered, unit))
      units.push_back(unit);
  }

  std::vector<plan::Crossing> crossings;
  for (const InputFile& file : context.inputs.files()) {
    if (units.empty() || file.kind != InputKind::SharedLibrary) continue;
    try {
      const PointerJudge judge(context.inputs.objects()[file.first_object].bytes);
      for (const size_t unit : units) {
        const PointerFacts& facts = context.units[unit].own().pointers;
        std::optional<plan::Crossing> crossing = judge.by_interface(facts);
        if (!crossing && !joined.contains(unit)) crossing = judge.call_into_library(facts);
        if (!crossing && !joined.contains(unit)) crossing = judge.call_from_library(facts);
        if (crossing)
          crossings.push_back({unit, file.path, crossing->reason, crossing->symbol, crossing->library_calls});
      }
    } catch (const FormatError& error) {
      log("cannot read the device code of {}: {}", file.path, error.what());
    }
  }
  return crossings;
}

}  // namespace autordc
