// A context whose programs are fakes, so that a whole pass runs in milliseconds, and can meet any failure.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>
#include <mutex>

#include "autordc/binary/elf_editor.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/options/words.hpp"
#include "autordc/record/record.hpp"
#include "helpers.hpp"

namespace autordc::test {

// One start of a program. A step that goes through the shell is split into its own words.
struct Call {
  Strings words;
  Command command;

  [[nodiscard]] std::string program() const { return fs::path(words[0]).filename(); }
  [[nodiscard]] bool has(std::string_view word) const { return autordc::has(words, word); }

  [[nodiscard]] std::string after(std::string_view option) const {
    const auto found = std::ranges::find(words, option);
    if (found == words.end()) throw std::logic_error(fmt::format("{} got no {}", program(), option));
    return *(found + 1);
  }

  // Writes the file that -o names.
  [[nodiscard]] Outcome write(std::string_view bytes) const {
    write_file(command.folder / after("-o"), bytes);
    return {};
  }
};

// What FakeRunner throws in place of replacing the process.
struct Became {
  Strings words;
};

inline Outcome failure(std::string errors, int status = 1) { return {status, 0, "", std::move(errors)}; }

class FakeRunner final : public Runner {
 public:
  using Program = std::function<Outcome(const Call&)>;

  // By file name. A test fails if any other is started.
  std::map<std::string, Program> programs;

  std::unique_ptr<Child> start(const Command& command) override {
    Call call{command.words, command};
    if (call.words[0] == "/bin/sh") call.words = split_shell_command(command.words[2]);
    if (call.words[0] == "exec") call.words.erase(call.words.begin());
    if (!programs.contains(call.program())) throw std::logic_error("unexpected: " + shell_line(call.words));

    const std::scoped_lock lock(mutex_);
    return std::make_unique<Ended>(programs.at(call.program())(calls_.emplace_back(call)));
  }

  void become(const Strings& words, const Environment& /*environment*/) override { throw Became{words}; }

  // Those that have `word`, if one is given.
  [[nodiscard]] std::vector<Call> calls_of(std::string_view program, std::string_view word = {}) const {
    std::vector<Call> found = calls_;
    std::erase_if(found,
                  [&](const Call& call) { return call.program() != program || (!word.empty() && !call.has(word)); });
    return found;
  }

  // The programs started since the last call, in order.
  Strings take_history() {
    Strings names;
    for (const Call& call : std::exchange(calls_, {})) names.push_back(call.program());
    return names;
  }

 private:
  struct Ended final : Child {
    explicit Ended(Outcome result) : outcome(std::move(result)) {}
    std::optional<Outcome> poll() override { return outcome; }
    Outcome wait() override { return outcome; }
    Outcome outcome;
  };

  std::mutex mutex_;
  std::vector<Call> calls_;
};

// A fixture for TEST_CASE_FIXTURE: an empty folder to work in, and a toolkit of empty files, which is all of PATH.
class FakeMachine {
 public:
  FakeMachine() {
    fs::create_directories(bin_);
    for (const char* name : {"nvcc", "nvcc.profile", "ptxas", "nvlink", "fatbinary", "ld", "cc"})
      write_file_atomically(bin_ / name, "", S_IRWXU);
    fs::create_directories(nvvm_ / "libdevice");
    fs::create_directories(nvvm_ / "lib64");
    write_file(nvvm_ / "lib64/libnvvm.so", "");
  }

  FakeRunner runner;
  Environment settings{{"AUTORDC_CACHE_DIR", "cache"}};
  std::string said;  // On standard error, by the last pass.

  [[nodiscard]] fs::path tool(std::string_view name) const { return bin_ / name; }

  // Calls `pass` with a new context, as one run of autordc would.
  int run_pass(const std::function<int(const Context&)>& pass) {
    const Diversion diversion(said);
    return pass(Context(settings, runner));
  }

  // What nvcc answers when it is asked about its toolkit. Nothing for any other call.
  [[nodiscard]] std::optional<Outcome> describe_toolkit(const Call& call) const {
    if (call.has("--version")) return Outcome{0, 0, "Cuda compilation tools, release 13.0, V13.0.88\n", ""};
    if (!call.has("__autordc_probe")) return std::nullopt;
    return failure(fmt::format("#$ PATH={}\n#$ NVVMIR_LIBRARY_DIR={}/libdevice\n", bin_.native(), nvvm_.native()));
  }

 private:
  // Collects standard error for as long as it lives.
  class Diversion {
   public:
    explicit Diversion(std::string& text) : text_(text) { dup2(memory_.get(), STDERR_FILENO); }
    Diversion(const Diversion&) = delete;
    Diversion& operator=(const Diversion&) = delete;
    ~Diversion() {
      dup2(real_.get(), STDERR_FILENO);
      lseek(memory_.get(), 0, SEEK_SET);
      text_ = read_all(memory_.get());
    }

   private:
    std::string& text_;
    Descriptor real_{dup(STDERR_FILENO)};
    Descriptor memory_{memfd_create("said", MFD_CLOEXEC)};
  };

  InScratch folder_;
  fs::path bin_ = fs::absolute("toolkit/bin");
  fs::path nvvm_ = fs::absolute("toolkit/nvvm");
  WithEnvironment environment_{{{"PATH", bin_},
                                {"COMPILER_PATH", std::nullopt},
                                {"NVCC_PREPEND_FLAGS", std::nullopt},
                                {"NVCC_APPEND_FLAGS", std::nullopt},
                                {"XDG_STATE_HOME", fs::absolute("state")}}};
};

// An ELF object with no device code and no record, for a fake tool to write.
inline std::string host_object() {
  const MappedFile real(fixture("record-v1/recipe.o"));
  elf::Editor editor(real.bytes());
  for (const std::string_view section : {kRecordSection, fatbin::kLoadedSection}) editor.discard_section(section);
  return editor.finish();
}

// The words that `pass` would have replaced the process with. None if it returns.
inline Strings became(const std::function<void()>& pass) {
  try {
    pass();
  } catch (const Became& replacement) {
    return replacement.words;
  }
  return {};
}

}  // namespace autordc::test

#define CHECK_SAID(part) CHECK(doctest::String(said.c_str()) == doctest::Contains(part))
