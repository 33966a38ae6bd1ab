#include "autordc/record/tripwires.hpp"

#include <set>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

// Objects of different releases must trip each other, so these names never change. Those of symbols are identifiers,
// as builds make export lists from the output of nm.
constexpr std::string_view kWayOut = "autordc_must_see_the_link__add_autordc_link_flags_or_use_autordc_run";
constexpr const char* kOwnerSection = "autordc_owner_";
constexpr std::string_view kHalfPrefix = "autordc_half_";
constexpr const char* kSectionStart = "__start_";
constexpr const char* kGnuSectionStart = ".startof.";
constexpr std::string_view kStateSection = ".rodata.autordc";

bool can_be_imported(const DeviceSymbol& symbol) {
  return !symbol.is_code() && (symbol.linkage == Linkage::Strong || (symbol.is_provided() && symbol.registered));
}

// Whole-program nvcc gives a file its own copy of an extern variable, where the program means the owner's.
bool has_private_copy(const Record& record, const DeviceSymbol& symbol) {
  return !record.relocatable && symbol.linkage == Linkage::Imported && !symbol.is_unused();
}

std::string short_digest(std::string_view text) { return digest_of(text).substr(0, 16); }

// Such as "..._run__to_share_total".
std::string wire_name(std::string_view purpose) { return fmt::format("{}__to_{}", kWayOut, purpose); }

std::string owner_section(const DeviceSymbol& variable) { return kOwnerSection + short_digest(variable.name); }
std::string owner_symbol(const DeviceSymbol& variable) { return kSectionStart + owner_section(variable); }

std::optional<std::string> consequence_of_unseen_link(const Record& record) {
  if (record.relocatable) return "needs a device link";
  if (record.calls_runtime_stubs) return "calls the device runtime, and gets only error codes from it";
  for (const DeviceSymbol& symbol : record.summary.symbols) {
    if (has_private_copy(record, symbol))
      return fmt::format("has a private copy of the extern variable {}", demangle(symbol.name));
  }
  return std::nullopt;
}

bool is_device_link_function(const elf::Symbol& symbol) {
  return !symbol.is_defined() && symbol.name.starts_with(kRegisterLinkedPrefix);
}

bool is_wire_section(std::string_view name) {
  return name == kStateSection || name.starts_with(kOwnerSection) || contains(name, kWayOut);
}

bool has_own_warning(const elf::File& object) { return object.contents(kWarningSection).starts_with("autordc"); }

// ld -r or objcopy may take an owner's clash symbol out of its group. It then clashes with another owner's too.
bool has_loose_clash_symbol(const elf::File& object) {
  return std::ranges::any_of(object.symbols(elf::Scope::Global), [&object](const elf::Symbol& symbol) {
    return symbol.name.starts_with(kWayOut) && symbol.entry.st_shndx < object.sections().size() &&
           (object.sections()[symbol.entry.st_shndx].header.sh_flags & SHF_GROUP) == 0;
  });
}

void add_reference_for_device_link(elf::Editor& object, size_t symbol) {
  const std::string label = wire_name("link_device_code");
  object.add_distance(".rodata." + label, label, symbol);
}

void add_device_link_wire(elf::Editor& object) {
  const auto function = std::ranges::find_if(object.symbols(), is_device_link_function);
  if (function == object.symbols().end()) return;
  object.set_visibility(*function, STV_HIDDEN);
  add_reference_for_device_link(object, function->index);
}

// One half of a wire that trips between two different halves. A half that is not active does nothing by itself.
void add_half(elf::Editor& object, std::string_view half, const std::string& clash, bool is_active) {
  const std::string group = fmt::format("{}{}_{}", kHalfPrefix, half, short_digest(clash));
  const size_t section = object.add_group(is_active ? kStateSection : ".rodata", "", group, STB_WEAK);
  object.add_hidden_symbol(clash, STB_GLOBAL, section);
}

void add_owners_half(elf::Editor& object, const DeviceSymbol& variable) {
  const size_t section = object.add_group(".rodata", "", owner_symbol(variable), STB_WEAK);
  object.add_hidden_symbol(wire_name("share_" + variable.name), STB_GLOBAL, section);
}

void add_extern_wire(elf::Editor& object, const Record& record, const DeviceSymbol& symbol) {
  if (has_private_copy(record, symbol)) {
    // Linkers drop an empty section, and its __start_ symbol with it.
    object.add_group(owner_section(symbol), {"\0", 1}, wire_name("share_" + symbol.name), STB_GLOBAL);
    object.add_hidden_symbol(owner_symbol(symbol), STB_GLOBAL);
  } else if (can_be_imported(symbol)) {
    add_owners_half(object, symbol);
  }
}

// Copies clash where plan/copies.hpp would make them one: those of whole-program files if their uses differ. Under
// rdc's meaning no two may stand alone, so each file then has a half of its own. A device link merges the copies of
// relocatable files, which must clash only with others, and so have a second symbol for a copy that is only read.
void add_copy_wire(elf::Editor& object, const Record& record, const DeviceSymbol& symbol) {
  const bool is_headers = symbol.linkage == Linkage::Strong;
  if (!symbol.is_copy(record.forbids_rdc_macro) || !symbol.is_provided() || symbol.kind == SymbolKind::Kernel) return;
  if (is_headers && record.relocatable) return;

  std::string thing = symbol.name;
  if (is_headers) thing += '_' + digest_of(symbol.header).substr(0, 8);
  const std::string clash = wire_name("have_one_" + thing);
  const std::string clash_with_reader = wire_name("set_" + thing);
  const bool only_reads = symbol.copy_use == CopyUse::Reads;
  if (record.relocatable) return add_half(object, "linked", only_reads ? clash_with_reader : clash, !only_reads);
  if (only_reads) return add_half(object, "reader", clash, false);

  std::string half = symbol.copy_use == CopyUse::Sets ? "setter" : "alone";
  if (symbol.copy_use == CopyUse::Unknown || (half == "alone" && record.has_rdc_meaning && !is_headers))
    half = short_digest(record.summary.id);
  add_half(object, half, clash, true);
  add_half(object, "setter", clash_with_reader, true);
}

