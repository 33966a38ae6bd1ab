#include <functional>
#include <random>

#include "autordc/codegen/name_patterns.hpp"
#include "autordc/codegen/ptx/constants.hpp"
#include "autordc/codegen/ptx/linker.hpp"
#include "autordc/codegen/ptx/piece.hpp"
#include "ptx_programs.hpp"

namespace autordc::test {
namespace {

TEST_CASE("ptx linker: it keeps what the roots lead to, and resolves names as a linker does") {
  const ptx::Program linked =
      ptx::link({program_of(".extern .func f(); .extern .func missing(); .weak .func w() { exit; }"
                            ".visible .entry k() { call f; call w; call missing; } .visible .entry idle() {}"),
                 program_of(".weak .func f() { trap; } .weak .func w() { trap; }"),
                 program_of(".extern .func missing(); .visible .func f() { call missing; }")},
                {"k", "absent"});
  CHECK(names_in(linked) == Strings{"f", "k", "missing", "w"});
  CHECK(definition(linked, "f").callees == Strings{"missing"});
  CHECK(contains(definition(linked, "w").body, "exit"));
  CHECK(definition(linked, "missing").is_extern());
}

TEST_CASE("ptx linker: private names and dynamic shared memory stay each part's own, and roots keep their names") {
  const auto part = [](std::string_view kernel, int alignment) {
    return program_of(cat(".global .u32 $str = ", alignment, "; .extern .shared .align ", alignment,
                          " .b8 memory[]; .entry ", kernel, "() { mov.u64 %rd1, $str; mov.u64 %rd2, memory; }"));
  };
  const ptx::Program linked =
      ptx::link({part("a", 16), part("b", 1024), program_of(".visible .global .u32 $str;")}, {"a", "b", "$str"});
  CHECK(definition(linked, "$str").linkage == ptx::Linkage::Visible);
  CHECK(contains(definition(linked, "b").body, "$str$part1; mov.u64 %rd2, memory$part1;"));
  CHECK(definition(linked, "$str$part1").body == "= 1024");
  CHECK(contains(definition(linked, "memory").signature, ".align 16"));
}

TEST_CASE("ptx linker: line information, versions and a variable that names a later one" * needs("nvcc")) {
  const auto part = [](char own, char other, std::string_view head) {
    return program_of(cat(".extern .global .u64 v", other, "; .visible .global .u64 v", own,
                          own == 'a' ? " = generic(vb)" : "", ";\n.visible .entry k", own,
                          "() {\n.loc 1 5 0\n.loc 1 6 0, function_name $name, inlined_at 1 5 0\nret; }\n", ".file 1 \"",
                          own, ".cu\"\n.section .debug_str { $name: .b8 97, 0 }"),
                      head);
  };
  const ptx::Program linked =
      ptx::link({part('a', 'b', ".version 7.8\n.target sm_90\n"), part('b', 'a', ".version 8.0\n.target sm_80\n")},
                {"ka", "kb", "va"});
  CHECK(cat(linked.version, ' ', linked.target) == "8.0 sm_90");
  CHECK(linked.files.at(2) == "\"b.cu\"");
  CHECK(contains(definition(linked, "kb").body, ".loc 2 6 0, function_name $name$part1, inlined_at 2 5 0"));
  check_assembles(linked);
}

TEST_CASE("ptx linker: each kernel of random parts leads to the same code after the link, and after writing it") {
  constexpr size_t kParts = 4;
  constexpr size_t kFunctions = 4;
  // A body's number tells whose it is, whatever its name has become.
  const std::function<std::string(const ptx::Program&, const std::string&)> trace =
      [&trace](const ptx::Program& program, const std::string& name) {
        const ptx::Definition& function = definition(program, name);
        return function.body.substr(0, function.body.find(';')) +
               (function.callees.empty() ? "" : trace(program, function.callees[0]));
      };
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::vector<ptx::Program> parts;
    for (size_t part = 0; part < kParts; ++part) {
      std::string text = ".func f0() { nanosleep.u32 " + cat(part) + "; }";
      for (size_t index = 1; index < kFunctions; ++index)
        text += cat(".func f", index, "() { nanosleep.u32 ", index, part, "; call f", random() % index, "; }");
      parts.push_back(
          program_of(cat(text, ".visible .entry k", part, "() { ret; call f", random() % kFunctions, "; }")));
    }
    const ptx::Program linked = ptx::read(ptx::write(ptx::link(parts, ptx::visible_names(parts))));
    for (size_t part = 0; part < kParts; ++part)
      REQUIRE(trace(linked, cat('k', part)) == trace(parts[part], cat('k', part)));
  }
}

TEST_CASE("ptx piece: shared symbols are owned, weak or extern, and all else is private") {
  using plan::Holding;
  const plan::Contents contents{.symbols = {{"k", "k", true, true},
                                            {"own", "own$file1", false, true},
                                            {"theirs", "theirs", false, true, Holding::Extern},
                                            {"count", "count", false, false, Holding::Weak},
                                            {"nowhere", "nowhere", false, false, Holding::Weak, true}},
                                .dynamic_arrays = {{"memory", 128}}};
  const ptx::Program program =
      ptx::shape_piece(
          {program_of(".func taken() {} .global .u32 own; .visible .global .u64 theirs = taken; .global .u32 count = 1;"
                      ".extern .global .u32 nowhere; .extern .global .u32 lost; .extern .shared .align 4 .b8 memory[];"
                      ".visible .func f() { use own, theirs, count, nowhere, lost, memory; } .entry k() { call f; }")},
          contents)
          .program;
  const std::string text = ptx::write(program);
  for (const char* line :
       {"\n.visible .global .u32 own$file1;", "\n.extern .global .u64 theirs;", "\n.weak .global .u32 count = 1;",
        "\n.weak .global .u32 nowhere;", ".align 128 .b8 memory[]", "\n.func f()", "\n.visible .entry k()"})
    CHECK(text.c_str() == doctest::Contains(line));
  CHECK(!contains(text, "taken"));
  CHECK(ptx::undefined_variables(program, contents) == Strings{"lost"});
}

TEST_CASE("ptx program: variables that name each other are written so that they can be read") {
  const ptx::Program cycle =
      program_of(".extern .global .u64 b; .visible .global .u64 a = b; .visible .global .u64 b = a;");
  const ptx::Program again = ptx::read(ptx::write(cycle));
  CHECK(definition(again, "a").mentions == Strings{"b"});
  CHECK(definition(again, "b").mentions == Strings{"a"});
}

TEST_CASE("ptx constants: those that no initialiser ties move out, and are then reached by their offsets") {
  const std::string user =
      ".extern .const .b32 theirs; .const .b32 own = 7; .entry k() { ld.const.b32 %r1, [own+4]; { .reg .b16 theirs; "
      "mov.b16 theirs, 0; } mov.u64 %rd1, theirs; "
      "}";
  const ptx::Constants tied =
      ptx::constants_of(program_of(user + ".const .b32 seen; .global .u64 pointer = generic(seen);"));
  CHECK(tied.is_tied);
  CHECK(names_in(ptx::read(tied.movable)) == Strings{"own"});

  ptx::Program program = program_of(user);
  CHECK(!ptx::constants_of(program).is_tied);
  ptx::address_constants(program, {{"own", "own$piece1", 16}, {"theirs", "theirs", 32}});
  const ptx::Program written = ptx::read(ptx::write(program));
  CHECK(names_in(written) == Strings{"k", "own$piece1"});
  CHECK(definition(written, "own$piece1").is_extern());
  CHECK(contains(definition(written, "k").body,
                 "[own$piece1+16+4];\n{\n.reg .b16 theirs;\nmov.b16 theirs, 0;\n}\nmov.u64 %rd1, own$piece1+32;"));
}

TEST_CASE("ptx program: a register cap leaves a kernel's own bounds alone") {
  ptx::Program program = program_of(".entry free() { ret; } .entry bound() .maxntid 64 { ret; }");
  for (ptx::Definition& kernel : program.definitions) kernel.cap_registers(32);
  CHECK(contains(definition(program, "free").directives, ".maxnreg 32"));
  CHECK(!contains(definition(program, "bound").directives, ".maxnreg"));
}

TEST_CASE("name patterns: their number is bounded, and they match every wanted name") {
  Strings wanted;
  Strings unwanted;
  for (size_t number = 0; number < 5000; ++number)
    (number % 2 == 0 ? wanted : unwanted).push_back(cat("_Z4stepILi", number, "EEvv"));
  const Strings patterns = codegen::name_patterns(wanted, unwanted);
  CHECK(patterns.size() <= codegen::kMostPatterns);
  for (const std::string& name : wanted)
    REQUIRE(std::ranges::any_of(patterns, [&name](const std::string& pattern) { return name.starts_with(pattern); }));
  CHECK(codegen::name_patterns(wanted, {"_Z5otherv"}) == Strings{"_Z4"});
}

}  // namespace
}  // namespace autordc::test
