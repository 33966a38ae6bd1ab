#include "autordc/record/record.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/serialize.hpp"

namespace autordc {
namespace {

using serialization::Reader;

template <class... Fields>
void read_in_order(Reader& reader, Fields&... fields) {
  (reader.get(fields), ...);
}

void read_summary(Reader& reader, Summary& summary) {
  reader.get(summary.id);

  summary.symbols.resize(reader.list_length());
  for (DeviceSymbol& symbol : summary.symbols) {
    read_in_order(reader, symbol.name, symbol.kind, symbol.linkage, symbol.registered, symbol.copy_use,
                  symbol.touches_pointers, symbol.in_constant_bank, symbol.may_be_set_by_host, symbol.bytes,
                  symbol.uses);
    symbol.is_named_constant = symbol.kind == SymbolKind::Literal && (symbol.registered || symbol.in_constant_bank);
  }

  PointerFacts& pointers = summary.pointers;
  read_in_order(reader, pointers.called_prototypes, pointers.taken_prototypes, pointers.vtable_prototypes,
                pointers.knows_classes, pointers.made_classes, pointers.called_classes);
}

// This format gave the reason in words.
LtoObstacle obstacle_worded(std::string_view words) {
  if (words.empty()) return LtoObstacle::None;
  if (words == "AUTORDC_LTO=off") return LtoObstacle::SettingInFormat1;
  if (words.starts_with("ptxas options")) return LtoObstacle::PtxasOptions;
  return obstacle_of_option(words.substr(std::min<size_t>(words.size(), 2)));
}

}  // namespace

Record read_format_1(std::string_view fields) {
  Reader reader(fields);
  Record record;
  read_in_order(reader, record.source, record.toolkit_version, record.relocatable, record.whole_program_error,
                record.has_rdc_meaning, record.calls_runtime_stubs, record.uses_openmp);

  record.targets.resize(reader.list_length());
  for (Target& target : record.targets) read_in_order(reader, target.virtual_architecture, target.real_architecture);

  std::string obstacle;
  read_in_order(reader, record.options.floating_point, record.options.ptxas, obstacle);
  record.options.lto_obstacle = obstacle_worded(obstacle);
  read_summary(reader, record.summary);

  if (reader.number() != 0) {
    Recipe& recipe = record.recipe.emplace();
    read_in_order(reader, recipe.folder, recipe.output, recipe.host_compiler, recipe.preprocessor_options,
                  recipe.nvcc_options, recipe.environment, recipe.code_digest, recipe.exact_digest);
  }
  if (reader.number() != 0) {
    Twin& twin = record.twin.emplace();
    read_summary(reader, twin.summary);
    reader.get(twin.fatbin);
    twin.digest = digest_of(twin.fatbin.bytes());
  }
  return record;
}

}  // namespace autordc
