#include "autordc/toolkit/declarations.hpp"

#include <doctest/doctest.h>

#include "autordc/binary/symbol_names.hpp"

namespace autordc {
namespace {

Strings variables_in_header(std::string_view code) {
  std::string text = fmt::format("# 1 \"a.cu\"\n# 1 \"h.cuh\" 1\n{}\n# 2 \"a.cu\" 2\nDEVICE int in_source;\n", code);
  text = replace_all(text, "DEVICE", "__attribute__((device))");
  Strings names;
  for (const VariableDeclaration& variable : variable_declarations(text, [](std::string_view) { return false; })) {
    if (variable.is_blank_in_header()) names.push_back(variable.name);
  }
  return names;
}

TEST_CASE("header variables: only external definitions without an initialiser count") {
  CHECK(variables_in_header("namespace n { DEVICE\n n::T<int>* a; DEVICE long b\n[N / sizeof(long)]; }") ==
        Strings{"n::a", "n::b"});
  for (const char* other : {"static DEVICE int a;", "DEVICE extern int a[];", "DEVICE int a = 1;", "DEVICE int f(int);",
                            "template <class T> DEVICE T a;", "int a;", "DEVICE __attribute__((shared)) int a;"})
    CHECK(variables_in_header(other).empty());
}

TEST_CASE("tokens: a comment starts only outside a literal, and keeps its lines") {
  CHECK(without_comments("a /* b\nc */ \"//\" '\"' // d\n1'0 /**/") == "a     \n     \"//\" '\"'     \n1'0     ");
  CHECK(without_comments("R\"x(\n\"/*)x\" a /*") == "R\"x(\n\"/*)x\" a   ");
  CHECK(length_of_group(tokens_of("(a, \")\", (b)) c")) == 9);
  CHECK(length_of_group(tokens_of("(a")) == 0);
}

TEST_CASE("declarations: a raw string of several lines hides nothing after it, and declares nothing") {
  const std::string before = "# 1 \"a.cu\"\nconst char* usage = R\"(first\n# ; template int g();\nsecond)\";\n";
  CHECK(instantiates_explicitly(before + "template float twice<float>(float);\n"));
  CHECK(static_device_names(before + "static __attribute__((device)) int a = {1}, b;\n", {"a.cu"}).contains("b"));
  CHECK(!instantiates_explicitly(before + "template\n<class T> T twice(T);\n"));
}

TEST_CASE("symbol names: a part of a user's name decides nothing") {
  CHECK(is_private_name("_ZN34_INTERNAL_f500d019_4_d_cu_f3ea27751fEv"));
  CHECK(!is_private_name("MY_INTERNAL_f500d019_state"));
  CHECK(is_device_launch("__cudaCDP2LaunchDeviceV2_ptsz"));
  CHECK(!is_device_launch("cudaLaunchDeviceHelper"));
  CHECK(is_template_instance("_Z1fIiEvT_"));
  CHECK(!is_template_instance("_Z1f1AIiE"));
  CHECK(!is_template_instance("_Zlt1AS_"));
}

}  // namespace
}  // namespace autordc
