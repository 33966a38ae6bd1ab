#include "readers.hpp"

#include "autordc/binary/archive.hpp"
#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf_editor.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/host_symbols.hpp"
#include "autordc/options/linker_command.hpp"
#include "autordc/options/linker_script.hpp"
#include "autordc/options/nvcc_command.hpp"
#include "autordc/options/words.hpp"
#include "autordc/plan/pieces.hpp"
#include "autordc/ptx/call_graph.hpp"
#include "autordc/ptx/constants.hpp"
#include "autordc/ptx/direct_calls.hpp"
#include "autordc/ptx/library_variables.hpp"
#include "autordc/ptx/linker.hpp"
#include "autordc/ptx/numbered_functions.hpp"
#include "autordc/ptx/parameters.hpp"
#include "autordc/ptx/parser.hpp"
#include "autordc/ptx/splitter.hpp"
#include "autordc/record/lending.hpp"
#include "autordc/record/tripwires.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc::test {
namespace {

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

void drive_object(std::string_view bytes) {
  for (const HostSymbol& symbol : read_host_symbols(bytes)) is_plain(symbol.name);
  if (is_llvm_bitcode(bytes)) return;
  elf::Editor editor(bytes);
  is_plain(editor.file().source_name());
  editor.discard_section(kRecordSection);
  editor.rename_section(fatbin::kLoadedSection, ".renamed");
  editor.add_section(".added", "contents", 0);
  if (!editor.symbols().empty()) {
    editor.rename_symbol(editor.symbols().back(), "renamed");
    editor.add_alias(editor.symbols().back(), "alias", STV_HIDDEN);
  }
  const std::string edited = editor.finish();
  require(elf::File(edited).sections().size() == editor.file().sections().size() + 1, "an edit adds one section");

  elf::Editor wired(bytes);
  Record record;
  record.relocatable = bytes.size() % 2 == 0;
  record.summary.symbols = {{"used", SymbolKind::Variable, Linkage::Imported},
                            {"owned", SymbolKind::Variable, Linkage::Strong}};
  add_tripwires(wired, record);
  const std::string armed = wired.finish();
  elf::Editor disarmed(armed);
  disarm_tripwires(disarmed);
  is_plain(disarmed.finish());
}

void drive_archive(std::string_view bytes) {
  const ar::Archive archive = ar::read(bytes);
  for (const ar::IndexEntry& entry : archive.index) require(entry.member < archive.members.size(), "indices are valid");
  const std::string written = ar::write(archive.members);
  require(ar::read(written).members.size() == archive.members.size(), "an archive keeps its members");
}

void drive_fatbin(std::string_view section) {
  for (const std::string_view bytes : fatbin::split_section(section)) {
    for (const fatbin::Image& image : fatbin::images(bytes)) {
      if (image.kind != fatbin::Kind::LtoIr) is_plain(image.contents());  // Only nvlink can unpack that.
    }
  }
}

void drive_ptx(std::string_view text) {
  const std::vector<ptx::Symbol> symbols = ptx::parse(text);
  const ptx::CallGraph graph = ptx::call_graph(symbols);
  ptx::has_hot_indirect_call(symbols, {{"kernel", "()()"}});
  if (!symbols.empty()) {
    const ptx::CallGraph reached = ptx::reached_from(graph, symbols.size() - 1);
    const ptx::StackUse stack = ptx::stack_use(reached, std::vector<uint64_t>(reached.nodes.size(), 1), true);
    require(stack.unbounded_bytes <= stack.bytes && stack.bytes <= reached.nodes.size(), "no frame counts twice");
  }

  Strings names;
  for (const ptx::Symbol& symbol : symbols) names.emplace_back(symbol.name);

  const auto is_extern = [text](const ptx::Symbol& symbol) {
    return text.substr(symbol.offset).starts_with(".extern");
  };
  const size_t saved =
      static_cast<size_t>(std::ranges::count_if(symbols, is_extern)) * (sizeof ".extern" - sizeof ".weak");
  require(ptx::with_linkage(std::string(text), names, ptx::Linkage::Extern, ptx::Linkage::Weak).size() ==
              text.size() - saved,
          "only the linkage changes");
}

// Linked with itself, every private name clashes.
void drive_ptx_rewriter(std::string_view text) {
  const std::vector<ptx::Program> parts(2, ptx::read(text));
  Strings roots = ptx::visible_names(parts);
  ptx::Program linked = ptx::link(parts, roots);
  const size_t count = linked.definitions.size();
  ptx::kernels_that_leak_offsets(linked);
  require(!ptx::split_by_file(linked, "piece").empty(), "a split leaves some program");
  ptx::make_calls_direct(linked, text.size() % 2 == 0);
  require(linked.definitions.size() >= count, "direct calls drop nothing");

  for (ptx::Definition& definition : linked.definitions) {
    definition.is_code() ? definition.cap_registers(32) : definition.raise_alignment(128);
  }
  std::vector<ptx::BankPlace> places;
  for (const std::string& name : ptx::constants_of(linked).names) places.push_back({name, "in_bank", places.size()});
  ptx::address_constants(linked, places);
  if (!roots.empty()) linked.rename({{roots[0], "renamed"}});
  ptx::read(ptx::write(linked));

  std::map<std::string, uint64_t> slots;
  for (size_t index = text.size() % 2; index < parts[0].definitions.size(); index += 2)
    slots[parts[0].definitions[index].name] = index;
  ptx::with_addresses_from_table(text, slots, parts[0].definitions.size());

  try {
    ptx::Program numbered = parts[0];
    ptx::number_functions(numbered, roots);
    ptx::link({numbered}, roots);
    numbered = parts[0];
    ptx::number_functions_in_row(numbered, roots, text.size() % 3, 3);
    ptx::link({numbered}, roots);
  } catch (const Error& error) {
    require(!std::string_view(error.what()).empty(), "a call that cannot be numbered is named");
  }
}

void drive_options(std::string_view bytes) {
  // With no slash, it can name no options file outside the current folder.
  const std::string text = replace_all(bytes, "/", "_");
  const Strings words = split_response_file(text);
  require(split_response_file(response_file(words)) == words, "a response file gives its words back");
  NvccCommand(split_shell_command(text), text, text).remove({"compile"});
  const LinkerCommand command = parse_linker_command(words);
  for (const LinkerInput& input : command.inputs) {
    require(input.word + input.word_count <= command.words.size(), "an input lies among the words");
  }
  for (const ScriptEntry& entry : read_linker_script(bytes))
    require(entry.offset + entry.length <= bytes.size(), "a script's entry lies in its text");
}

void drive_record(std::string_view section) {
  const std::vector<Record> records = decode_records(section);
  plan::Units units;
  for (const Record& record : records) {
    if (is_safe(record.options) && record.recipe) is_safe(*record.recipe, record.source);
    const plan::Unit unit{.build = record.relocatable ? plan::Build::Relocatable : plan::Build::WholeProgram,
                          .record = record,
                          .options = record.options,
                          .targets = record.targets};
    units.insert(units.end(), 2, unit);  // Twice, so that one record is enough to make edges.
  }
  const plan::Plan plan = plan::make_plan(units, {});
  if (plan.wanted_twins.empty()) plan::cut_into_pieces(plan, units, {});
}

// The checksum would stop every changed record before its fields are read, so this one is packed afterwards.
template <uint32_t Version>
void drive_record_fields(std::string_view fields) {
  const std::string payload = zstd_compress(fields);
  drive_record(fmt::format("{}{}{}{}{}", std::string_view("AUTORDC\0", 8), bytes_of(Version),
                           bytes_of(static_cast<uint32_t>(payload.size())), payload,
                           Version == 1 ? "" : bytes_of(uint64_t{0})));
}

// Each of the library's files lends to an importer of all that it defines.
void drive_lending(std::string_view section) {
  const Lending lending = decode_lending(section);
  plan::Units units;
  Record importer{
      .source = {}, .toolkit_version = {}, .relocatable = true, .targets = {}, .options = {}, .summary = {}};
  DeviceSymbol kernel{"kernel", SymbolKind::Kernel, Linkage::Strong, true};
  for (const LentFile& file : lending.files) {
    units.push_back({.record = file.record,
                     .origin = plan::Origin{file.library, file.numbers_functions},
                     .options = file.record.options,
                     .targets = file.record.targets});
    units.back().origin->pointers = lending.pointers;
    for (const DeviceSymbol& symbol : file.record.twin->summary.symbols) {
      kernel.uses.push_back(static_cast<uint32_t>(importer.summary.symbols.size()));
      importer.summary.symbols.push_back({symbol.name, symbol.kind, Linkage::Imported});
    }
  }

  for (const LentSymbol& symbol : lending.symbols) {
    require(is_plain(symbol.stamp), "a stamp is an identifier");
    units[symbol.file].origin->lent[symbol.symbol] = symbol;
    if (symbol.prototype) units[symbol.file].pointer_targets[symbol.symbol] = *symbol.prototype;
  }
  importer.summary.symbols.push_back(kernel);
  units.push_back({.build = plan::Build::Relocatable, .record = importer});
  plan::cut_into_pieces(plan::make_plan(units, {}), units, {});
}

// As for a record. The fields have their length before them, and the files' records after them.
void drive_lending_fields(std::string_view bytes) {
  const std::string payload = zstd_compress(slice(bytes, 4, load<uint32_t>(bytes, 0)));
  drive_lending(fmt::format("AUTORDCL{}{}{}{}", bytes_of(kLendingVersion),
                            bytes_of(static_cast<uint32_t>(payload.size())), payload,
                            bytes.substr(4 + load<uint32_t>(bytes, 0))));
}

constexpr std::string_view kPtxSample = R"(.version 8.0
.target sm_90 /* comment */
.extern .global .align 4 .u32 outside;
.extern .shared .align 16 .b8 dynamic[];
.weak .func .attribute(.unified(1, 2)) (.param .b32 r) area(.param .align 8 .b8 p[16]);
.weak .global .attribute(.managed) .v2 .u64 table[2] = {0, area, generic(outside)};
.visible .entry kernel(.param .u64 p) .maxntid 1, 1, 1 .pragma "nounroll"; {
$again: .loc 1 2 3
  { shape: .callprototype (.param .b32 _) _ (.param .b64 _); call (r), %rd1, (p), shape; call.uni area, (p); }
  @%p1 bra $again;
}
.section .debug_str { .b8 1 }
)";

