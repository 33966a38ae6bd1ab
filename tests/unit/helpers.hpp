// What all unit tests share.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <fstream>
#include <ostream>

#include "autordc/support/error.hpp"
#include "autordc/support/process.hpp"
#include "autordc/toolkit/context.hpp"

template <class Item>
struct doctest::StringMaker<std::vector<Item>> {
  static String convert(const std::vector<Item>& items) {
    String text = "{";
    for (const Item& item : items) text += (text.size() > 1 ? ", " : "") + toString(item);
    return text + "}";
  }
};

namespace autordc::test {

inline fs::path fixture(std::string_view name) { return fs::path(AUTORDC_FIXTURES) / name; }

// It starts real programs.
inline const Context& real_context() {
  static SystemRunner runner;
  static const Context context(settings_in_environment(), runner);
  return context;
}

inline fs::path new_scratch_folder() { return real_context().scratch().new_folder(); }
inline Outcome run(const Command& command) { return real_context().run(command); }

// A decorator for tests that compare with a real tool. The notes are for the summary that tests/run ends with.
inline doctest::skip needs(std::string_view tool) {
  const bool is_missing = !find_program(tool);
  if (is_missing) std::ofstream(environment("SUITE_NOTES"), std::ios::app) << "unit part needs " << tool << '\n';
  return doctest::skip(is_missing);
}

// A new folder, which is the current one for as long as this lives.
class InScratch {
 public:
  InScratch() { fs::current_path(new_scratch_folder()); }
  InScratch(const InScratch&) = delete;
  InScratch& operator=(const InScratch&) = delete;
  ~InScratch() { fs::current_path(before_); }

 private:
  fs::path before_ = fs::current_path();
};

// Changes variables for as long as it lives.
class WithEnvironment {
 public:
  explicit WithEnvironment(const Environment& changes) {
    for (const auto& [name, value] : changes) {
      const char* old = std::getenv(name.c_str());
      before_[name] = old == nullptr ? std::nullopt : std::optional<std::string>(old);
    }
    apply(changes);
  }
  WithEnvironment(const WithEnvironment&) = delete;
  WithEnvironment& operator=(const WithEnvironment&) = delete;
  ~WithEnvironment() { apply(before_); }

 private:
  static void apply(const Environment& changes) {
    for (const auto& [name, value] : changes) value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  Environment before_;
};

// Runs a command that must succeed, and returns all that it printed.
inline std::string succeed(const Command& command) {
  const Outcome outcome = run(command);
  if (!outcome.succeeded())
    throw std::runtime_error(fmt::format("{} failed:\n{}", shell_line(command.words), outcome.errors));
  return outcome.output + outcome.errors;
}

inline std::string shell(const std::string& script) { return succeed({.words = {"/bin/sh", "-ec", script}}); }

// The Error's text, or nothing if there was none.
template <class Action>
std::string refusal(const Action& action) {
  try {
    (void)action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace autordc::test

#define CHECK_REFUSED(expression, part) \
  CHECK(autordc::test::refusal([&] { return expression; }).c_str() == doctest::Contains(part))
