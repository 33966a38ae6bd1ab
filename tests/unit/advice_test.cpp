// Advice from a described link. The cases in e2e/advice show that the real tools lead to it.
#include "autordc/advice/advice.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

HostSymbol defining(std::string_view name) { return {name, true, false}; }
HostSymbol needing(std::string_view name) { return {name, false, false}; }

advice::File linked(const std::string& name, std::vector<HostSymbol> symbols, size_t position = 0) {
  advice::File file;
  file.name = name;
  if (contains(name, "(")) file.container = name.substr(0, name.find('('));
  file.position = position;
  file.is_linked = true;
  file.symbols = std::move(symbols);
  return file;
}

// For a link in which main.o needs `symbol`.
std::string advice_on_missing(std::string_view symbol, std::vector<advice::File> others) {
  others.push_back(linked("main.o", {needing(symbol)}, 5));
  return join(advice::for_host_link({others, {}}, fmt::format("undefined reference to `{}'\n", demangle(symbol))),
              "\n\n");
}

#define CHECK_ADVICE(text, part) CHECK(doctest::String((text).c_str()) == doctest::Contains(part))

TEST_CASE("advice: a near miss is named, with what to change") {
  const InScratch no_sources;
  const auto with = [](std::string_view symbol) {
    return advice_on_missing("_Z4areaf", {linked("b.o", {defining(symbol)})});
  };
  CHECK_ADVICE(with("area"), "fix: add extern \"C\" to the declaration that main.o sees");
  CHECK_ADVICE(with("_Z4aread"), "fix: give area the same signature in b.o");
  CHECK_ADVICE(with("_ZN3geo4areaEf"), "fix: move the definition of area to the global namespace");
  CHECK(with("_Z6volumef").empty());
}

TEST_CASE("advice: nothing is said of a symbol that the linker does not name") {
  const advice::Link link{{linked("main.o", {needing("area")}), linked("b.o", {defining("_Z4areaf")})}, {}};
  CHECK(advice::for_host_link(link, "undefined reference to `area'").size() == 1);
  CHECK(advice::for_host_link(link, "undefined reference to `area_of' in /area/main.o").empty());
}

TEST_CASE("advice: a library is blamed for its place only if it comes before its user") {
  const auto at = [](size_t position) {
    return advice_on_missing("f", {linked("libf.a(f.o)", {defining("f")}, position)});
  };
  CHECK_ADVICE(at(0), "fix: put libf.a after main.o");
  CHECK(at(9).empty());
}

TEST_CASE("advice: a runtime is named only if the link lacks it") {
  const InScratch no_sources;
  CHECK_ADVICE(advice_on_missing("cublasCreate_v2", {}), "fix: link with -lcublas,");
  CHECK_ADVICE(advice_on_missing("cublasLtCreate", {}), "fix: link with -lcublasLt,");
  CHECK(advice_on_missing("cublasCreate_v2", {linked("libcublas.so", {})}).empty());
  CHECK(advice_on_missing("cube", {}).empty());
}

advice::File just_compiled(const std::string& source, std::vector<HostSymbol> symbols = {}) {
  advice::File file = linked(source, std::move(symbols));
  file.source = source;
  return file;
}

// For a link that makes a program of `files`.
std::string advice_on_program(std::vector<advice::File> files,
                              std::string_view errors = "undefined reference to `main'") {
  append(files, {linked("/lib/Scrt1.o", {needing("main")}), linked("/lib/crtn.o", {}), linked("libc.a(exit.o)", {})});
  return join(advice::for_host_link({files, {}}, errors), "\n\n");
}

TEST_CASE("advice: a program without main lacks -c only if it is one source") {
  const InScratch no_sources;
  CHECK_ADVICE(advice_on_program({just_compiled("a.cu")}), "fix: add -c");
  CHECK_ADVICE(advice_on_program({linked("a.o", {})}), "fix: add the file that defines main");
  CHECK_ADVICE(advice_on_program({just_compiled("a.cu"), linked("b.o", {})}), "fix: add the file that defines main");
}

TEST_CASE("advice: main is not missed without evidence") {
  const InScratch no_sources;
  CHECK(advice_on_program({just_compiled("a.cu", {defining("main")})}, "in function `main': undefined").empty());
  CHECK(advice_on_program({just_compiled("a.cu")}, "cannot find main.o").empty());
  CHECK(advice_on_missing("main", {}).empty());  // No startup object asks for it.
}

TEST_CASE("advice: a missing main keeps its other explanations") {
  const InScratch sources;
  const std::string near_miss = advice_on_program({just_compiled("a.cu", {defining("_ZN3app4mainEv")})});
  CHECK_ADVICE(near_miss, "app::main()");
  CHECK(!contains(near_miss, "defines main"));

  write_file("start.cu", "int main() {}\n");
  const std::string of_source = advice_on_program({just_compiled("a.cu")});
  CHECK_ADVICE(of_source, "start.cu to the build");
  CHECK_ADVICE(of_source, "fix: add -c");
  CHECK(advice_on_program({linked("a.o", {})}).ends_with("start.cu to the build"));
}

TEST_CASE("advice: a device link's failure is laid to the file that can mend it") {
  const InScratch no_sources;
  const Summary user{"", {{.name = "f", .linkage = Linkage::Imported}}, {}};
  const Summary provider{"", {{.name = "f", .linkage = Linkage::Strong}}, {}};
  const std::vector older{Target::machine_code({"80"})};
  const std::vector newer{Target::machine_code({"90"})};
  const auto on = [&](const std::string& errors) {
    const advice::DeviceFailure failed{
        errors, {{"a.o", 0, &user, newer, {}, "13.0.88"}, {"b.o", 1, &provider, older, newer, "13.2.1"}}, "13.0.88"};
    return join(advice::for_device_link({{linked("a.o", {}), linked("b.o", {})}, {}}, failed), "\n\n");
  };

  CHECK_ADVICE(on("Undefined reference to 'f' in 'a.o'"),
               "fix: compile b.o also with -gencode arch=compute_90,code=sm_90");
  CHECK_ADVICE(on("entry function 'k' with max regcount of 32 calls function 'f' with regcount of 78"),
               "fix: compile b.o with -maxrregcount=32");
  CHECK(on("Input file newer than toolkit").starts_with("b.o was compiled by a newer CUDA toolkit"));
  CHECK(on("something new").empty());
}

TEST_CASE("advice: notes with one fix are folded, and those past five are only listed") {
  std::vector<advice::Note> notes;
  for (int number = 0; number < 14; ++number)
    notes.push_back({fmt::format("s{}", number), "problem", {"why"}, std::to_string(number / 2)});
  const Strings messages = advice::messages_of(notes);
  REQUIRE(messages.size() == 6);
  CHECK(messages[0] == "problem\nwhy\nlikewise: s1\nfix: 0");
  CHECK(messages[5].starts_with("this link has 2 more problems\ns10\ns12\n"));
}

}  // namespace
}  // namespace autordc::test
