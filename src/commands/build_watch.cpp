#include "autordc/commands/build_watch.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "autordc/compile/nvcc_pass.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/guardian.hpp"
#include "autordc/support/message.hpp"

namespace autordc::commands {
namespace {

Strings children_of(const fs::path& process) {
  Strings children;
  std::error_code ended;
  for (fs::directory_iterator thread(process / "task", ended); thread != fs::end(thread); thread.increment(ended))
    append(children, read_process_list(thread->path() / "children", ' '));
  return children;
}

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

// A signal for the whole process group, such as Ctrl-C, reaches the command by itself, and must not be passed on.
// Nothing in a signal tells whom else it was for. So an idle child keeps the signals blocked, and shows which it has
// got.
class GroupMember {
 public:
  GroupMember() : process_(fork()) {
    if (process_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (true) pause();
  }
  GroupMember(const GroupMember&) = delete;
  GroupMember& operator=(const GroupMember&) = delete;
  ~GroupMember() {
    if (process_ > 0 && kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
  }

  [[nodiscard]] bool has_got(int signal) const {
    for (const std::string& line : read_process_list(cat("/proc/", process_, "/status"), '\n')) {
      if (line.starts_with("ShdPnd:"))
        return (std::stoull(line.substr(7), nullptr, 16) >> static_cast<unsigned>(signal - 1) & 1U) != 0;
    }
    return false;
  }

 private:
  pid_t process_;
};

// Returns the command's status, as waitpid gives it.
int watch(pid_t command, const sigset_t& signals, Sightings& seen) {
  constexpr timespec kBetweenLooks{.tv_sec = 0, .tv_nsec = 100'000'000};
  constexpr std::chrono::milliseconds kToReachTheGroup(20);
  std::optional<GroupMember> member(std::in_place);
  int status = 0;
  while (waitpid(command, &status, WNOHANG) == 0) {
    const int signal = sigtimedwait(&signals, nullptr, seen.has_own_compile ? nullptr : &kBetweenLooks);
    if (signal < 0) seen.look_below(std::to_string(command));
    if (signal < 0 || signal == SIGCHLD) continue;

    std::this_thread::sleep_for(kToReachTheGroup);
    if (!member->has_got(signal)) kill(command, signal);
    member.emplace();

    // `timeout` signals us and then the group, which is one signal.
    sigset_t same{};
    sigemptyset(&same);
    sigaddset(&same, signal);
    constexpr timespec kNoWait{};
    sigtimedwait(&same, nullptr, &kNoWait);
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
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &inherited);
  std::signal(SIGCHLD, SIG_DFL);  // The status is lost if it is ignored.

  const pid_t command = fork();
  if (command < 0) throw Error("cannot start a process: ", errno_text());
  if (command == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &inherited, nullptr);
    context.become(words, variables);
  }

  Sightings seen;
  const int status = watch(command, signals, seen);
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
