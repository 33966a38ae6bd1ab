#include "autordc/plan/assembly.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

bool prefers_relocatable(std::string_view kernel, std::string_view helper = "") {
  const std::string text =
      cat(".version 8.0\n.extern .func vprintf();\n.func helper() {", helper, "}\n.entry kernel() {", kernel, "}");
  return plan::prefers_relocatable_assembly(ptx::parse(text));
}

TEST_CASE("assembly: calls through pointers must weigh as much as direct ones") {
  CHECK(!prefers_relocatable(""));
  CHECK(!prefers_relocatable("call helper;"));
  CHECK(prefers_relocatable("call %rd1;"));
  CHECK(prefers_relocatable("call %rd1; call helper;"));
  CHECK(!prefers_relocatable("call %rd1; call helper; call helper;"));
  CHECK(prefers_relocatable("call %rd1; call vprintf; call vprintf;"));
}

TEST_CASE("assembly: loops weigh, also through direct calls") {
  CHECK(prefers_relocatable("call helper; call helper; $loop: call %rd1; bra $loop;"));
  CHECK(!prefers_relocatable("call %rd1; call %rd1; $loop: call helper; bra $loop;"));
  CHECK(prefers_relocatable("$loop: call helper; bra $loop;", "call %rd1; call %rd1;"));
}

TEST_CASE("assembly: code that no kernel calls has no weight, and recursion ends") {
  CHECK(!prefers_relocatable("", "call %rd1;"));
  CHECK(!prefers_relocatable("call helper;", "call helper; call helper; call %rd1;"));
}

TEST_CASE("assembly: hundreds of overlapping loops do not overflow the weights") {
  std::string labels;
  std::string branches;
  for (int loop = 0; loop < 300; ++loop) {
    labels += cat("$state", loop, ": ");
    branches += cat("bra $state", loop, "; ");
  }
  CHECK(prefers_relocatable(cat(labels, "call %rd1;", branches)));
}

}  // namespace
}  // namespace autordc::test
