#include "autordc/support/signals.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "autordc/support/error.hpp"

namespace autordc {
namespace {

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};

// A handler can reach nothing but globals.
std::atomic<int> last_signal;
std::atomic<pid_t> watched_group;
std::atomic<pid_t> foreground_child;

void signal_group(int signal) {
  if (const pid_t group = watched_group; group > 0) kill(-group, signal);
}

void pass_on(int signal) {
  // A child has this handler until its exec, and would signal itself without end.
  if (getpgrp() == watched_group) die_by_signal(signal);

  last_signal = signal;
  signal_group(SIGTERM);
  signal_group(SIGCONT);
  if (foreground_child > 0) kill(foreground_child, signal);
}

// The terminal's Ctrl-Z reaches only our own group.
void pause_with_children(int /*signal*/) {
  signal_group(SIGTSTP);
  raise(SIGSTOP);
  signal_group(SIGCONT);
}

void handle_unless_ignored(int signal, void (*handler)(int)) {
  struct sigaction action {};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;

  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_ending_signals() {
  for (const int signal : kEndingSignals) handle_unless_ignored(signal, pass_on);
}

void end_with_parent(pid_t parent, int signal) {
  handle_unless_ignored(signal, SIG_DFL);  // Until the exec, the parent's handler would swallow it.
  prctl(PR_SET_PDEATHSIG, signal);

  // The kernel sends nothing for a death between the fork and that call. A parent in another PID namespace shows as 0.
  const pid_t parent_now = getppid();
  if (parent_now != parent && parent_now != 0) die_by_signal(signal);
}

void ignore_ending_signals() {
  for (const int signal : kEndingSignals) std::signal(signal, SIG_IGN);
  std::signal(SIGTSTP, SIG_IGN);
}

void watch_child_group(pid_t group) {
  watched_group = group;
  if (group > 0) handle_unless_ignored(SIGTSTP, pause_with_children);
}

void watch_foreground_child(pid_t child) {
  catch_ending_signals();
  foreground_child = child;
  if (child > 0 && last_signal != 0) kill(child, last_signal);
}

int received_signal() { return last_signal; }

void stop_if_interrupted() {
  if (last_signal != 0) throw Interrupted{last_signal};
}

void die_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  raise(signal);
  _exit(128 + signal);
}

}  // namespace autordc
