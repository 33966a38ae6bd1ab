#include "autordc/advice/missing.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/support/error.hpp"

namespace autordc::advice {
namespace {

// That one of these has a function called `read` or `index` says nothing about the user's.
bool is_system_library(const File& file) {
  const std::string name = fs::path(file.container.empty() ? file.name : file.container).filename();
  return starts_with_any(name, {"libc.", "libc_nonshared.", "libm.", "libm-", "libmvec.", "libstdc++.", "libc++",
                                "libgcc.", "libgcc_", "ld-linux", "libcudart", "libcudadevrt."});
}

// Vtables, guard variables, a function's own statics, and the parts that an optimiser splits off.
bool is_compilers_own(std::string_view symbol) {
  return starts_with_any(symbol, {"_ZT", "_ZG", "_ZZ"}) || contains(symbol, ".");
}

std::vector<std::string_view> local_symbols(const File& file) {
  std::vector<std::string_view> names;
  if (file.is_shared_library || !elf::is_elf(file.bytes)) return names;
  try {
    for (const elf::Symbol& symbol : elf::File(file.bytes).symbols(elf::Scope::All)) {
      if (symbol.binding() == STB_LOCAL && (symbol.type() == STT_FUNC || symbol.type() == STT_OBJECT))
        names.push_back(symbol.name);
    }
  } catch (const FormatError&) {
    names.clear();
  }
  return names;
}

void add_namesakes(const File& file, const Name& wanted, std::vector<Definition>& found) {
  const std::string key = wanted.search_key();
  const auto add = [&](std::string_view symbol, Side side, bool is_private) {
    if (!contains(symbol, key) || is_compilers_own(symbol)) return;
    Name name(symbol);
    name.is_private |= is_private;
    if (name.base == wanted.base) found.push_back({&file, std::move(name), side});
  };

  for (const Record* record : file.records) {
    for (const DeviceSymbol& symbol : record->summary.symbols) {
      if (symbol.linkage != Linkage::Imported) add(symbol.name, Side::Device, symbol.linkage == Linkage::Private);
    }
  }
  for (const HostSymbol& symbol : file.symbols) {
    if (symbol.defined) add(symbol.name, Side::Host, false);
  }

  if (!contains(file.section(".strtab"), key)) return;
  for (const std::string_view symbol : local_symbols(file)) add(symbol, Side::Host, true);
}

}  // namespace

Missing::Missing(const Link& whole_link, const File& needing_file, std::string_view symbol, Side needed_side)
    : link(whole_link), user(needing_file), name(symbol), side(needed_side) {
  if (is_compilers_own(symbol)) return;

  for (const File& file : link.files) {
    if (!is_system_library(file)) add_namesakes(file, name, namesakes);
  }
}

Note Missing::note(std::string_view problem, const std::string& found, std::string fix) const {
  Strings evidence{fmt::format("{}{} needs it", side == Side::Device ? "device code in " : "", user.label())};
  if (!found.empty()) evidence.push_back(found);
  return {fmt::format("{} for {}", name.text, user.origin()), fmt::format("{} {}", name.text, problem),
          std::move(evidence), std::move(fix)};
}

std::optional<Note> first_that_fits(const Missing& missing, std::initializer_list<Explanation> explanations) {
  for (const Explanation explanation : explanations) {
    if (std::optional<Note> note = explanation(missing)) return note;
  }
  return std::nullopt;
}

}  // namespace autordc::advice