constexpr std::string_view kPointerCallSample = R"(.version 8.0
.target sm_90
.extern .shared .align 16 .b8 dynamic[];
.const .b32 gain = 2;
.func (.param .b32 r) one(.param .b32 a) { .shared .b8 kept[4]; .loc 1 2 3, function_name $name, inlined_at 1 4 5
  ld.shared::cta.u32 %r1, [kept]; ret; }
.weak .func (.param .b32 r) two(.param .b32 a) .noreturn { { call.uni (r), one, (a); } }
.visible .global .u64 table[2] = {one, two};
.visible .entry kernel() .maxntid 1 {
  { .param .b32 a; st.param.b32 [a], %r1; ld.v2.u64 {%rd1, %rd2}, [table]; .param .b32 r;
    shape: .callprototype (.param .b32 _) _ (.param .b32 _); call (r), %rd1, (a), shape; ld.param.b32 %r2, [r+0]; }
  @%p1 call %rd2, shape; mov.u64 %rd3, dynamic; ld.const.b32 %r3, [gain]; { .reg .b16 gain; }
}
.file 1 "a.cu"
.section .debug_str { $name: .b8 97, 0 }
)";

// What follows a record's header, unpacked.
std::string fields_of(std::string_view record) {
  return zstd_decompress(slice(record, 16, load<uint32_t>(record, 12)));
}

}  // namespace

