#include "autordc/link/libraries/closed_libraries.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/ptx_addresses.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {
namespace {

// The prototypes of the functions whose addresses may leave a library.
struct OfferedPrototypes {
  std::set<std::string> in_vtables;
  std::set<std::string> let_out;
};

void add_offered_prototypes(std::string_view text, OfferedPrototypes& offered) {
  const std::vector<ptx::Symbol> symbols = ptx::parse(text);
  const std::vector<ptx::Access> accesses = ptx::accesses(symbols, ptx::Callers::OwnKernels);
  for (size_t user = 0; user < symbols.size(); ++user) {
    // Host code may read a table that no kernel does.
    const ptx::Access& table = accesses[user];
    const bool is_open_table =
        symbols[user].prototype.empty() && (!table.is_named || table.leaks || table.leaks_contents);
    for (const uint32_t used : symbols[user].mentions) {
      if (symbols[used].kind != ptx::Kind::Function) continue;
      if (is_vtable(symbols[user].name)) {
        offered.in_vtables.insert(symbols[used].prototype);
      } else if (is_open_table || accesses[used].leaks) {
        offered.let_out.insert(symbols[used].prototype);
      }
    }
  }
}

OfferedPrototypes read_offered_prototypes(const elf::File& library) {
  OfferedPrototypes offered;
  const std::string_view code = library.contents(fatbin::kLoadedSection);
  if (code.size() > kMostSearchedBytes || !library.contents(kLendingSection).empty()) return offered;

  for (const std::string_view bytes : fatbin::split_section(code)) {
    const std::vector<fatbin::Image> images = fatbin::images(bytes);
    const auto ptx = std::ranges::find(images, fatbin::Kind::Ptx, &fatbin::Image::kind);
    if (ptx != images.end()) add_offered_prototypes(ptx->contents(), offered);
  }
  return offered;
}

// Those with a call that no file of the link has a function for.
std::vector<size_t> callers_without_target(const LinkContext& context) {
  std::set<size_t> joined(context.plan.numbered.begin(), context.plan.numbered.end());
  for (const plan::Edge& edge : context.plan.edges) {
    if (edge.reason >= plan::Reason::Pointer) joined.insert(edge.user);
  }

  std::vector<size_t> callers;
  for (size_t index = 0; index < context.units.size(); ++index) {
    const plan::Unit& unit = context.units[index];
    const bool may_lack = unit.is_linked && unit.build < plan::Build::ByHand && !joined.contains(index);
    if (may_lack && !unit.own().pointers.lacked_targets().empty()) callers.push_back(index);
  }
  return callers;
}

// PTX does not tell a vtable's base classes, but a library that makes such objects has the base in its symbols' names.
std::optional<plan::Crossing> find_crossing(size_t unit, const PointerFacts& facts, const elf::File& library,
                                            const OfferedPrototypes& offered) {
  for (const std::string& prototype : facts.open_prototypes) {
    const bool has_own = facts.has_target(prototype);
    for (const std::string& root : facts.called_classes) {
      const bool is_lacked = !has_own || !has(facts.made_classes, root);
      const bool is_named = contains(library.contents(".dynstr"), root) || contains(library.contents(".rodata"), root);
      if (is_lacked && is_named && offered.in_vtables.contains(prototype))
        return plan::Crossing{unit, {}, plan::Reason::Class, root};
    }
    if (!has_own && offered.let_out.contains(prototype))
      return plan::Crossing{unit, {}, plan::Reason::Pointer, prototype};
  }
  return std::nullopt;
}

}  // namespace

std::vector<plan::Crossing> find_crossings_to_closed_libraries(const LinkContext& context) {
  const std::vector<size_t> callers = callers_without_target(context);
  std::vector<plan::Crossing> crossings;
  for (const InputFile& file : context.inputs.files()) {
    if (callers.empty() || file.kind != InputKind::SharedLibrary) continue;
    try {
      const elf::File library(context.inputs.objects()[file.first_object].bytes);
      const OfferedPrototypes offered = read_offered_prototypes(library);
      if (offered.in_vtables.empty() && offered.let_out.empty()) continue;

      for (const size_t unit : callers) {
        std::optional<plan::Crossing> crossing =
            find_crossing(unit, context.units[unit].own().pointers, library, offered);
        if (!crossing) continue;
        crossing->library = file.path;
        crossings.push_back(*crossing);
      }
    } catch (const FormatError& error) {
      log("cannot read the device code of ", file.path, ": ", error.what());
    }
  }
  return crossings;
}

}  // namespace autordc