void add_override_wire(elf::Editor& object, const Record& record, const DeviceSymbol& symbol) {
  if (record.relocatable || symbol.kind == SymbolKind::Kernel || symbol.kind == SymbolKind::Literal) return;
  const std::string clash = wire_name("override_" + symbol.name);
  if (symbol.weak_default == WeakDefault::UsedByKernels) {
    add_half(object, "default", clash, true);
  } else if (symbol.weak_default == WeakDefault::No && symbol.linkage == Linkage::Strong) {
    add_half(object, "override", clash, false);
  }
}

std::string call_clash(std::string_view target) { return wire_name("call_through_pointers_" + short_digest(target)); }

// The prototypes whose functions the file lets out. That of a virtual function follows its root class.
Strings offered_targets(const PointerFacts& pointers) {
  Strings targets;
  for (const std::string& root : pointers.made_classes) {
    for (const std::string& prototype : pointers.vtable_prototypes) targets.push_back(root + prototype);
  }
  if (!pointers.knows_types) {
    append(targets, pointers.taken_prototypes);
    append(targets, pointers.vtable_prototypes);
  }
  for (const PointerTarget& target : pointers.targets) {
    if (target.is_let_out) targets.push_back(target.prototype);
  }
  return targets;
}

void add_target_halves(elf::Editor& object, Strings targets) {
  sort_unique(targets);
  for (const std::string& target : targets) add_half(object, "target", call_clash(target), false);
}

}  // namespace

void add_tripwires(elf::Editor& object, const Record& record) {
  if (const auto consequence = consequence_of_unseen_link(record)) {
    constexpr std::string_view kCure = "add $(autordc link-flags) to the link, or build with `autordc run`";
    const std::string text =
        fmt::format("autordc did not see this link, and {} {}: {}", record.source, *consequence, kCure);
    object.add_section(kWarningSection, text + '\0', 0);
  }

  if (record.relocatable) {
    add_device_link_wire(object);
  } else if (record.calls_runtime_stubs) {
    const std::string section = wire_name("call_the_device_runtime");
    object.add_distance(section, section, object.add_hidden_symbol(kGnuSectionStart + section, STB_GLOBAL));
  }
  for (const DeviceSymbol& symbol : record.summary.symbols) {
    add_extern_wire(object, record, symbol);
    add_copy_wire(object, record, symbol);
    add_override_wire(object, record, symbol);
  }
  add_target_halves(object, offered_targets(record.summary.pointers));

  // A device link may give relocatable code its targets.
  if (record.relocatable) return;
  for (const std::string& target : record.summary.pointers.lacked_targets())
    add_half(object, "caller", call_clash(target), true);
}

bool add_owners_halves(elf::Editor& object, const std::vector<Summary>& summaries) {
  std::set<std::string_view> variables;
  Strings targets;
  for (const Summary& summary : summaries) {
    for (const DeviceSymbol& symbol : summary.symbols) {
      const bool is_users = can_be_imported(symbol) && !is_class_data(symbol.name);
      if (is_users && variables.insert(symbol.name).second) add_owners_half(object, symbol);
    }
    append(targets, offered_targets(summary.pointers));
  }
  add_target_halves(object, targets);
  return !variables.empty() || !targets.empty();
}

void add_tripwire_for_failed_device_link(elf::Editor& object) {
  add_reference_for_device_link(object, object.add_hidden_symbol(kWayOut, STB_GLOBAL));
}

// Any one sign is enough: release 1.0 wrote only the warning, and GNU ld -r keeps all but the warning.
bool is_armed(const elf::File& object) {
  return has_own_warning(object) || std::ranges::any_of(object.sections(), is_wire_section, &elf::Section::name) ||
         has_loose_clash_symbol(object);
}

// The editor cannot remove a symbol. A weak one neither clashes nor has to be defined, which is as good.
void disarm_tripwires(elf::Editor& object) {
  if (has_own_warning(object.file())) object.discard_section(kWarningSection);
  for (const elf::Section& section : object.file().sections()) {
    if (is_wire_section(section.name)) object.discard_section(section.name);
  }

  for (const elf::Symbol& symbol : object.symbols()) {
    if (is_device_link_function(symbol)) object.set_visibility(symbol, STV_DEFAULT);
    if (is_tripwire(symbol.name) && symbol.binding() != STB_LOCAL) object.set_binding(symbol, STB_WEAK);
  }
}

bool is_tripwire(std::string_view symbol) {
  for (const std::string_view start : {kSectionStart, kGnuSectionStart}) {
    if (symbol.starts_with(start)) symbol.remove_prefix(start.size());
  }
  return starts_with_any(symbol, {kWayOut, kOwnerSection, kHalfPrefix});
}

Strings tripwire_references(const Record& record) {
  Strings names;
  for (const DeviceSymbol& symbol : record.summary.symbols) {
    if (has_private_copy(record, symbol)) names.push_back(owner_symbol(symbol));
  }
  return names;
}

}  // namespace autordc
