#include "autordc/support/lifetime.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "autordc/support/error.hpp"
#include "autordc/support/settings.hpp"

namespace autordc {
namespace {

using namespace std::chrono_literals;

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
constexpr std::string_view kScratchPrefix = "autordc-scratch.";

std::atomic<int> received_signal;
std::atomic<pid_t> guardian;  // Leads the child group.
std::atomic<pid_t> foreground_child;
int guardian_socket = -1;
fs::path scratch_root;
std::vector<fs::path> scratch_links;

void pass_on(int signal) {
  received_signal = signal;
  if (guardian > 0) kill(-guardian, SIGTERM);
  if (guardian > 0) kill(-guardian, SIGCONT);
  if (foreground_child > 0) kill(foreground_child, signal);
}

// The terminal's Ctrl-Z reaches only our own group.
void pause_with_children(int /*signal*/) {
  if (guardian > 0) kill(-guardian, SIGTSTP);
  raise(SIGSTOP);
  if (guardian > 0) kill(-guardian, SIGCONT);
}

void handle_unless_ignored(int signal, void (*handler)(int)) {
  struct sigaction action {};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

void catch_signals() {
  for (const int signal : kEndingSignals) handle_unless_ignored(signal, pass_on);
}

// The guardian keeps a list of paths, and acts when the socket closes with autordc's death.
[[noreturn]] void guard(int socket) {
  for (const int signal : kEndingSignals) std::signal(signal, SIG_IGN);
  std::signal(SIGTSTP, SIG_IGN);
  for (const int inherited : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (inherited != socket) close(inherited);
  }
  std::set<std::string> doomed;
  for (const std::string& order : split(read_all(socket), '\0')) {
    if (order[0] == '+') doomed.insert(order.substr(1));
    if (order[0] == '-') doomed.erase(order.substr(1));
  }
  if (getpgrp() != getpid()) _exit(0);
  kill(0, SIGTERM);
  std::this_thread::sleep_for(200ms);
  std::error_code ignored;
  for (const std::string& path : doomed) {
    if (fs::path(path).filename().native().starts_with(kScratchPrefix) || is_file(path)) fs::remove_all(path, ignored);
  }
  kill(0, SIGKILL);
  _exit(0);
}

void tell_guardian(char order, const fs::path& path) {
  const std::string message = cat(order, path.native(), '\0');
  if (guardian > 0) send(guardian_socket, message.data(), message.size(), MSG_NOSIGNAL);
}

fs::path make_scratch_root() {
  std::string problems;
  for (const std::string& folder : {environment("TMPDIR"), std::string("/tmp"), std::string("/var/tmp")}) {
    if (folder.empty()) continue;
    std::string pattern = fs::absolute(folder) / cat(kScratchPrefix, "XXXXXX");
    // nvcc hands these paths to a shell, and splits some of them at commas.
    if (pattern.find_first_of("$`\"'\\, \t\n()<>;&|*?[]{}") != std::string::npos) continue;
    if (mkdtemp(pattern.data()) != nullptr) return pattern;
    problems += cat('\n', folder, ": ", errno_text());
  }
  throw Error("cannot make a scratch folder", problems, "\nfix: set TMPDIR to a folder with free space");
}

void start_guardian() {
  catch_signals();
  scratch_root = make_scratch_root();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw Error("socketpair: ", errno_text());
  const pid_t process = fork();
  if (process < 0) throw Error("cannot start a process: ", errno_text());
  setpgid(process, 0);
  if (process == 0) {
    close(ends[0]);
    guard(ends[1]);
  }
  close(ends[1]);
  guardian_socket = ends[0];
  guardian = process;
  tell_guardian('+', scratch_root);
  handle_unless_ignored(SIGTSTP, pause_with_children);
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // The children of a killed nvcc become ours, so that we can wait for them.
}

// Gives interrupted children, a nested autordc among them, a moment to clean up after themselves.
void let_children_finish() {
  for (int waited = 0; received_signal != 0 && waited < 10; ++waited) std::this_thread::sleep_for(10ms);
}

}  // namespace

pid_t child_group() {
  if (guardian == 0) start_guardian();
  return guardian;
}

void watch_foreground_child(pid_t child) {
  catch_signals();
  foreground_child = child;
  if (child > 0 && received_signal != 0) kill(child, received_signal);
}

void stop_if_interrupted() {
  if (received_signal != 0) throw Interrupted{received_signal};
}

int clean_up() {
  if (const pid_t group = guardian.exchange(0); group > 0) {
    let_children_finish();
    kill(-group, SIGKILL);
    while (waitpid(-group, nullptr, 0) > 0) {
    }
    close(guardian_socket);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
  }
  std::error_code ignored;
  for (const fs::path& link : std::exchange(scratch_links, {})) fs::remove(link, ignored);
  if (!scratch_root.empty()) fs::remove_all(std::exchange(scratch_root, {}), ignored);
  return received_signal;
}

void die_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  raise(signal);
  _exit(128 + signal);
}

fs::path new_scratch_folder() {
  static std::atomic<unsigned> serial;
  child_group();
  fs::path folder = scratch_root / std::to_string(serial++);
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) throw Error("cannot make the scratch folder ", folder.native(), ": ", error.message());
  return folder;
}

fs::path new_scratch_folder_named(std::string_view name) {
  fs::path folder = new_scratch_folder();
  fs::path link = scratch_root.parent_path() / cat(kScratchPrefix, name);
  if (symlink(folder.c_str(), link.c_str()) != 0) return folder;
  tell_guardian('+', scratch_links.emplace_back(link));
  return link;
}

bool is_scratch_path(std::string_view path) { return contains(path, kScratchPrefix) || contains(path, "/tmpxft_"); }

UnfinishedFile::UnfinishedFile(const fs::path& path) : path_(fs::absolute(path)) { tell_guardian('+', path_); }

UnfinishedFile::~UnfinishedFile() {
  if (!kept_ && is_file(path_)) unlink(path_.c_str());
  tell_guardian('-', path_);
}

}  // namespace autordc
