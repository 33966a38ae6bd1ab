#include "autordc/toolkit/lowered.hpp"

#include "autordc/toolkit/preprocessed.hpp"
#include "autordc/toolkit/stub.hpp"
#include "autordc/toolkit/toolkit.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

Strings users_functions(const LoweredCode& code) {
  Strings lines;
  for (const LoweredFunction& function : code.functions()) {
    if (function.from_toolkit || function.name.starts_with("_ZN")) continue;
    lines.push_back(
        fmt::format("{}{}{}", function.name, function.is_kernel ? " kernel" : "", function.is_inline ? " inline" : ""));
  }
  sort_unique(lines);
  return lines;
}

TEST_CASE("lowered code: what the real front end makes of shapes.cu" * needs("nvcc")) {
  const InScratch scratch;
  const Transcript transcript(
      succeed({{real_context().nvcc().path, "-v", "-keep", "-fatbin", "-arch=sm_90", fixture("shapes.cu")}}));
  const DevicePass pass = transcript.device_passes().at(0);
  const std::string text = read_file(pass.lowered);
  ToolkitHeaders headers(transcript);
  const LoweredCode code(text, headers);

  CHECK(users_functions(code) == Strings{"_Z4makePP5Shape kernel", "_Z6middlei inline", "_Z6unusedRK9Unrelated",
                                         "_Z7deepesti", "_Z7measurePP5ShapePfi kernel"});
  CHECK(code.reaches({"table"}));
  CHECK(!code.reaches({"_Z6unusedRK9Unrelated"}));
  CHECK(code.variable("missing") == nullptr);
  REQUIRE(code.variable("table") != nullptr);
  REQUIRE(code.variable("limit") != nullptr);
  CHECK(!code.variable("table")->is_const);
  CHECK(code.variable("limit")->is_const);
  CHECK(code.polymorphic_roots("_ZTV6Square") == Strings{"5Shape"});
  CHECK(code.polymorphic_roots("_ZTV7Unknown") == Strings{"5Shape", "9Unrelated"});

  Strings externs;
  for (const RegisteredVariable& variable : registered_variables(read_file(pass.stub))) {
    if (variable.is_extern) externs.push_back(variable.name);
  }
  CHECK(externs == Strings{"outside"});

  for (size_t size = 0; size < text.size(); size += 1 + text.size() / 500) {
    REQUIRE(LoweredCode(text.substr(0, size), headers).polymorphic_roots("_ZTV7Unknown").size() <= 2);
  }
}

TEST_CASE("lowered code: line markers tell the toolkit's code from the user's") {
  const InScratch scratch;
  write_file("a.ii", R"(# 1 "/toolkit/include/cuda_runtime.h" 1
# 1 "/toolkit/include/driver_types.h" 1
# 9 "/toolkit/include/cuda_runtime.h" 2
# 1 "<command-line>" 2
# 1 "/toolkit/include/cuda_mine.h" 1
)");
  const Transcript transcript("#$ TOP=/toolkit\n#$ INCLUDES=-I/toolkit/include\n#$ gcc -E a.cu -o a.ii\n");
  ToolkitHeaders headers(transcript);
  const LoweredCode code(R"(# 1 "/toolkit/include/driver_types.h"
static __device__ __var_used__ const char *names[2];
# 7 "/toolkit/include/cuda_mine.h"
static __device__ __var_used__ int (*const handler)(int) = target;
___device__(static __no_sc__) int target(int x){ return x; }
)",
                         headers);
  REQUIRE(code.variable("names") != nullptr);
  REQUIRE(code.variable("handler") != nullptr);
  CHECK(code.variable("names")->from_toolkit);
  CHECK(!code.variable("names")->is_const);
  CHECK(!code.variable("handler")->from_toolkit);
  CHECK(code.variable("handler")->is_const);
  CHECK(code.reaches({"target"}));
}

}  // namespace
}  // namespace autordc::test
