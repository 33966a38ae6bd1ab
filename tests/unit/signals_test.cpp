// What a signal does to a child that still has autordc's handlers.
#include "autordc/support/signals.hpp"

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace autordc::test {
namespace {

TEST_CASE("signals: a child that is ended between its fork and its exec dies") {
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    const rlimit two_seconds{2, 2};
    setrlimit(RLIMIT_CPU, &two_seconds);
    setpgid(0, 0);
    catch_ending_signals();
    watch_child_group(getpid());
    raise(SIGTERM);
    _exit(0);
  }

  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(WEXITSTATUS(status) == 128 + SIGTERM);
}

}  // namespace
}  // namespace autordc::test