std::vector<Reader> readers(const fs::path& fixtures) {
  const std::string archive = read_file(fixtures / "record-v1/libportable.a");
  const Strings objects{read_file(fixtures / "record-v1/importer.o"), read_file(fixtures / "record-v1/recipe.o"),
                        std::string(ar::read(archive).members.at(0).bytes)};
  Strings fatbins, ptx{std::string(kPtxSample)}, records, fields_1, fields_2;
  for (const std::string& object : objects) {
    const elf::File file(object);
    fatbins.push_back(
        fmt::format("{}{}", file.contents(fatbin::kLoadedSection), file.contents(fatbin::kRelocatableSection)));
    for (const fatbin::Image& image : fatbin::images(fatbins.back())) {
      if (image.kind == fatbin::Kind::Ptx) ptx.push_back(image.contents());
    }
    fields_1.push_back(fields_of(records.emplace_back(file.contents(kRecordSection))));
    fields_2.push_back(
        fields_of(records.emplace_back(encode_record(decode_records(file.contents(kRecordSection)).at(0)))));
  }
  fatbins.push_back(read_file(fixtures / "concatenated.fatbin"));
  const Strings options{"-c \"a b.cu\"\r\n-DX=\\\"y\\\" -Xcompiler '-O2 -g' --std=c++17 -optf missing -o",
                        "--push-state --whole-archive -Bstatic -l x -L=lib --pop-state -T script @missing -u",
                        "/* comment */ GROUP ( \"a b.so\", AS_NEEDED ( -lm ) ) INPUT(c.o);"};
  const std::string library = read_file(fixtures / "lending-v1/libfixture.so");
  const std::string lending(elf::File(library).contents(kLendingSection));
  const std::string lending_fields = fields_of(lending);
  const std::string unpacked_lending = fmt::format("{}{}{}", bytes_of(static_cast<uint32_t>(lending_fields.size())),
                                                   lending_fields, lending.substr(16 + load<uint32_t>(lending, 12)));

  return {{"object", drive_object, objects},
          {"archive", drive_archive, {archive, ar::write({{"a-name-longer-than-16.txt", "odd"}, {"b", ""}})}},
          {"fatbin", drive_fatbin, fatbins},
          {"ptx", drive_ptx, ptx},
          {"ptx-rewriter", drive_ptx_rewriter, {std::string(kPointerCallSample), ptx.at(1)}},
          {"options", drive_options, options},
          {"record", drive_record, records},
          {"record-fields-1", drive_record_fields<1>, fields_1},
          {"record-fields-2", drive_record_fields<2>, fields_2},
          {"lending", drive_lending, {lending}},
          {"lending-fields", drive_lending_fields, {unpacked_lending}}};
}

}  // namespace autordc::test
