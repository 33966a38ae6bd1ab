#include "autordc/twin/replay.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

// Those of the words in `line` that get another verdict.
Strings judged_otherwise(Replay verdict, std::string_view line) {
  Strings options = split(line, ' ');
  std::erase_if(options, [verdict](const std::string& option) { return judge_preprocessor_option(option) == verdict; });
  return options;
}

TEST_CASE("replay: preprocessor options that shape the text are kept") {
  CHECK(
      judged_otherwise(Replay::Keep,
                       "-DA=$(x) -UB -I../include -isystem/usr/x -includeconfig.h -O2 -std=c++17 -m64 -march=x86-64-v3 "
                       "-fPIC -fno-exceptions -fopenmp -fvisibility=hidden -fsanitize=address,undefined -pthread "
                       "-ffile-prefix-map=/a=b --sysroot=/x") == Strings{});
}

TEST_CASE("replay: preprocessor options with no effect on the text are dropped") {
  CHECK(judged_otherwise(Replay::Drop,
                         "-Wall -Wl,-o,x -Wa,-o,x -g3 -w -pipe --coverage -fprofile-generate=x -flto=auto "
                         "-fdiagnostics-format=sarif-file -fstack-usage -fuse-ld=x -lm") == Strings{});
}

TEST_CASE("replay: preprocessor options that may run a program or write a file are unsafe") {
  CHECK(judged_otherwise(
            Replay::Unsafe,
            "@file file -Bdir -wrapper -specs=x --specs=x -fplugin=x.so -fplugin=x -fpass-plugin=x -Xclang -mllvm "
            "-Xpreprocessor -Wp,-MD,x -MD -MFx -ox -o -save-temps -dumpdir -time=x -fdump-go-spec=x -fdump-tree-all "
            "-fmodules -fmodule-mapper=x -fopt-info-all=x -ftime-trace -fcompare-debug=x -fself-test=x --config=x "
            "-gcc-toolchain -gen-reproducer -module-dependency-dir -include-pch -I -D -I@file -I=@file -D-o "
            "-O2;x -std=$(x) -march=a/b") == Strings{});
  CHECK(judge_preprocessor_option("") == Replay::Unsafe);
}

TEST_CASE("replay: of nvcc's options, only those that the table marks") {
  for (const char* option : {"--std=c++17", "--use_fast_math", "--diag-suppress=1,2", "--pre-include=a b/c.h"}) {
    CAPTURE(option);
    CHECK(is_safe_nvcc_option(option));
  }
  for (const char* option : {"", "a.cu", "std=c++17", "--std", "--std=$(x)", "--std=a b", "--use_fast_math=1", "--run",
                             "--compiler-bindir=x", "--compiler-options=-B.", "--options-file=x", "--output-file=x",
                             "--keep-dir=x", "--time=x", "--cicc-options=x", "--pre-include=`x`", "--pre-include=@x",
                             "--pre-include=a,@x", "--pre-include="}) {
    CAPTURE(option);
    CHECK(!is_safe_nvcc_option(option));
  }
}

TEST_CASE("replay: a path must mean the same between the shell's double quotes") {
  CHECK(is_safe_path("../it's a (fïle);.cu"));
  for (const char* path : {"", "$x", "`x`", "a\"b", "a\\", "a\nb", "-ox", "@x"}) CHECK(!is_safe_path(path));
  CHECK(!is_safe_path({"a\0b", 3}));
}

TEST_CASE("replay: a host compiler is a well-known name, never a path") {
  for (const char* name : {"gcc", "g++-12", "clang++-14", "x86_64-conda-linux-gnu-c++"}) CHECK(is_compiler_name(name));
  for (const char* name : {"", "sh", "./gcc", "/usr/bin/gcc", "gcc -B.", "gcc\n", "my-gcc", "gcc-ar"}) {
    CHECK(!is_compiler_name(name));
  }
  CHECK(!is_compiler_name("gcc-" + std::string(1'000'000, '1')));
}

TEST_CASE("replay: options for the link") {
  CHECK(is_safe(CodeOptions{{"-ftz=1", "-fma=0"}, {"-O2", "--fmad", "false", "-maxrregcount=32", "-warn-spills"}, {}}));
  CHECK(!is_safe(CodeOptions{{"-o=x"}, {}, {}}));
  for (const char* word : {"-o", "--output-file=x", "-optf", "--options-file=x", "-O2;x", "a.ptx", "$(x)"}) {
    CHECK(!is_safe(CodeOptions{{}, {word}, {}}));
  }
}

TEST_CASE("replay: one unsafe field spoils a recipe") {
  const auto is_safe_with = [](void (*change)(Recipe&), std::string_view source = "a.cu") {
    Recipe recipe{"/a b", "a.o", "gcc", {"-DA"}, {"--std=c++17"}, {"CPATH=x"}, {}, {}};
    change(recipe);
    return is_safe(recipe, source);
  };
  CHECK(is_safe_with([](Recipe&) {}));
  CHECK(!is_safe_with([](Recipe&) {}, "$(x).cu"));
  CHECK(!is_safe_with([](Recipe& r) { r.folder = "/$(x)"; }));
  CHECK(!is_safe_with([](Recipe& r) { r.host_compiler = "sh"; }));
  CHECK(!is_safe_with([](Recipe& r) { r.preprocessor_options.emplace_back("-Wl,-o,x"); }));
  CHECK(!is_safe_with([](Recipe& r) { r.nvcc_options.emplace_back("--run"); }));
  CHECK(!is_safe_with([](Recipe& r) { r.environment.emplace_back("LD_PRELOAD=x"); }));
  CHECK(!is_safe_with([](Recipe& r) { r.environment.emplace_back("CPATH"); }));
}

TEST_CASE("replay: relative folders on PATH are not trusted") {
  const WithEnvironment changed(Environment{{"PATH", ".:/a::bin:/b"}});
  CHECK(trusted_program_folders() == Strings{"/a", "/b"});
}

}  // namespace
}  // namespace autordc::test
