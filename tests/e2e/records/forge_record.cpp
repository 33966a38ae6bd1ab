// forge-record IN OUT FIELD VALUE...: copies an object, with values added to lists of its record or put in its fields.
#include <iostream>

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf_editor.hpp"
#include "autordc/record/record.hpp"
#include "autordc/support/files.hpp"

namespace autordc {
namespace {

// A list grows by one item, and that is the field.
std::string& field(Record& record, const std::string& name) {
  if (name == "source") return record.source;
  if (name == "toolkit-version") return record.toolkit_version;
  if (name == "whole-program-error") return record.whole_program_error;
  if (name == "virtual-architecture") return record.targets.at(0).virtual_architecture.text;
  if (name == "real-architecture") return record.targets.at(0).real_architecture.text;
  if (name == "nvvm-option") return record.options.floating_point.emplace_back();
  if (name == "optimiser-option") return record.options.optimiser.emplace_back();
  if (name == "fatbinary-option") return record.options.fatbinary.emplace_back();
  if (name == "nvlink-option") return record.options.nvlink.emplace_back();
  if (name == "ptxas-option") return record.options.ptxas.emplace_back();
  if (name == "module-id") return record.summary.id;
  if (name == "symbol") return record.summary.symbols.at(0).name;
  if (name == "leads-to") return record.summary.symbols.at(0).leads_to.emplace_back();
  if (name == "prototype") return record.summary.pointers.called_prototypes.emplace_back();
  if (name == "twin-module-id") return record.twin.value().summary.id;
  if (name == "twin-symbol") return record.twin.value().summary.symbols.at(0).name;
  if (name == "full-twin-ptxas-option") return record.full_twin.value().options.ptxas.emplace_back();
  Recipe& recipe = record.recipe.value();
  if (name == "folder") return recipe.folder;
  if (name == "movable-source") return recipe.source;
  if (name == "output") return recipe.output;
  if (name == "host-compiler") return recipe.host_compiler;
  if (name == "preprocessor-option") return recipe.preprocessor_options.emplace_back();
  if (name == "nvcc-option") return recipe.nvcc_options.emplace_back();
  if (name == "environment") return recipe.environment.emplace_back();
  if (name == "code-digest") return recipe.code_digest;
  if (name == "exact-digest") return recipe.exact_digest;
  throw Error("there is no field {}", name);
}

std::string forged(std::string_view object, const Strings& changes) {
  constexpr size_t kVersionOffset = 8;
  elf::Editor editor(object);
  Record record = decode_records(editor.file().contents(kRecordSection)).at(0);
  uint32_t version = kRecordVersion;
  for (size_t at = 0; at < changes.size(); at += 2) {
    if (changes[at] == "version") {
      version = static_cast<uint32_t>(leading_number(changes.at(at + 1)));
    } else if (changes[at] == "lto-obstacle") {
      record.options.lto_obstacle = static_cast<LtoObstacle>(leading_number(changes.at(at + 1)));
    } else if (changes[at] == "lent-bytes") {
      record.twin.value().summary.symbols.at(0).bytes = leading_number(changes.at(at + 1));
    } else if (changes[at] == "repeated-call") {
      record.summary.symbols.at(0).repeated_calls.push_back(static_cast<uint32_t>(leading_number(changes.at(at + 1))));
    } else {
      field(record, changes[at]) = changes.at(at + 1);
    }
  }
  editor.discard_section(kRecordSection);
  editor.add_section(kRecordSection, encode_record(record).replace(kVersionOffset, sizeof version, bytes_of(version)),
                     SHF_EXCLUDE);
  return editor.finish();
}

}  // namespace
}  // namespace autordc

int main(int count, char** words) {
  try {
    if (count < 5) throw autordc::Error("usage: forge-record IN OUT FIELD VALUE...");
    autordc::write_file(words[2], autordc::forged(autordc::read_file(words[1]), {words + 3, words + count}));
  } catch (const std::exception& error) {
    std::cerr << "forge-record: " << error.what() << '\n';
    return 1;
  }
}
