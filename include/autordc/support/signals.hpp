// What autordc does with the signals that end or pause a process.
//
// A handler only notes the signal, and ends the children. The work then stops at its next check, with the
// exception Interrupted, so that destructors run. `main` raises the signal again, and the caller sees the true cause.
#pragma once

#include <sys/types.h>

namespace autordc {

// From now on, this process group gets SIGTERM for any ending signal, and pauses with us; 0 ends that.
void watch_child_group(pid_t group);

// This child, which is in our own group, gets the ending signal itself; 0 ends that.
void watch_foreground_child(pid_t child);

void catch_ending_signals();

// For a child that `parent` has just forked: it gets the signal when `parent` ends, or at once if that has happened.
void end_with_parent(pid_t parent, int signal);

// For a process that must outlive the others of its group.
void ignore_ending_signals();

// The signal that came, or 0.
int received_signal();

// Throws Interrupted once a signal has come.
void stop_if_interrupted();

[[noreturn]] void die_by_signal(int signal);

}  // namespace autordc
