// What the PTX readers make of names: operands and keywords, addresses, and fingerprints.
#include <doctest/doctest.h>

#include "autordc/binary/cubin.hpp"
#include "autordc/binary/ptx_addresses.hpp"
#include "autordc/codegen/ptx/fingerprints.hpp"
#include "autordc/codegen/ptx/program.hpp"

namespace autordc {
namespace {

std::string function_with(std::string_view variables, std::string_view body) {
  return cat(".version 8.0\n.target sm_90\n", variables, "\n.weak .func f()\n{\n", body, "\n}\n");
}

bool exposes_table(std::string_view body) {
  const std::string text = function_with(".global .b8 table[8];", body);
  const std::vector<ptx::Symbol> symbols = ptx::parse(text);
  REQUIRE(symbols.back().mentions.size() == 1);
  return !ptx::exposed_by(symbols.back(), symbols).empty();
}

TEST_CASE("PTX: a keyword is no variable of that name, and an operand is no keyword") {
  const std::string text = function_with(".global .u32 bra;\n.global .u32 ret;\n.global .u32 cluster;",
                                         ".loc 1 2 3\nL: mov.u64 %rd1, bra;\n@!%p bra L;\nfence.sc::cluster;\nret;");
  const std::vector<ptx::Symbol> symbols = ptx::parse(text);
  CHECK(symbols.back().mentions == std::vector<uint32_t>{0});
  CHECK(ptx::with_names(symbols.back().body, {{"bra", "x"}, {"ret", "y"}, {"cluster", "z"}}) ==
        replace_all(symbols.back().body, ", bra;", ", x;"));
}

TEST_CASE("PTX: an address is exposed by anything but a load") {
  const std::string address = "mov.u64 %rd1, table; cvta.global.u64 %rd2, %rd1; add.s64 %rd3, %rd2, %rd9;";
  CHECK(!exposes_table("ld.global.u32 %r1, [table+4]; st.u32 [%rd9], %r1;"));
  CHECK(!exposes_table(address + "ld.v2.u32 {%r1, %r2}, [%rd3]; setp.eq.u32 %p, %r1, %r2;"));
  CHECK(exposes_table("st.global.u32 [table], %r1;"));
  CHECK(exposes_table(address + "setp.eq.u64 %p, %rd3, %rd8;"));
  CHECK(exposes_table(address + "st.param.b64 [param0], %rd3;"));
  CHECK(exposes_table(address + "mov.b64 {%r1, %r2}, %rd3; st.u32 [%rd9], %r2;"));
  CHECK(exposes_table("st.u64 [%rd9], %rd3;" + address));
}

TEST_CASE("PTX: a fingerprint follows the code, and not its numbering") {
  const auto of = [](std::string_view data, std::string_view body) {
    return ptx::fingerprints(function_with(data, body)).at("f");
  };
  const std::string first = of(".global .b8 $str[1] = {65};", "$L0: mov.u64 %rd1, $str; bra $L0;");
  CHECK(first == of(".global .b8 $str$2[1] = {65};", ".loc 1 9 9\n$L7: mov.u64 %rd1, $str$2; bra $L7;"));
  CHECK(first != of(".global .b8 $str[1] = {66};", "$L0: mov.u64 %rd1, $str; bra $L0;"));
  CHECK(first != of(".global .b8 $str[1] = {65};", "$L0: mov.u64 %rd1, $str; ret;"));
}

TEST_CASE("cubin: the most registers for a block are the last that can launch it") {
  CHECK(cubin::largest_block(64) == 1024);
  CHECK(cubin::largest_block(65) == 896);
  CHECK(cubin::largest_block(255) == 256);
  for (uint64_t registers = 1; registers <= 255; ++registers) {
    const uint64_t threads = cubin::largest_block(registers);
    const uint64_t most = cubin::most_registers(threads);
    CHECK(cubin::largest_block(most) == threads);
    CHECK((most == 255 || cubin::largest_block(most + 1) < threads));
  }
}

}  // namespace
}  // namespace autordc
