// Running other programs, from lists of words.
#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "autordc/support/files.hpp"

namespace autordc {

// Changes to the inherited environment; a missing value removes the variable.
using Environment = std::map<std::string, std::optional<std::string>>;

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
};

struct Outcome {
  int status = 0;
  int signal = 0;
  std::string output;
  std::string errors;

  [[nodiscard]] bool succeeded() const { return status == 0 && signal == 0; }
};

Outcome run(const Command& command);

// A program that runs while its caller does other things. If it is still running when this is destroyed, it is killed.
class Child {
 public:
  explicit Child(const Command& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Nothing while it runs. Call neither of these again once it has ended.
  std::optional<Outcome> poll();
  Outcome wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Sleeps until some child ends, or for `longest`. Throws Interrupted once a signal has come.
void pause_for_children(std::chrono::milliseconds longest);

// Prints what the program printed, and ends as it did: returns its status, or throws Interrupted with its signal.
int relay(const Outcome& outcome);

// The gcc or clang that started this process as its linker, if one did.
std::optional<fs::path> link_driver();

// Replaces this process.
[[noreturn]] void become(const Strings& words, const Environment& environment = {});

}  // namespace autordc
