// The verdict on one source, and the running of its steps.
#include "autordc/record/tripwires.hpp"
#include "fake_nvcc.hpp"

namespace autordc::test {
namespace {

constexpr const char* kUnresolved = "ptxas fatal   : Unresolved extern function 'f'\n";

class Compile : public FakeNvcc {
 public:
  int compile() { return nvcc({"-c", "a.cu", "-o", "a.o"}); }

  static Record record() { return decode_records(elf::File(MappedFile("a.o").bytes()).contents(kRecordSection)).at(0); }

  void refuse_whole_program(const std::string& errors) {
    runner.programs["ptxas"] = [errors](const Call& call) {
      return call.has("--compile-only") ? call.write("") : failure(errors, 255);
    };
  }

  void make_importer() {
    ptx = ".extern .func f();\n.visible .func g() {\ncall.uni f, ();\nret;\n}\n";
    refuse_whole_program(kUnresolved);
  }
};

TEST_CASE_FIXTURE(Compile, "compile: what nvcc builds is compiled once, and stays whole-program") {
  REQUIRE(compile() == 0);
  CHECK(!record().relocatable);
  CHECK(record().targets == std::vector{Target::machine_code({"90"})});
  CHECK(runner.calls_of("cicc").size() == 1);
  CHECK(said.empty());
}

TEST_CASE_FIXTURE(Compile, "compile: an importer becomes relocatable in silence, without the macro") {
  make_importer();
  REQUIRE(compile() == 0);
  CHECK(record().relocatable);
  CHECK(record().hides_rdc_macro);
  CHECK(is_armed(elf::File(MappedFile("a.o").bytes())));
  CHECK(said.empty());
}

TEST_CASE_FIXTURE(Compile, "compile: a file gets the macro if it compiles only with it") {
  runner.programs["cicc"] = [this](const Call& call) {
    const bool has_macro = contains(read_file(*(call.words.end() - 3)), "with_macro");
    return has_macro ? device_front_end(call) : failure("a.cu(1): error: needs rdc\n");
  };
  REQUIRE(compile() == 0);
  CHECK(record().relocatable);
  CHECK(!record().hides_rdc_macro);
  CHECK(record().whole_program_error == "a.cu(1): error: needs rdc");
}

TEST_CASE_FIXTURE(Compile, "compile: if rdc fails too, only its errors show, and the old object stays") {
  write_file("a.o", "old");
  runner.programs["cicc"] = [](const Call& call) {
    return failure(call.has("--device-c") ? "a.cu(9): error: typo\n" : "a.cu(2): error: cured by rdc\n", 2);
  };
  CHECK(compile() == 2);
  CHECK(said == "a.cu(9): error: typo\n");
  CHECK(read_file("a.o") == "old");
}

TEST_CASE_FIXTURE(Compile, "compile: a lack of memory or of disk is no reason for rdc") {
  make_importer();
  for (const char* errors : {"ptxas fatal   : Memory allocation failure\n", "a.cubin: No space left on device\n"}) {
    refuse_whole_program(errors);
    CHECK(compile() == 255);
    CHECK(said == errors);
    CHECK(runner.calls_of("cicc", "--device-c").empty());
  }
}

TEST_CASE_FIXTURE(Compile, "compile: what ptxas refuses of a self-contained file is not put off to the link") {
  refuse_whole_program("ptxas error   : File uses too much global constant data\n");
  CHECK(compile() == 255);
  CHECK_SAID("too much global constant data");
  CHECK(!fs::exists("a.o"));
}

TEST_CASE_FIXTURE(Compile, "compile: intermediate files in an unknown form give plain rdc, with a warning") {
  ptx = ".visible .func cut_short(";
  whole_nvcc = [](const Call& call) { return call.write(call.has("-rdc=true") ? "relocatable" : "whole"); };
  CHECK(compile() == 0);
  CHECK(read_file("a.o") == "relocatable");
  CHECK_SAID("warning: compiling a.cu with plain -rdc=true");
}

TEST_CASE_FIXTURE(Compile, "steps: messages come in nvcc's order, up to the first failure") {
  runner.programs["cudafe++"] = [](const Call&) { return failure("first\nNo space left on device\n"); };
  runner.programs["cicc"] = [](const Call&) { return failure("second\n"); };
  CHECK(compile() == 1);
  CHECK(said == "first\nNo space left on device\n");
  CHECK(runner.calls_of("ptxas").empty());
}

TEST_CASE_FIXTURE(Compile, "steps: after a step dies, nvcc runs whole and has the last word") {
  runner.programs["cicc"] = [](const Call&) { return failure("", 137); };
  whole_nvcc = [](const Call&) { return failure("nvcc error   : 'cicc' died due to signal 9\n", 9); };
  CHECK(compile() == 9);
  CHECK(said == "nvcc error   : 'cicc' died due to signal 9\n");
}

// Behind a launcher the device front end always works out its own ID, whichever step ends first.
TEST_CASE_FIXTURE(Compile, "steps: a front end runs again only if it chose another module ID") {
  settings["AUTORDC_LAUNCHER"] = "cc";
  runner.programs["cc"] = [this](Call call) {
    call.words.erase(call.words.begin());
    return runner.programs.at(call.program())(call);
  };
  REQUIRE(compile() == 0);
  CHECK(runner.calls_of("cc", "cicc").size() == 1);

  runner.take_history();
  runner.programs["cicc"] = [this](const Call& call) { return device_front_end(call, "_other"); };
  REQUIRE(compile() == 0);
  const std::vector<Call> runs = runner.calls_of("cc", "cicc");
  REQUIRE(runs.size() == 2);
  CHECK(!runs[1].has("--gen_module_id_file"));
}

}  // namespace
}  // namespace autordc::test
