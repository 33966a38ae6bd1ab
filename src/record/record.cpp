#include "autordc/record/record.hpp"

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf_editor.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/support/serialize.hpp"

namespace autordc {
namespace {

constexpr std::string_view kMagic{"AUTORDC\0", 8};
constexpr size_t kHeaderBytes = 16;

void check_module(const Module& module) {
  if (!is_plain(module.id)) throw FormatError("the record's module ID is damaged");
  for (const DeviceSymbol& symbol : module.symbols) {
    const bool uses_exist = std::ranges::all_of(symbol.uses, [&](uint32_t use) { return use < module.symbols.size(); });
    if (!uses_exist || !is_plain(symbol.name, "$%") || symbol.kind > SymbolKind::Literal ||
        symbol.linkage > Linkage::Imported) {
      throw FormatError("the record's symbols are damaged");
    }
  }
}

bool is_architecture(std::string_view text) { return leading_number(text) > 0 && text.size() <= 5 && is_plain(text); }

// Names from a record end up in commands and generated code.
void check(const Record& record) {
  check_module(record.module);
  if (record.twin) check_module(record.twin->module);
  const auto is_target = [](const Target& target) {
    return is_architecture(target.virtual_architecture) && is_architecture(target.architecture());
  };
  if (record.targets.empty() || !std::ranges::all_of(record.targets, is_target)) {
    throw FormatError("the record's targets are damaged");
  }
}

std::string consequence_of_unseen_link(const Record& record) {
  if (record.relocatable) return "needs a device link";
  if (record.calls_runtime_stubs) return "calls the device runtime, and gets only error codes from it";
  for (const DeviceSymbol& symbol : record.module.symbols) {
    if (symbol.linkage == Linkage::Imported)
      return cat("has a private copy of the extern variable ", demangle(symbol.name));
    if (symbol.shared_state) return cat("has a private copy of ", demangle(symbol.name));
  }
  return {};
}

}  // namespace

std::string encode_record(const Record& record) {
  const std::string payload = zstd_compress(serialize(record));
  return cat(kMagic, bytes_of(kRecordVersion), bytes_of(static_cast<uint32_t>(payload.size())), payload);
}

std::vector<Record> decode_records(std::string_view section) {
  std::vector<Record> records;
  while (!section.empty()) {
    if (!section.starts_with(kMagic)) throw FormatError("the record is damaged");
    if (const auto version = load<uint32_t>(section, kMagic.size()); version != kRecordVersion) {
      throw FormatError("the record has format version ", version, ", which needs a newer autordc");
    }
    const std::string_view payload = slice(section, kHeaderBytes, load<uint32_t>(section, kMagic.size() + 4));
    records.push_back(deserialize<Record>(zstd_decompress(payload)));
    check(records.back());
    section.remove_prefix(kHeaderBytes + payload.size());
  }
  return records;
}

std::string with_record(std::string_view object, const Record& record) {
  elf::Editor editor(object);
  editor.add_section(kRecordSection, encode_record(record), SHF_EXCLUDE);
  if (const std::string consequence = consequence_of_unseen_link(record); !consequence.empty()) {
    editor.add_section(kWarningSection,
                       cat("autordc did not see this link, and ", record.source, ' ', consequence,
                           ": add $(autordc link-flags) to the link, or build with `autordc run`", '\0'),
                       0);
  }
  return editor.finish();
}

}  // namespace autordc
