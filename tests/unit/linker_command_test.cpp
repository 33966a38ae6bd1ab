#include "autordc/options/linker_command.hpp"

#include "autordc/link/inputs/file_search.hpp"
#include "autordc/options/linker_script.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

LinkerCommand linker_line(std::string_view line) { return parse_linker_command(split(line, ' ')); }

Strings described(const std::vector<LinkerInput>& inputs) {
  Strings lines;
  for (const LinkerInput& input : inputs) {
    lines.push_back(fmt::format("{}{}{}{}", input.is_library ? "-l" : "", input.name,
                                input.whole_archive ? " whole" : "", input.static_only ? " static" : ""));
  }
  return lines;
}

TEST_CASE("linker command: the values of options are not inputs") {
  const LinkerCommand command = linker_line(
      "-plugin lto.so -plugin-opt=-fresolution=r --build-id -m elf_x86_64 --hash-style=gnu -dynamic-linker ld.so -pie "
      "-z relro -o app crt1.o -rpath lib -soname x.so --version-script v.map -Map m --as-needed a.o -lm");
  CHECK(described(command.inputs) == Strings{"crt1.o", "a.o", "-lm"});
  CHECK(command.output == "app");
  CHECK(!command.shared);
  CHECK(!command.partial);
}

TEST_CASE("linker command: values come joined, apart or after an equals sign") {
  const LinkerCommand command = linker_line(
      "-la -l b --library=c --library d -Le -L f --library-path=g -L=h -oout -Ts.ld -u one --undefined=two -e three "
      "--dependency-file=d.d --sysroot=root -shared -r");
  CHECK(described(command.inputs) == Strings{"-la", "-lb", "-lc", "-ld", "s.ld"});
  CHECK(command.inputs[1].word == 1);
  CHECK(command.inputs[1].word_count == 2);
  CHECK(command.inputs[2].word_count == 1);
  CHECK(command.library_folders == Strings{"e", "f", "g", "=h"});
  CHECK(command.required_symbols == Strings{"one", "two", "three"});
  CHECK(command.output == "out");
  CHECK(command.listings.at(0).path == "d.d");
  CHECK(command.sysroot == "root");
  CHECK(command.shared);
  CHECK(command.partial);
}

TEST_CASE("linker command: a long option may be abbreviated, but a shorter option is not another's start") {
  const LinkerCommand command = linker_line(
      "--whole a.a -no-whole-arch b.a --trace c.o -export-dynamic d.o --sona x.so --version-scr=v.map --undef one "
      "--out-impl x.lib -libverbs -maarch64linux -merge-exidx-entries -share");
  CHECK(described(command.inputs) == Strings{"a.a whole", "b.a", "c.o", "d.o", "-libverbs"});
  CHECK(command.required_symbols == Strings{"one"});
  CHECK(command.emulation == "aarch64linux");
  CHECK(command.shared);
}

TEST_CASE("linker command: files after -b binary are no inputs") {
  const LinkerCommand command = linker_line(
      "a.o -b binary data.o -ldata -build-id more.o --format=default b.o -bbinary c.bin -belf64-x86-64 d.o");
  CHECK(described(command.inputs) == Strings{"a.o", "b.o", "d.o"});
}

TEST_CASE("linker command: a map may be named after the output") {
  CHECK(has(Listing{"Map", "maps"}.possible_files("bin/app"), "maps/app.map"));
  CHECK(has(Listing{"Map", "%"}.possible_files("bin/app"), "bin/app.map"));
  CHECK(Listing{"Map", "%.txt"}.possible_files("bin/app") == Strings{"%.txt", "bin/app.txt"});
}

TEST_CASE("linker command: a symbol may be joined to -u") {
  CHECK(linker_line("-uwanted -unique -unresolved-symbols=ignore-all -undefined-version -use-android-relr-tags")
            .required_symbols == Strings{"wanted"});
}

TEST_CASE("linker command: inputs have the state of their place") {
  const LinkerCommand command = linker_line(
      "--pop-state a --whole-archive b --push-state -Bstatic --no-whole-archive c --pop-state d --no-whole-archive "
      "-static e -Bdynamic f");
  CHECK(described(command.inputs) == Strings{"a", "b whole", "c static", "d whole", "e static", "f"});
}

