#include "autordc/support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/version.hpp>
#include <csignal>
#include <mutex>

// Version 1 keeps inherited descriptors, which make's jobserver needs.
#if BOOST_VERSION >= 108600
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
namespace bp = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
namespace bp = boost::process;
#endif

#include "autordc/support/error.hpp"
#include "autordc/support/guardian.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/signals.hpp"

namespace autordc {
namespace {

// A null-terminated array, as exec takes.
class StringArray {
 public:
  explicit StringArray(Strings strings) : strings_(std::move(strings)) {
    for (std::string& text : strings_) pointers_.push_back(text.data());
    pointers_.push_back(nullptr);
  }
  char** get() { return pointers_.data(); }

 private:
  Strings strings_;
  std::vector<char*> pointers_;
};

Strings changed_environment(const Environment& changes) {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!changes.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(fmt::format("{}={}", name, *value));
  }
  return entries;
}

// Collects one of a child's streams in memory, which works on a full disk too.
class Collector {
 public:
  explicit Collector(bool as_terminal) {
    if (as_terminal) open_terminal();
    if (!writer_) writer_ = Descriptor(memfd_create("autordc", MFD_CLOEXEC));
    if (!writer_) throw Error("cannot collect a program's output: {}", errno_text());
  }

  [[nodiscard]] int writer() const { return writer_.get(); }

  // A terminal holds little, so it is read while the child runs.
  void drain_terminal() {
    if (!terminal_) return;
    writer_ = Descriptor();
    text_ += read_until_error(terminal_.get());
  }

  // The same, without waiting for more.
  void read_what_is_ready() {
    std::array<char, 4096> buffer{};
    for (pollfd wanted{terminal_.get(), POLLIN, 0}; terminal_ && ::poll(&wanted, 1, 0) > 0;) {
      const ssize_t count = read(terminal_.get(), buffer.data(), buffer.size());
      if (count <= 0) return;
      text_.append(buffer.data(), static_cast<size_t>(count));
    }
  }

  std::string take() {
    if (terminal_) return std::move(text_);
    lseek(writer_.get(), 0, SEEK_SET);
    return read_all(writer_.get());
  }

 private:
  void open_terminal() {
    Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    std::array<char, 64> name{};
    if (!terminal || unlockpt(terminal.get()) != 0 || ptsname_r(terminal.get(), name.data(), name.size()) != 0) return;

    writer_ = Descriptor(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
    termios modes{};
    if (!writer_ || tcgetattr(writer_.get(), &modes) != 0) return;

    cfmakeraw(&modes);
    tcsetattr(writer_.get(), TCSANOW, &modes);
    terminal_ = std::move(terminal);
  }

  Descriptor terminal_;
  Descriptor writer_;
  std::string text_;
};

std::string program_path(const std::string& name, const Strings& folders = program_folders()) {
  const std::optional<fs::path> path = find_program(name, folders);
  if (!path) throw Error("cannot run {}: there is no such program", name);
  return *path;
}

pid_t spawn(const Command& command, int output, int errors) {
  static std::mutex one_at_a_time;  // Boost's status pipe must not leak into another thread's child.
  const std::scoped_lock lock(one_at_a_time);

  const pid_t parent = getpid();
  const pid_t group = command.foreground ? 0 : child_group();
  StringArray variables(changed_environment(command.environment));

  // This runs in the child, between fork and exec.
  const auto prepare = [&](auto& executor) {
    executor.env = variables.get();
    if (group == 0) end_with_parent(parent, SIGTERM);
    if (group != 0) setpgid(0, group);
    if (group != 0) std::signal(SIGTTOU, SIG_IGN);  // It may print, though it is not the terminal's own group.
    if (!command.input.empty()) dup2(open(command.input.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (output >= 0) dup2(output, STDOUT_FILENO);
    if (errors >= 0) dup2(errors, STDERR_FILENO);
    if (!command.folder.empty() && chdir(command.folder.c_str()) != 0) _exit(127);
  };

  try {
    bp::child child(bp::exe = program_path(command.words[0]),
                    bp::args = Strings(command.words.begin() + 1, command.words.end()),
                    bp::extend::on_exec_setup = prepare);
    child.detach();
    return child.id();
  } catch (const std::system_error& error) {
    throw Error("cannot run {}: {}", command.words[0], error.code().message());
  }
}

// Gives SIGCHLD a handler that does nothing. A child's status is lost if the signal is ignored, and only a signal with
// a handler cuts pause_for_children() short.
void notice_children() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) {};
  action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
  sigaction(SIGCHLD, &action, nullptr);
}

class SystemChild final : public Child {
 public:
  explicit SystemChild(const Command& command) : name_(command.words[0]), foreground_(command.foreground) {
    stop_if_interrupted();
    log("run: {}", shell_line(command.words));
    notice_children();

    if (command.capture == Capture::Everything) output_.emplace(false);
    if (command.capture != Capture::Nothing) errors_.emplace(command.errors_are_shown && errors_go_to_terminal());
    process_ = spawn(command, output_ ? output_->writer() : -1, errors_ ? errors_->writer() : -1);

    if (foreground_) watch_foreground_child(process_);
    if (!foreground_) stop_if_interrupted();
  }
  SystemChild(const SystemChild&) = delete;
  SystemChild& operator=(const SystemChild&) = delete;

  ~SystemChild() override {
    if (process_ == 0) return;
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  std::optional<Outcome> poll() override {
    siginfo_t ended{};
    waitid(P_PID, static_cast<id_t>(process_), &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0) return wait();

    if (errors_) errors_->read_what_is_ready();
    return std::nullopt;
  }

  // Boost's exit_code() does not tell a signal from a status.
  Outcome wait() override {
    if (errors_) errors_->drain_terminal();

    int status = 0;
    while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
    process_ = 0;
    if (foreground_) watch_foreground_child(0);
    stop_if_interrupted();

    Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                    output_ ? output_->take() : "", errors_ ? errors_->take() : ""};
    if (!outcome.succeeded()) log("failed: {}, status {}, signal {}", name_, outcome.status, outcome.signal);
    return outcome;
  }

 private:
  std::string name_;
  bool foreground_;
  pid_t process_ = 0;  // 0 once it has ended.
  std::optional<Collector> output_;
  std::optional<Collector> errors_;
};

}  // namespace

std::unique_ptr<Child> SystemRunner::start(const Command& command) { return std::make_unique<SystemChild>(command); }

void pause_for_children(std::chrono::milliseconds longest) {
  poll(nullptr, 0, static_cast<int>(longest.count()));
  stop_if_interrupted();
}

int relay(const Outcome& outcome) {
  write_all(STDOUT_FILENO, outcome.output);
  print_error_output(outcome.errors);
  if (outcome.signal != 0) throw Interrupted{outcome.signal};
  return outcome.status;
}

// gcc names itself to its children. clang does not, but starts the linker directly.
std::optional<fs::path> link_driver() {
  if (const char* gcc = std::getenv("COLLECT_GCC")) return gcc;
  fs::path parent = parent_executable();
  if (!contains(parent.filename().native(), "clang")) return std::nullopt;
  return parent;
}

void SystemRunner::become(const Strings& words, const Environment& environment) {
  log("exec: {}", shell_line(words));
  const auto path = environment.find("PATH");
  const std::string program =
      program_path(words[0], path == environment.end() ? program_folders() : split(path->second.value_or(""), ':'));

  if (const int signal = clean_up()) die_by_signal(signal);
  execvpe(program.c_str(), StringArray(words).get(), StringArray(changed_environment(environment)).get());
  throw Error("cannot run {}: {}", words[0], errno_text());
}

}  // namespace autordc
