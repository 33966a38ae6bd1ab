#include "autordc/options/linker_command.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

LinkerCommand linker_line(std::string_view line) { return parse_linker_command(split(line, ' ')); }

Strings described(const std::vector<LinkerInput>& inputs) {
  Strings lines;
  for (const LinkerInput& input : inputs) {
    lines.push_back(cat(input.is_library ? "-l" : "", input.name, input.whole_archive ? " whole" : "",
                        input.static_only ? " static" : ""));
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
  CHECK(has(command.listings, "d.d"));
  CHECK(command.sysroot == "root");
  CHECK(command.shared);
  CHECK(command.partial);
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
  const auto found = [](std::string_view line) {
    const LinkerCommand command = linker_line(line);
    return locate(command.inputs.at(0), command).value_or("nothing").native();
  };
  CHECK(found("-lx -Lone -Ltwo") == "one/libx.a");
  CHECK(found("-Lone -Ltwo -ly") == "two/liby.so");
  CHECK(found("-Ltwo -Bstatic -ly") == "two/liby.a");
  CHECK(found("-Ltwo -l:liby.a") == "two/liby.a");
  CHECK(found("--sysroot=root -L=/lib -lz") == "root/lib/libz.a");
  CHECK(found("one/libx.a") == "one/libx.a");
  CHECK(found("--sysroot=root -lx") == "nothing");
}

TEST_CASE("linker script: INPUT and GROUP name files, in the script's own state") {
  const std::string_view text =
      "/* GROUP(no.a) */ OUTPUT_FORMAT(elf64-x86-64)\r\nGROUP ( /lib/c.so.6, AS_NEEDED ( \"a b.so\" ) -lm )\n"
      "SECTIONS { .text : { *(.text) } } INPUT(last.o);";
  CHECK(described(linker_script_inputs(text, {.name = "script", .is_library = true, .static_only = true})) ==
        Strings{"/lib/c.so.6 static", "a b.so static", "-lm static", "last.o static"});
}

}  // namespace
}  // namespace autordc::test