TEST_CASE("linker command: response files nest, within a limit") {
  const InScratch scratch;
  write_file("outer", "'a b.o'\r\n@inner -o");
  write_file("inner", "c.o");
  const LinkerCommand command = linker_line("@outer app @missing");
  CHECK(command.words == Strings{"a b.o", "c.o", "-o", "app", "@missing"});
  CHECK(command.output == "app");
  write_file("inner", "@outer");
  CHECK_REFUSED(linker_line("@outer"), "16 levels");
}

TEST_CASE("linker command: libraries are found as ld finds them") {
  const InScratch scratch;
  shell("mkdir -p one two root/lib && touch one/libx.a two/libx.so two/liby.a two/liby.so root/lib/libz.a");
  shell("mkdir lib32 root/own && touch lib32/libx.a root/own/libw.a");
  const auto found = [](std::string_view line) {
    const LinkerCommand command = linker_line(line);
    FileSearch search(command, [] { return Strings{"=/own"}; });
    const auto is_for_this_machine = [](const fs::path& path) { return !contains(path.native(), "32"); };
    return search.find(command.inputs.at(0), is_for_this_machine).value_or("nothing").native();
  };
  CHECK(found("-lx -Lone -Ltwo") == "one/libx.a");
  CHECK(found("-Lone -Ltwo -ly") == "two/liby.so");
  CHECK(found("-Ltwo -Bstatic -ly") == "two/liby.a");
  CHECK(found("-Ltwo -l:liby.a") == "two/liby.a");
  CHECK(found("--sysroot=root -L=/lib -lz") == "root/lib/libz.a");
  CHECK(found("--sysroot=root -L$SYSROOT/own -lw") == "root/own/libw.a");
  CHECK(found("--sysroot=root -lw") == "root/own/libw.a");
  CHECK(found("-Llib32 -Ltwo -lx") == "two/libx.so");
  CHECK(found("-Lone libx.a") == "nothing");
  CHECK(found("one/libx.a") == "one/libx.a");
  CHECK(found("--sysroot=root -lx") == "nothing");
}

TEST_CASE("linker script: a name is looked for beside the script, and an absolute one in the script's sysroot") {
  const InScratch scratch;
  shell("mkdir -p root/lib far && touch root/lib/c.ld root/lib/a.o a.o b.o far/c.o outside.ld");
  FileSearch search(linker_line("--sysroot=root -Lfar"));
  const auto found = [&search](const std::string& name, const fs::path& script) {
    return search.find({.name = name}, is_file, script).value_or("nothing").native();
  };
  CHECK(found("a.o", "root/lib/c.ld") == "root/lib/a.o");
  CHECK(found("b.o", "root/lib/c.ld") == "b.o");
  CHECK(found("c.o", "root/lib/c.ld") == "far/c.o");
  CHECK(found("/lib/a.o", "root/lib/c.ld") == "root/lib/a.o");
  CHECK(found("/lib/a.o", "outside.ld") == "nothing");
}

TEST_CASE("linker script: it names files, libraries and folders") {
  const std::string_view text =
      "/* GROUP(no.a) */ OUTPUT_FORMAT(elf64-x86-64)\r\nGROUP ( /lib/c.so.6, AS_NEEDED ( \"a b.so\" ) -lm )\n"
      "# INPUT(no.o)\nINCLUDE more.ld SEARCH_DIR(\"=/lib\"); SECTIONS { .text : { *(.text) } } INPUT(last.o); /*";
  Strings entries;
  for (const ScriptEntry& entry : read_linker_script(text))
    entries.push_back(fmt::format("{} {} {}", "flD"[static_cast<int>(entry.kind)], entry.name,
                                  text.substr(entry.offset, entry.length)));
  CHECK(entries == Strings{"f /lib/c.so.6 /lib/c.so.6", "f a b.so \"a b.so\"", "l m -lm", "f more.ld more.ld",
                           "D =/lib \"=/lib\"", "f last.o last.o"});
}

}  // namespace
}  // namespace autordc::test
