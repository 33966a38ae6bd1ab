#include <functional>
#include <random>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/name_patterns.hpp"
#include "autordc/codegen/piece_shape.hpp"
#include "autordc/ptx/constants.hpp"
#include "autordc/ptx/linker.hpp"
#include "autordc/ptx/parameters.hpp"
#include "autordc/ptx/splitter.hpp"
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
    return program_of(
        fmt::format(".global .u32 $str = {}; .extern .shared .align {} .b8 memory[]; .entry {}() {{ mov.u64 %rd1, "
                    "$str; mov.u64 %rd2, memory; }}",
                    alignment, alignment, kernel));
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
    return program_of(fmt::format(".extern .global .u64 v{}; .visible .global .u64 v{}{};\n"
                                  ".visible .entry k{}() {{\n"
                                  ".loc 1 5 0\n"
                                  ".loc 1 6 0, function_name $name, inlined_at 1 5 0\n"
                                  "ret; }}\n"
                                  ".file 1 \"{}.cu\"\n"
                                  ".section .debug_str {{ $name: .b8 97, 0 }}",
                                  other, own, own == 'a' ? " = generic(vb)" : "", own, own),
                      head);
  };
  const ptx::Program linked =
      ptx::link({part('a', 'b', ".version 7.8\n.target sm_90\n"), part('b', 'a', ".version 8.0\n.target sm_80\n")},
                {"ka", "kb", "va"});
  CHECK(fmt::format("{} {}", linked.version, linked.target) == "8.0 sm_90");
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
      std::string text = ".func f0() { nanosleep.u32 " + std::to_string(part) + "; }";
      for (size_t index = 1; index < kFunctions; ++index)
        text += fmt::format(".func f{}() {{ nanosleep.u32 {}{}; call f{}; }}", index, index, part, random() % index);
      parts.push_back(
          program_of(fmt::format("{}.visible .entry k{}() {{ ret; call f{}; }}", text, part, random() % kFunctions)));
    }
    const ptx::Program linked = ptx::read(ptx::write(ptx::link(parts, ptx::visible_names(parts))));
    for (size_t part = 0; part < kParts; ++part)
      REQUIRE(trace(linked, fmt::format("k{}", part)) == trace(parts[part], fmt::format("k{}", part)));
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
  const ptx::Program program = ptx::shape_piece(
      {program_of(".func taken() {} .global .u32 own; .visible .global .u64 theirs = taken; .global .u32 count = 1;"
                  ".extern .global .u32 nowhere; .extern .global .u32 lost; .extern .shared .align 4 .b8 memory[];"
                  ".visible .func f() { use own, theirs, count, nowhere, lost, memory; } .entry k() { call f; }")},
      contents);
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
                 "[own$piece1+16+4]; { .reg .b16 theirs; mov.b16 theirs, 0; } mov.u64 %rd1, own$piece1+32;"));
}

TEST_CASE("ptx constants: an index counts elements, and the bank is of bytes") {
  ptx::Program program = program_of(
      ".const .b8 bytes[8]; .const .b32 words[8];"
      ".entry k() { ld.const.b8 %r1, bytes[%r2+1]; ld.const.b32 %r1, words[3]; }");
  ptx::address_constants(program, {{"words", "words", 16}, {"bytes", "bytes", 64}});
  CHECK(contains(definition(program, "k").body, "words[%r2+1+64]; ld.const.b32 %r1, words[(3)*4+16];"));
  CHECK(definition(program, "words").signature.ends_with(".b8 words[32]"));
}

TEST_CASE("ptx bodies: a brace counts after anything that has no semicolon") {
  for (const std::string end :
       {"DONE\n:", "DONE /* end */ :", "#line 7 \"x.ptx\"\n", ".target sm_75\n", ".loc 1 2 3\n"})
    CHECK(names_in(program_of(".entry k() { { trap; " + end + " } ret; } .entry m() { ret; }")) == Strings{"k", "m"});
}

TEST_CASE("ptx splitter: each file gets a text, and only what another file names leaves it" * needs("nvcc")) {
  const ptx::Program app = program_of(".extern .func f(); .visible .entry k() { call f; ret; }");
  const ptx::Program library = program_of(".func helper() { ret; } .visible .func f() { call helper; ret; }");
  const ptx::Program piece = ptx::shape_piece({app, library}, {.symbols = {{"k", "k", true, true}}});

  const std::vector<ptx::Program> files = ptx::split_by_file(piece, "piece1");
  REQUIRE(files.size() == 2);
  const std::string copy = name_in_scope("piece1", "f");
  CHECK(names_in(files[0]) == Strings{copy, "k"});
  CHECK(definition(files[0], copy).is_extern());
  CHECK(definition(files[1], copy).linkage == ptx::Linkage::Visible);
  CHECK(definition(files[1], "helper").linkage == ptx::Linkage::Private);
  CHECK(names_in(ptx::split_by_file(piece, std::nullopt)[0]) == Strings{"f", "k"});
  check_assembles(files[1]);
}

TEST_CASE("symbol names: a copy's name demangles, with the original's in it") {
  const auto copy_of = [](std::string_view name) { return demangle(name_in_scope("copy", name)); };
  CHECK(copy_of("area") == "copy::area");
  CHECK(copy_of("_ZNK5Plane4meetERK3RayS2_") == "copy::Plane::meet(Ray const&, Ray const&) const");
  CHECK(copy_of("_Z5twiceIfET_S0_") == "float copy::twice<float>(float)");
  CHECK(copy_of("_ZThn8_N1A1fEv") == "non-virtual thunk to copy::A::f()");
}

TEST_CASE("ptx parameters: the address of one must be made generic before it is passed on") {
  const auto leaks = [](std::string_view conversion) {
    const ptx::Program program =
        program_of(fmt::format(".func f(); .entry k(.param .b8 k_param_0[8]) {{ mov.b64 %rd1, k_param_0; {} add.s64 "
                               "%rd3, %rd2, 4; st.param.b64 [param0], %rd3; call f; }}",
                               conversion));
    return ptx::kernels_that_leak_offsets(program) == Strings{"k"};
  };
  CHECK(leaks("mov.u64 %rd2, %rd1;"));
  CHECK(leaks("mad.lo.s64 %rd2, %rd7, 20, %rd1;"));
  CHECK(!leaks("cvta.param.u64 %rd2, %rd1;"));
  CHECK(!leaks("ld.param.u64 %rd2, [%rd1];"));
}

TEST_CASE("ptx program: a kernel's own cap gives way only to a lower one") {
  ptx::Program program = program_of(".entry high() .maxnreg 128 { ret; } .entry low() .maxnreg 40 { ret; }");
  for (ptx::Definition& kernel : program.definitions) kernel.lower_register_cap(64);
  CHECK(trim(definition(program, "high").directives) == ".maxnreg 64");
  CHECK(trim(definition(program, "low").directives) == ".maxnreg 40");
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
    (number % 2 == 0 ? wanted : unwanted).push_back(fmt::format("_Z4stepILi{}EEvv", number));
  const Strings patterns = codegen::name_patterns(wanted, unwanted);
  CHECK(patterns.size() <= codegen::kMostPatterns);
  for (const std::string& name : wanted)
    REQUIRE(std::ranges::any_of(patterns, [&name](const std::string& pattern) { return name.starts_with(pattern); }));
  CHECK(codegen::name_patterns(wanted, {"_Z5otherv"}) == Strings{"_Z4"});
}

}  // namespace
}  // namespace autordc::test
