#include "autordc/toolkit/forecast.hpp"

#include "autordc/ptx/call_graph.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

Forecast forecast_of(std::string_view header, std::string_view source) {
  std::string text = fmt::format(
      "# 0 \"a.cu\"\n"
      "# 1 \"toolkit.h\" 1\n"
      "__device__ float sinf(float);\n"
      "# 1 \"a.cuh\" 1\n"
      "{}\n"
      "# 2 \"a.cu\" 2\n"
      "{}\n",
      header, source);
  text = replace_all(text, "__device__", "__attribute__((device))");
  text = replace_all(text, "__global__", "__attribute__((global))");
  return forecast(text, [](std::string_view file) { return file == "toolkit.h"; });
}

constexpr std::string_view kCallsF = "__global__ void k(float* p) { *p = f(sinf(*p)); }";

TEST_CASE("forecast: a kernel that names a function without a body") {
  CHECK(forecast_of("__device__ float f(float);", kCallsF) == Forecast::Importer);
  CHECK(forecast_of("extern \"C\" __device__ __attribute__((noinline)) float f(float x = 1) noexcept;", kCallsF) ==
        Forecast::Importer);
  CHECK(forecast_of("__device__ float f(float, int);\n__device__ float f(float) { return 1; }", kCallsF) ==
        Forecast::Importer);
}

TEST_CASE("forecast: what is defined, unused, the toolkit's or the host's is no sign") {
  CHECK(forecast_of("__device__ float f(float);\n__device__ float f(float x) { return '}'; }", kCallsF) ==
        Forecast::SelfContained);
  CHECK(forecast_of("__device__ float g(float);", kCallsF) == Forecast::SelfContained);
  CHECK(forecast_of("float f(float);\n__device__ float table[4];", kCallsF) == Forecast::SelfContained);
  CHECK(forecast_of("struct f { __device__ f() = default; __device__ f(float a) : x(a), y{a} {} };", kCallsF) ==
        Forecast::SelfContained);
}

TEST_CASE("forecast: calls that the source does not name leave it unsure") {
  CHECK(forecast_of("__device__ int g();\ninline __device__ float f(float) { return g(); }", kCallsF) ==
        Forecast::Unsure);
  CHECK(forecast_of("struct S { __device__ int operator()(int) const; };", kCallsF) == Forecast::Unsure);
  CHECK(forecast_of("struct S { __device__ ~S(); };", kCallsF) == Forecast::Unsure);
  CHECK(forecast_of("__device__ float f(float);", "__device__ float g() { return f(1); }") == Forecast::Unsure);
}

TEST_CASE("forecast: text that is cut anywhere gives some answer") {
  const std::string source =
      fmt::format("struct S {{ __device__ S(int a) : x{{a}} {{}} __device__ int operator()(); }};{}", kCallsF);
  for (size_t length = 0; length < source.size(); ++length) CHECK_NOTHROW(forecast_of("", source.substr(0, length)));
}

bool is_sure(std::string_view body) {
  return ptx::surely_calls_out(
      ptx::parse(fmt::format(".version 8.0\n"
                             ".target sm_90\n"
                             ".extern .func outside();\n"
                             ".extern .func cudaThing();\n"
                             ".func own() {{ ret; }}\n"
                             ".entry kernel() {{\n"
                             "{}\n"
                             "ret;\n"
                             "}}\n",
                             body)));
}

TEST_CASE("forecast: only a call that no optimiser could remove is sure") {
  CHECK(is_sure("@%p1 bra $END; call.uni outside, (); $END:"));
  CHECK(is_sure("bra.uni $BODY; $TEST: @%p1 bra $END; $BODY: call.uni outside, (); bra.uni $TEST; $END:"));
  CHECK(!is_sure("$LOOP: @%p1 bra $SKIP; call.uni outside, (); $SKIP: @%p2 bra $LOOP;"));
  CHECK(!is_sure("call.uni own, (); @%p1 bra $END; call.uni outside, (); $END:"));
  CHECK(!is_sure("call.uni cudaThing, ();"));
}

}  // namespace
}  // namespace autordc::test
