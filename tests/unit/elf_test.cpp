#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf_editor.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

elf::Symbol elf_symbol(const std::vector<elf::Symbol>& symbols, std::string_view name) {
  const auto found = std::ranges::find(symbols, name, &elf::Symbol::name);
  if (found == symbols.end()) throw std::runtime_error(fmt::format("no symbol {}", name));
  return *found;
}

std::string compile_host_object() {
  succeed({{"g++", "-fPIC", "-c", fixture("host.cpp"), "-o", "host.o"}});
  return read_file("host.o");
}

// The local symbol `last` is in the last of `count` sections of its own, and holds 42.
std::string object_with_sections(size_t count) {
  std::string text;
  for (size_t section = 0; section < count; ++section) text += fmt::format(".section .data.{},\"aw\"\n", section);
  write_file("many.s", text + "last: .byte 42\n");
  shell("as many.s -o many.o");
  return read_file("many.o");
}

TEST_CASE("elf: sections and symbols of an object and of a shared library" * needs("g++")) {
  const InScratch scratch;
  const std::string bytes = compile_host_object();
  const elf::File file(bytes);
  CHECK(file.source_name() == "host.cpp");
  CHECK(load<int>(file.contents(".data"), 0) == 1);
  CHECK(file.contents(".missing").empty());
  CHECK_REFUSED(file.contents(file.sections().size()), "out of range");
  const std::vector<elf::Symbol> globals = file.symbols(elf::Scope::Global);
  CHECK(elf_symbol(globals, "provided").type() == STT_FUNC);
  CHECK(elf_symbol(globals, "replaceable").binding() == STB_WEAK);
  CHECK(!elf_symbol(globals, "needed").is_defined());
  CHECK_THROWS(elf_symbol(globals, "hidden"));
  CHECK(elf_symbol(file.symbols(elf::Scope::All), "hidden").binding() == STB_LOCAL);

  shell("g++ -shared -s host.o -o host.so");
  const std::string library = read_file("host.so");
  CHECK(elf_symbol(elf::File(library).symbols(elf::Scope::Global), "provided").is_defined());
  CHECK_REFUSED(elf::Editor(library), "not a relocatable object");
}

TEST_CASE("elf: other kinds, and counts past the file's size, are refused") {
  const std::string bytes = read_file(fixture("record-v1/recipe.o"));
  CHECK_REFUSED(elf::File(std::string(bytes).replace(EI_CLASS, 1, "\1")), "not a 64-bit little-endian");
  CHECK_REFUSED(elf::File(std::string(bytes).replace(EI_DATA, 1, "\2")), "not a 64-bit little-endian");
  std::string endless = bytes;
  endless.replace(offsetof(Elf64_Ehdr, e_shnum), 2, bytes_of(uint16_t{0}));
  endless.replace(elf::File(bytes).header().e_shoff + offsetof(Elf64_Shdr, sh_size), 8, bytes_of(UINT64_MAX));
  CHECK_REFUSED(elf::File(endless), "cut short or damaged");
}

TEST_CASE("elf editor: the linker takes each kind of edit" * needs("g++")) {
  const InScratch scratch;
  const std::string bytes = compile_host_object();
  elf::Editor editor(bytes);
  editor.add_section(".kept", "kept text", 0);
  editor.add_section(".excluded", "excluded text", SHF_EXCLUDE);
  editor.discard_section(".comment");
  editor.rename_section(".data", ".data.renamed");
  editor.rename_symbol(elf_symbol(editor.symbols(), "needed"), "supplied");
  editor.add_alias(elf_symbol(editor.symbols(), "hidden"), "revealed", STV_HIDDEN);
  const std::string edited = editor.finish();

  const elf::File file(edited);
  CHECK(file.contents(".comment").empty());
  CHECK(file.contents(".data.renamed") == editor.file().contents(".data"));
  CHECK(file.contents(".text") == editor.file().contents(".text"));
  const elf::Symbol alias = elf_symbol(file.symbols(elf::Scope::Global), "revealed");
  CHECK(alias.binding() == STB_WEAK);
  CHECK(ELF64_ST_VISIBILITY(alias.entry.st_other) == STV_HIDDEN);

  write_file("edited.o", edited);
  write_file("main.c", "int revealed(int); int supplied(int x) { return x + 1; } int main() { return revealed(40); }");
  CHECK(shell("gcc main.c edited.o -o app && { ./app || echo $?; }") == "42\n");
  CHECK(contains(read_file("app"), "kept text"));
  CHECK(!contains(read_file("app"), "excluded text"));
}

TEST_CASE("elf editor: the symbol table is never discarded") {
  const std::string bytes = read_file(fixture("record-v1/recipe.o"));
  elf::Editor editor(bytes);
  CHECK_REFUSED(editor.discard_section(".symtab"), "the symbol table is named .symtab");
}

TEST_CASE("elf editor: an added section takes the count to 65280, which the file header cannot hold" * needs("as")) {
  const InScratch scratch;
  const size_t others = elf::File(object_with_sections(0)).sections().size();
  const std::string bytes = object_with_sections(SHN_LORESERVE - 3 - others);
  elf::Editor editor(bytes);
  REQUIRE(editor.file().header().e_shnum != 0);
  for (size_t count = editor.file().sections().size(); count < SHN_LORESERVE; ++count) editor.add_section(".x", "x", 0);
  const std::string edited = editor.finish();
  CHECK(elf::File(edited).sections().size() == SHN_LORESERVE);
  write_file("edited.o", edited);
  CHECK(contains(shell("LC_ALL=C readelf -h edited.o"), "0 (65280)"));
}

TEST_CASE("elf editor: an alias keeps a section index past 65280" * needs("as")) {
  const InScratch scratch;
  const std::string bytes = object_with_sections(66000);
  elf::Editor editor(bytes);
  REQUIRE(editor.file().header().e_shstrndx == SHN_XINDEX);
  CHECK(editor.file().contents(".data.65999") == "*");
  editor.add_alias(elf_symbol(editor.symbols(), "last"), "alias", STV_DEFAULT);
  editor.add_section(".added", "text", SHF_EXCLUDE);
  const std::string edited = editor.finish();
  CHECK(elf::File(edited).contents(".added") == "text");
  write_file("edited.o", edited);
  CHECK(contains(shell("objdump -t edited.o | grep alias"), ".data.65999"));
}

}  // namespace
}  // namespace autordc::test
