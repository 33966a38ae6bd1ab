// The types of functions and of pointers to them, as the front end spells them.
#include "autordc/toolkit/function_types.hpp"

#include <doctest/doctest.h>

namespace autordc {
namespace {

TEST_CASE("function types: each spelling of a pointer agrees with the function's declaration") {
  const std::string declarations =
      "typedef float real;\ntypedef real (*Step)(real);\n"
      "___device__(static  __no_sc__) __inline__ const real *f(struct Node *const, Step);\n";
  const std::string type = FunctionTypes(declarations, {"f"}).of_function("f").value_or("");
  CHECK(type == "float *(Node *, function)");

  for (const char* pointer :
       {"typedef float *(*Visit)(struct Node *, float (*)(float));", "typedef const float *Visit(struct Node *, Step);",
        "struct S { int n; real *(*visit[2])(const struct Node *, Step);};",
        "x = ((const float *(*)(struct Node *, Step))p)(node, step);"}) {
    CAPTURE(pointer);
    const std::string text = declarations + pointer;
    CHECK(has(FunctionTypes(text, {}).of_pointers(), type));
  }
}

TEST_CASE("function types: a function that returns a pointer has one type, with a typedef or without") {
  const FunctionTypes types(
      "typedef float (*Step)(float);\n___device__(static  __no_sc__) Step f(int);\n"
      "___device__(static  __no_sc__) float (*g(int))(float);\nfloat (*(*choose)(int))(float), \n",
      {"f", "g"});
  CHECK(types.of_function("f") == "function(int)");
  CHECK(types.of_function("g") == "function(int)");
  CHECK(has(types.of_pointers(), "function(int)"));
}

TEST_CASE("function types: a call through a pointer is no type") {
  CHECK(FunctionTypes("x = (*f)(y); return (*g)(z);\n(*h)(\n", {}).of_pointers().empty());
}

}  // namespace
}  // namespace autordc
