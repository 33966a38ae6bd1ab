// What the PTX readers make of names: operands and keywords, and fingerprints.
#include <doctest/doctest.h>

#include "autordc/binary/cubin.hpp"
#include "autordc/ptx/fingerprints.hpp"
#include "autordc/ptx/program.hpp"

namespace autordc {
namespace {

std::string function_with(std::string_view variables, std::string_view body) {
  return fmt::format(".version 8.0\n.target sm_90\n{}\n.weak .func f()\n{{\n{}\n}}\n", variables, body);
}

TEST_CASE("PTX: a keyword is no variable of that name, and an operand is no keyword") {
  const std::string text = function_with(".global .u32 bra;\n.global .u32 ret;\n.global .u32 cluster;",
                                         ".loc 1 2 3\nL: mov.u64 %rd1, bra;\n@!%p bra L;\nfence.sc::cluster;\nret;");
  const std::vector<ptx::Symbol> symbols = ptx::parse(text);
  CHECK(symbols.back().mentions == std::vector<uint32_t>{0});
  CHECK(ptx::with_names(symbols.back().body, {{"bra", "x"}, {"ret", "y"}, {"cluster", "z"}}) ==
        replace_all(symbols.back().body, ", bra;", ", x;"));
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
