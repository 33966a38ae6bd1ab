// Stays a command's parent, and sees that each signal reaches it once.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "autordc/commands/build.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/guardian.hpp"
#include "autordc/support/signals.hpp"

namespace autordc::commands {
namespace {

// As fork, for a child that ends with us.
pid_t start_process() {
  const pid_t parent = getpid();
  const pid_t process = fork();
  if (process < 0) throw Error("cannot start a process: {}", errno_text());
  if (process == 0) end_with_parent(parent, SIGKILL);
  return process;
}

constexpr std::array kPassedOn{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

sigset_t set_of(int signal) {
  sigset_t set{};
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

// Whether this blocked signal was pending. It no longer is.
bool take_pending(int signal) {
  constexpr timespec kNoWait{};
  const sigset_t wanted = set_of(signal);
  return sigtimedwait(&wanted, nullptr, &kNoWait) == signal;
}

// A signal for the whole process group, such as Ctrl-C, reaches the command by itself, and must not be passed on.
// Nothing in a signal tells whom else it was for. So an idle child keeps its signals blocked, and is asked.
class GroupMember {
 public:
  GroupMember() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw Error("socketpair: {}", errno_text());
    socket_ = Descriptor(ends[0]);
    const Descriptor members_end(ends[1]);

    process_ = start_process();
    if (process_ == 0) answer(members_end.get());
  }
  ~GroupMember() {
    if (kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
  }

  // Whether it has had this signal since it was last asked for it.
  bool takes(int signal) {
    bool had_it = false;
    send(socket_.get(), &signal, sizeof signal, MSG_NOSIGNAL);
    recv(socket_.get(), &had_it, sizeof had_it, 0);
    return had_it;
  }

 private:
  [[noreturn]] static void answer(int socket) {
    for (int signal = 0; recv(socket, &signal, sizeof signal, MSG_WAITALL) > 0;) {
      const bool had_it = take_pending(signal);
      send(socket, &had_it, sizeof had_it, MSG_NOSIGNAL);
    }
    _exit(0);
  }

  Descriptor socket_;
  pid_t process_ = 0;
};

// Keeps the command's signals blocked until its parent has passed on the early ones. One that has also reached it by
// itself is then still pending, and counts once.
void wait_for_go_ahead() {
  const sigset_t awaited = set_of(SIGRTMIN);
  int signal = 0;
  sigwait(&awaited, &signal);
}

// These may have come before the command was there.
void pass_on_early_signals(pid_t command, GroupMember& member) {
  for (const int signal : kPassedOn) {
    if (!take_pending(signal)) continue;
    member.takes(signal);
    kill(command, signal);
  }
  kill(command, SIGRTMIN);  // The go-ahead.
}

// Returns the command's status, as waitpid gives it.
int relay_until_end(pid_t command, const sigset_t& signals, GroupMember& member, const Look& look) {
  constexpr timespec kBetweenLooks{.tv_sec = 0, .tv_nsec = 100'000'000};
  constexpr std::chrono::milliseconds kToReachTheGroup(20);

  int status = 0;
  const timespec* timeout = &kBetweenLooks;
  while (waitpid(command, &status, WNOHANG) == 0) {
    const int signal = sigtimedwait(&signals, nullptr, timeout);
    if (signal < 0 && !look(command)) timeout = nullptr;
    if (!has(kPassedOn, signal)) continue;

    std::this_thread::sleep_for(kToReachTheGroup);
    take_pending(signal);  // `timeout` signals us and then the group, which is one signal.
    if (!member.takes(signal)) kill(command, signal);
  }
  return status;
}

}  // namespace

// Unlike a tool's, this command's signals are its own affair: a shell or a debugger goes on after Ctrl-C.
int run_as_child(const Context& context, const Strings& words, const Environment& variables, const Look& look) {
  if (const int signal = clean_up()) throw Interrupted{signal};

  sigset_t signals = set_of(SIGCHLD);
  sigaddset(&signals, SIGRTMIN);
  for (const int signal : kPassedOn) sigaddset(&signals, signal);
  sigset_t inherited{};
  sigprocmask(SIG_BLOCK, &signals, &inherited);
  std::signal(SIGCHLD, SIG_DFL);  // The status is lost if it is ignored.

  GroupMember member;
  const pid_t command = start_process();
  if (command == 0) {
    wait_for_go_ahead();
    sigprocmask(SIG_SETMASK, &inherited, nullptr);
    context.become(words, variables);
  }

  pass_on_early_signals(command, member);
  const int status = relay_until_end(command, signals, member, look);
  sigprocmask(SIG_SETMASK, &inherited, nullptr);
  if (WIFSIGNALED(status)) throw Interrupted{WTERMSIG(status)};
  return WEXITSTATUS(status);
}

}  // namespace autordc::commands
