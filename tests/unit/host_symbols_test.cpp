#include "autordc/binary/host_symbols.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

// With nm's letters, and without the markers that compilers add to ELF objects.
Strings compiled_symbols(Strings compiler, const fs::path& source) {
  append(compiler, {"-c", source, "-o", "out.o"});
  succeed({compiler});
  const std::string bytes = read_file("out.o");
  Strings lines;
  for (const HostSymbol& symbol : read_host_symbols(bytes)) {
    if (symbol.name.starts_with('_')) continue;
    lines.push_back(
        fmt::format("{}{}", symbol.defined ? (symbol.weak ? "W " : "T ") : (symbol.weak ? "w " : "U "), symbol.name));
  }
  sort_unique(lines);
  return lines;
}

const Strings kHostSymbols{"T provided", "T variable", "U needed", "W replaceable", "w optional"};

TEST_CASE("host symbols: GCC's objects, plain and for LTO" * needs("g++")) {
  const InScratch scratch;
  CHECK(compiled_symbols({"g++"}, fixture("host.cpp")) == kHostSymbols);
  CHECK(compiled_symbols({"g++", "-O2", "-flto"}, fixture("host.cpp")) == kHostSymbols);
  CHECK(compiled_symbols({"g++", "-O2", "-flto", "-ffat-lto-objects"}, fixture("host.cpp")) == kHostSymbols);
}

TEST_CASE("host symbols: LLVM bitcode, without the compiler's own names" * needs("clang++")) {
  const InScratch scratch;
  CHECK(compiled_symbols({"clang++", "-flto"}, fixture("host.cpp")) == kHostSymbols);
  CHECK(compiled_symbols({"clang++", "-flto=thin", "-g"}, fixture("host.cpp")) == kHostSymbols);

  const std::string bytes = read_file("out.o");
  size_t refused = 0;
  for (size_t size = 0; size < bytes.size(); ++size) {
    refused += refusal([&] { return read_host_symbols(bytes.substr(0, size)); }).empty() ? 0 : 1;
  }
  CHECK(refused == bytes.size());
}

TEST_CASE("host symbols: LLVM bitcode with a string table of any length" * needs("clang++")) {
  const InScratch scratch;
  for (const size_t length : {1, 100, 2000, 40000}) {
    const std::string name(length, 'f');
    write_file("a.c", fmt::format("int {};", name));
    CHECK(compiled_symbols({"clang++", "-xc", "-flto"}, "a.c") == Strings{"T " + name});
  }
}

}  // namespace
}  // namespace autordc::test
