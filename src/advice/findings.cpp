#include "autordc/advice/findings.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/support/error.hpp"

namespace autordc::advice {
namespace {

// That one of these has a function called `read` or `index` says nothing about the user's.
bool is_system_library(const File& file) {
  const std::string name = fs::path(file.path()).filename();
  return starts_with_any(name, {"libc.", "libc_nonshared.", "libm.", "libm-", "libmvec.", "libstdc++.", "libc++",
                                "libgcc.", "libgcc_", "ld-linux", "libcudart", "libcudadevrt."});
}

// Vtables, guard variables, a function's own statics, and the parts that an optimiser splits off.
bool is_compilers_own(std::string_view symbol) {
  return starts_with_any(symbol, {"_ZT", "_ZG", "_ZZ"}) || contains(symbol, ".");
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
      if (symbol.is_defined()) add(symbol.name, Side::Device, symbol.linkage == Linkage::Private);
    }
  }
  for (const HostSymbol& symbol : file.symbols) {
    if (symbol.defined) add(symbol.name, Side::Host, false);
  }

  if (file.is_shared_library || !contains(file.section(".strtab"), key)) return;
  try {
    for (const elf::Symbol& symbol : elf::File(file.bytes).symbols(elf::Scope::All)) {
      const bool is_function_or_data = symbol.type() == STT_FUNC || symbol.type() == STT_OBJECT;
      if (is_function_or_data && symbol.binding() == STB_LOCAL) add(symbol.name, Side::Host, true);
    }
  } catch (const FormatError&) {
    return;
  }
}

}  // namespace

std::string_view section_in(std::string_view object, std::string_view name) {
  try {
    return elf::is_elf(object) ? elf::File(object).contents(name) : "";
  } catch (const FormatError&) {
    return {};
  }
}

std::string File::label() const {
  if (origin() == name) return name;
  return fmt::format("{} ({})", name, origin());
}

bool File::has_device_code() const {
  return !records.empty() || is_relocatable || !section(fatbin::kLoadedSection).empty();
}

bool File::refers_to(std::string_view symbol) const {
  return std::ranges::any_of(symbols, [symbol](const HostSymbol& own) { return !own.defined && own.name == symbol; });
}

Missing::Missing(const Link& whole_link, const File& needing_file, std::string_view symbol, Side needed_side)
    : link(whole_link), user(needing_file), name(symbol), side(needed_side) {
  if (is_compilers_own(symbol)) return;

  for (const File& file : link.files) {
    if (!is_system_library(file)) add_namesakes(file, name, namesakes);
  }
}

Note Missing::note(std::string_view problem, std::optional<std::string> found, std::string fix) const {
  Strings evidence{user.label() + " needs it"};
  if (side == Side::Device) evidence[0].insert(0, "device code in ");
  if (found) evidence.push_back(std::move(*found));
  return {name.text + " for " + user.origin(), fmt::format("{} {}", name.text, problem), evidence, std::move(fix)};
}

const DeviceSymbol* symbol_in(const Summary& summary, std::string_view name) {
  const auto found = std::ranges::find(summary.symbols, name, &DeviceSymbol::name);
  return found == summary.symbols.end() ? nullptr : &*found;
}

std::optional<Note> first_that_fits(const Missing& missing, std::initializer_list<Explanation> explanations) {
  for (const Explanation explanation : explanations) {
    if (std::optional<Note> note = explanation(missing)) return note;
  }
  return std::nullopt;
}

std::optional<Note> why_undefined(const Missing& missing) {
  if (missing.side == Side::Device) {
    if (auto note = first_that_fits(missing, {built_by_plain_nvcc, in_shared_library, defined_for_host_only}))
      return note;
  }
  return first_that_fits(missing,
                         {other_thrust_namespace, c_linkage_on_one_side, runtime_not_linked, defined_privately,
                          never_instantiated, file_left_out, other_signature, other_namespace, c_linkage_in_namespace});
}

}  // namespace autordc::advice
