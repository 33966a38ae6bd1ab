#include "autordc/options/nvcc_command.hpp"

#include "autordc/options/words.hpp"
#include "autordc/toolkit/toolkit.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

const NvccOption* option_spelled(const std::string& word) { return NvccCommand({word}).arguments().at(0).option; }

TEST_CASE("nvcc table: both spellings of each option parse, with each form of value") {
  for (const NvccOption& option : kNvccOptions) {
    // CUDA releases differ in the long name of -r.
    if (is_one_of(option.name, {"options-file", "host-relocatable-link"})) continue;
    for (const std::string& spelling : {fmt::format("--{}", option.name), fmt::format("-{}", option.short_name)}) {
      CAPTURE(spelling);
      const NvccCommand apart({spelling, "word"});
      CHECK(apart.arguments()[0].option == &option);
      CHECK(apart.inputs().size() == (option.takes == Takes::Nothing ? 1 : 0));
      if (option.takes == Takes::Nothing) continue;
      CHECK(apart.value(OptionName(option)) == "word");
      CHECK(NvccCommand({spelling + "=a=b"}).value(OptionName(option)) == "a=b");
      CHECK(!NvccCommand({spelling}).is_complete());
    }
  }
}

TEST_CASE("nvcc table: it agrees with nvcc --help" * needs("nvcc")) {
  // As in "--output-file <file>   (-o)".
  size_t compared = 0;
  for (const std::string& line : split(succeed({{real_context().nvcc().path, "--help"}}), '\n')) {
    if (!line.starts_with("--")) continue;
    CAPTURE(line);
    const Strings words = split(line, ' ');
    if (words[0] == "--options-file") continue;
    const NvccOption* option = option_spelled(words[0]);
    CHECK(option != nullptr);
    if (option == nullptr) continue;
    const bool shows_value = words.size() > 1 && !starts_with_any(words[1], {"(-", "--"});
    const bool hides_value = is_one_of(words[0], {"--dependency-output", "--qpp-config"});
    CHECK((option->takes != Takes::Nothing) == (shows_value || hides_value));
    if (const size_t open = line.rfind("(-"); open != std::string::npos) {
      CHECK(option->short_name == line.substr(open + 2, line.rfind(')') - open - 2));
    }
    ++compared;
  }
  CHECK(compared > 100);
}

TEST_CASE("nvcc command: a whole name beats a letter with a joined value") {
  const NvccCommand command({"-lineinfo", "-lcuda", "-O3", "-DA=1", "-D", "B", "-time=t.csv", "-t4", "-fPIC", "a.cu"});
  CHECK(command.has("generate-line-info"));
  CHECK(command.values("library") == Strings{"cuda"});
  CHECK(command.value("optimize") == "3");
  CHECK(command.values("define-macro") == Strings{"A=1", "B"});
  CHECK(command.values("threads") == Strings{"4"});
  CHECK(command.arguments()[7].option == nullptr);
  CHECK(command.inputs() == Strings{"a.cu"});
  CHECK(command.has_role(Role::Replayed));
  CHECK(!command.has_role(Role::NotOurs));
}

TEST_CASE("nvcc command: the last -x decides the language of every input") {
  CHECK(NvccCommand({}).is_cuda_source("a.cu"));
  CHECK(!NvccCommand({}).is_cuda_source("a.cpp"));
  CHECK(NvccCommand({"-x", "c++", "-x=cu"}).is_cuda_source("a.cpp"));
  CHECK(!NvccCommand({"-x", "c++"}).is_cuda_source("a.cu"));
}

TEST_CASE("nvcc command: edits leave the other words as they were typed") {
  NvccCommand command({"-c", "a.cu", "-o", "a.o", "--std=c++17", "-Xcompiler", "-o x", "-unknown"});
  command.remove({"output-file", "compile"}).add({"-dc"}).replace_input(0, "b c.cu");
  CHECK(command.invocation("nvcc", real_context().scratch()).words ==
        Strings{"nvcc", "b c.cu", "--std=c++17", "-Xcompiler", "-o x", "-unknown", "-dc"});
}

TEST_CASE("nvcc command: flags from the environment count, and go back there") {
  NvccCommand command({"-DB", "-std=c++17"}, "-DA -I\"a b\" -G", "-std=c++20 -lineinfo");
  CHECK(command.values("define-macro") == Strings{"A", "B"});
  CHECK(command.value("std") == "c++20");
  const Command invocation =
      command.remove({"device-debug", "std", "generate-line-info"}).invocation("nvcc", real_context().scratch());
  CHECK(invocation.words == Strings{"nvcc", "-DB"});
  CHECK(invocation.environment.at("NVCC_PREPEND_FLAGS") == "-DA -I\"a b\"");
  CHECK(!invocation.environment.at("NVCC_APPEND_FLAGS"));
}

TEST_CASE("nvcc command: options files are read in place") {
  const InScratch scratch;
  write_file("outer", "-DB\r\n-optf inner\r\n\"a b.cu\"\r\n");
  write_file("inner", "\"-DC=x y\"");
  write_file("second", "-DD");
  const NvccCommand command({"-DA", "--options-file=outer,second", "-DE"});
  CHECK(command.is_complete());
  CHECK(command.values("define-macro") == Strings{"A", "B", "C=x y", "D", "E"});
  CHECK(command.inputs() == Strings{"a b.cu"});
  CHECK(!NvccCommand({"-optf", "missing"}).is_complete());
}

TEST_CASE("nvcc command: the real nvcc reads it the same when it is put together again" * needs("nvcc")) {
  const InScratch scratch;
  write_file("a b.cu", "");
  write_file("options", "-DA=1\r\n\"-DB=x y\"\r\n-DC=a\\ b -DD=\\\"q\\\" -DE='z' -I\"d e\"\r\n\"a b.cu\"\r\n");
  const Strings words{"-dryrun", "-E", "-DF=\"1\"", "-optf", "options", "-DG"};
  const std::string prepended = "-DFIRST -DH=\"1 2\"";
  const std::string appended = "-DLAST";
  Command typed{.words = {real_context().nvcc().path},
                .environment = {{"NVCC_PREPEND_FLAGS", prepended}, {"NVCC_APPEND_FLAGS", appended}}};
  append(typed.words, words);
  const auto last_step = [](const Command& command) { return split(succeed(command), '\n').back(); };
  CHECK(last_step(
            NvccCommand(words, prepended, appended).invocation(real_context().nvcc().path, real_context().scratch())) ==
        last_step(typed));
}

TEST_CASE("nvcc command: options files are refused past their limits of depth and number") {
  const InScratch scratch;
  for (int level = 0; level < kMostOptionsFileDepth; ++level)
    write_file(std::to_string(level), fmt::format("-optf {}", level + 1));
  write_file(std::to_string(kMostOptionsFileDepth), "-c");
  CHECK(NvccCommand({"-optf", "1"}).has("compile"));
  CHECK_REFUSED(NvccCommand({"-optf", "0"}), "16 levels");

  write_file("itself", "-optf itself");
  CHECK_REFUSED(NvccCommand({"-optf", "itself"}), "at itself");

  for (int level = 1; level < kMostOptionsFileDepth; ++level) {
    write_file(std::to_string(level), fmt::format("-optf {}", join(Strings(10, std::to_string(level + 1)), ",")));
  }
  CHECK_REFUSED(NvccCommand({"-optf", "1"}), "4096 files");
}

}  // namespace
}  // namespace autordc::test
