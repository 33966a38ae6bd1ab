// Finds the pointers that cross to or from a shared library, by the PTX that it loads.
//
// A library that lends nothing stores no facts, and its link may be one that plain nvcc builds correctly. So only two
// signs count: a call that has no function to mean on its own side, and a class that both sides use on the device and
// that the library's interface has. Without PTX, nothing can tell.
#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/libraries/refusals.hpp"
#include "autordc/ptx/addresses.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

// The sets have the prototypes of the functions whose addresses may leave it, and of its calls.
struct LoadedLibrary {
  elf::File file;
  std::set<std::string> in_vtables{};
  std::set<std::string> let_out{};
  std::set<std::string> called{};
  std::set<std::string> without_target{};  // The call's own module takes no such address.
};

void add_prototypes(std::string_view text, LoadedLibrary& found) {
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

LoadedLibrary read_loaded_code(std::string_view library) {
  constexpr size_t kMostSearchedBytes = size_t{16} << 20U;  // Vendors' libraries are larger, and hand out no pointers.
  LoadedLibrary found{elf::File(library)};
  const std::string_view code = found.file.contents(fatbin::kLoadedSection);
  if (code.size() > kMostSearchedBytes) return found;

  for (const std::string_view bytes : fatbin::split_section(code)) {
    const std::vector<fatbin::Image> images = fatbin::images(bytes);
    const auto ptx = std::ranges::find(images, fatbin::Kind::Ptx, &fatbin::Image::kind);
    if (ptx != images.end()) add_prototypes(ptx->contents(), found);
  }
  return found;
}

bool has_any_of(const std::set<std::string>& prototypes, const Strings& wanted) {
  return std::ranges::any_of(wanted, [&prototypes](const std::string& one) { return prototypes.contains(one); });
}

// PTX does not tell a call's class, nor a vtable's bases. But a library that uses a class has it in its symbols' names.
bool names_class(const elf::File& library, std::string_view root) {
  return contains(library.contents(".dynstr"), root) || contains(library.contents(".rodata"), root);
}

// Whether a function that the library exports has a pointer or a reference to the class.
bool is_in_interface(const elf::File& library, const std::string& root) {
  for (const elf::Symbol& symbol : library.symbols(elf::Scope::Global)) {
    if (!symbol.is_defined() || symbol.binding() != STB_GLOBAL) continue;
    for (const char* form : {"P", "PK", "R", "RK"}) {
      if (contains(symbol.name, form + root)) return true;
    }
  }
  return false;
}

// What crosses, and who calls it.
struct Sign {
  plan::Reason reason;
  std::string_view symbol;
  bool library_calls = false;
};

// Objects are handed over, whatever else a call may mean, if the library's interface has their class.
std::optional<Sign> class_in_interface(const LoadedLibrary& library, const PointerFacts& facts) {
  for (const std::string& root : facts.called_classes) {
    if (has_any_of(library.in_vtables, facts.open_prototypes) && is_in_interface(library.file, root))
      return Sign{plan::Reason::Class, root};
  }
  for (const std::string& root : facts.made_classes) {
    if (has_any_of(library.called, facts.vtable_prototypes) && is_in_interface(library.file, root))
      return Sign{plan::Reason::Class, root, true};
  }
  return std::nullopt;
}

std::optional<Sign> call_without_target(const LoadedLibrary& library, const PointerFacts& facts) {
  for (const std::string& prototype : facts.open_prototypes) {
    const bool has_own = facts.has_target(prototype);
    for (const std::string& root : facts.called_classes) {
      const bool is_lacked = !has_own || !has(facts.made_classes, root);
      if (is_lacked && library.in_vtables.contains(prototype) && names_class(library.file, root))
        return Sign{plan::Reason::Class, root};
    }
    if (!has_own && library.let_out.contains(prototype)) return Sign{plan::Reason::Pointer, prototype};
  }

  for (const std::string& root : facts.made_classes) {
    if (has_any_of(library.without_target, facts.vtable_prototypes) && names_class(library.file, root))
      return Sign{plan::Reason::Class, root, true};
  }

  // An address that the file has a call for may well be meant for that.
  for (const PointerTarget& target : facts.targets) {
    if (!target.is_let_out || !library.without_target.contains(target.prototype)) continue;
    if (!has(facts.called_prototypes, target.prototype)) return Sign{plan::Reason::Pointer, target.prototype, true};
  }
  return std::nullopt;
}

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
      const LoadedLibrary library = read_loaded_code(context.inputs.objects()[file.first_object].bytes);
      for (const size_t unit : units) {
        const PointerFacts& facts = context.units[unit].own().pointers;
        std::optional<Sign> sign = class_in_interface(library, facts);
        if (!sign && !joined.contains(unit)) sign = call_without_target(library, facts);
        if (sign) crossings.push_back({unit, file.path, sign->reason, sign->symbol, sign->library_calls});
      }
    } catch (const FormatError& error) {
      log("cannot read the device code of {}: {}", file.path, error.what());
    }
  }
  return crossings;
}

}  // namespace autordc
