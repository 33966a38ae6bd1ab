// Running other programs, from lists of words.
#pragma once

#include <chrono>
#include <memory>

#include "autordc/support/environment.hpp"
#include "autordc/support/files.hpp"

namespace autordc {

enum class Capture {
  Nothing,
  Errors,  // Standard error only.
  Everything,
};

struct Command {
  Strings words;
  fs::path folder{};
  Environment environment{};
  Capture capture = Capture::Everything;
  bool errors_are_shown = false;  // If ours go to a terminal, so do the child's, which keeps their colours.
  bool foreground = false;        // It stays in our process group, and may read the terminal.
  fs::path input{};               // In place of our standard input.
};

struct Outcome {
  int status = 0;
  int signal = 0;
  std::string output;
  std::string errors;

  [[nodiscard]] bool succeeded() const { return status == 0 && signal == 0; }
};

// A program that runs while its caller does other things. If it is still running when this is destroyed, it is killed.
class Child {
 public:
  virtual ~Child() = default;

  // Nothing while it runs. Call neither of these again once it has ended.
  virtual std::optional<Outcome> poll() = 0;
  virtual Outcome wait() = 0;
};

// The one way in which autordc starts a program. Unit tests put a fake one here, and so need no compiler.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual std::unique_ptr<Child> start(const Command& command) = 0;

  // Replaces this process. It does not return. The program is looked for on the PATH that it will have.
  virtual void become(const Strings& words, const Environment& environment) = 0;
};

class SystemRunner final : public Runner {
 public:
  std::unique_ptr<Child> start(const Command& command) override;
  void become(const Strings& words, const Environment& environment) override;
};

// Sleeps until some child ends, or for `longest`. Throws Interrupted once a signal has come.
void pause_for_children(std::chrono::milliseconds longest);

// Prints what the program printed, and ends as it did: returns its status, or throws Interrupted with its signal.
int relay(const Outcome& outcome);

// The gcc or clang that started this process as its linker, if one did.
std::optional<fs::path> link_driver();

}  // namespace autordc
