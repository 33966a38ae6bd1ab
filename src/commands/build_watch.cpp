#include "autordc/commands/build_watch.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "autordc/compile/nvcc_pass.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/guardian.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/signals.hpp"

namespace autordc::commands {
namespace {

bool names_cuda_source(const Strings& words) {
  return std::ranges::any_of(words, [](const std::string& word) {
    return word.ends_with(".cu") || is_one_of(word, {"cu", "-x=cu"});
  });
}

struct Sightings {
  bool has_own_compile = false;
  fs::path bare_nvcc;  // One that has compiled without autordc.

  void look_below(const std::string& top) {
    for (Strings waiting{top}; !waiting.empty();) {
      const fs::path process = "/proc/" + waiting.back();
      waiting.pop_back();

      const fs::path program = real_path(process / "exe");
      if (program != own_executable() && program.filename() != "nvcc") {
        append(waiting, children_of(process));
      } else if (names_cuda_source(read_process_list(process / "cmdline", '\0'))) {
        note_compile(process, program);
      }
    }
  }

  // A process is autordc until its exec, so only one that has started a step counts. If it has just ended, it shows no
  // variables.
  void note_compile(const fs::path& process, const fs::path& program) {
    if (children_of(process).empty()) return;

    const Strings variables = read_process_list(process / "environ", '\0');
    if (program == own_executable() || has(variables, cat(kForwardedVariable, "=1"))) {
      has_own_compile = true;
    } else if (!variables.empty()) {
      bare_nvcc = program;
    }
  }
};

// As fork, for a child that ends with us.
pid_t start_process() {
  const pid_t parent = getpid();
  const pid_t process = fork();
  if (process < 0) throw Error("cannot start a process: ", errno_text());
  if (process == 0) end_with_parent(parent, SIGKILL);
  return process;
}

constexpr std::array kPassedOn{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

// A signal for the whole process group, such as Ctrl-C, reaches the command by itself, and must not be passed on.
// Nothing in a signal tells whom else it was for. So an idle child waits for one too, and ends with its number.
class GroupMember {
 public:
  // `signals` must be blocked, and hold SIGRTMIN.
  explicit GroupMember(const sigset_t& signals) : process_(start_process()) {
    if (process_ != 0) return;
    int signal = 0;
    sigwait(&signals, &signal);
    _exit(signal);
  }
  GroupMember(const GroupMember&) = delete;
  GroupMember& operator=(const GroupMember&) = delete;
  ~GroupMember() {
    if (process_ != 0 && kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
  }

  // This ends it. It takes a real-time signal only after all others.
  int first_signal() {
    int status = 0;
    kill(process_, SIGRTMIN);
    waitpid(std::exchange(process_, 0), &status, 0);
    return WEXITSTATUS(status);
  }

 private:
  pid_t process_;
};

sigset_t set_of(int signal) {
  sigset_t set{};
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

// `timeout` signals us and then the group, which is one signal.
void drop_repeat_of(int signal) {
  constexpr timespec kNoWait{};
  const sigset_t same = set_of(signal);
  sigtimedwait(&same, nullptr, &kNoWait);
}

// Keeps the command's signals blocked until its parent has passed on the early ones. One that has also reached it by
// itself is then still pending, and counts once.
void wait_for_go_ahead() {
  const sigset_t awaited = set_of(SIGRTMIN);
  int signal = 0;
  sigwait(&awaited, &signal);
}

// Returns the command's status, as waitpid gives it.
int watch(pid_t command, const sigset_t& signals, std::optional<GroupMember>& member, Sightings& seen) {
  constexpr timespec kBetweenLooks{.tv_sec = 0, .tv_nsec = 100'000'000};
  constexpr std::chrono::milliseconds kToReachTheGroup(20);

  // These may have come before the command was there.
  sigset_t early{};
  sigpending(&early);
  for (const int signal : kPassedOn) {
    if (sigismember(&early, signal) == 1) kill(command, signal);
  }
  kill(command, SIGRTMIN);  // The go-ahead.

  int status = 0;
  while (waitpid(command, &status, WNOHANG) == 0) {
    const int signal = sigtimedwait(&signals, nullptr, seen.has_own_compile ? nullptr : &kBetweenLooks);
    if (signal < 0) seen.look_below(std::to_string(command));
    if (!has(kPassedOn, signal)) continue;

    if (sigismember(&early, signal) != 1) {
      std::this_thread::sleep_for(kToReachTheGroup);
      if (member->first_signal() != signal) kill(command, signal);
    }
    sigdelset(&early, signal);
    member.emplace(signals);
    drop_repeat_of(signal);
  }
  return status;
}

}  // namespace

// Unlike a tool's, this command's signals are its own affair: a shell or a debugger goes on after Ctrl-C.
int run_and_watch(const Context& context, const Strings& words, const Environment& variables) {
  if (const int signal = clean_up()) throw Interrupted{signal};

  sigset_t signals{};
  sigset_t inherited{};
  sigemptyset(&signals);
  for (const int signal : kPassedOn) sigaddset(&signals, signal);
  for (const int signal : {SIGCHLD, SIGRTMIN}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &inherited);
  std::signal(SIGCHLD, SIG_DFL);  // The status is lost if it is ignored.

  std::optional<GroupMember> member(std::in_place, signals);
  const pid_t command = start_process();
  if (command == 0) {
    wait_for_go_ahead();
    sigprocmask(SIG_SETMASK, &inherited, nullptr);
    context.become(words, variables);
  }

  Sightings seen;
  const int status = watch(command, signals, member, seen);
  sigprocmask(SIG_SETMASK, &inherited, nullptr);
  if (WIFSIGNALED(status)) throw Interrupted{WTERMSIG(status)};

  if (!seen.has_own_compile && !seen.bare_nvcc.empty()) {
    say(Severity::Warning,
        cat("the build ran ", seen.bare_nvcc.native(), " itself, and no CUDA compile was seen to come to autordc\n",
            "it names nvcc by a path of its own, or remembers one from an earlier configuration\n",
            "fix: configure it afresh under `autordc run`, or give it autordc as its CUDA compiler"));
  }
  return WEXITSTATUS(status);
}

}  // namespace autordc::commands
