#include "autordc/support/guardian.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "autordc/support/error.hpp"
#include "autordc/support/signals.hpp"

namespace autordc {
namespace {

using namespace std::chrono_literals;

// A message is one of these, a path and a zero byte.
enum class Order : char { RemoveFile = '+', RemoveFolder = '*', Keep = '-' };

// A process has one guardian, whatever work it does.
std::atomic<pid_t> guardian;
int guardian_socket = -1;
std::mutex folders_mutex;
std::vector<fs::path> doomed_folders;

// The guardian's whole life. Reading ends only when the socket closes with autordc's death.
[[noreturn]] void guard(int socket) {
  ignore_ending_signals();
  for (const int inherited : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (inherited != socket) close(inherited);
  }

  std::map<std::string, Order> orders;
  for (const std::string& message : split(read_until_error(socket), '\0'))
    orders[message.substr(1)] = static_cast<Order>(message[0]);

  // kill(0, ...) reaches the guardian's whole group, so it must be the leader of one of its own.
  if (getpgrp() != getpid()) _exit(0);
  kill(0, SIGTERM);
  std::this_thread::sleep_for(200ms);

  std::error_code ignored;
  for (const auto& [path, order] : orders) {
    if (order == Order::RemoveFolder || (order == Order::RemoveFile && is_file(path))) fs::remove_all(path, ignored);
  }
  kill(0, SIGKILL);
  _exit(0);
}

void tell_guardian(Order order, const fs::path& path) {
  const std::string message = fmt::format("{}{}{}", static_cast<char>(order), path.native(), '\0');
  if (guardian > 0) send(guardian_socket, message.data(), message.size(), MSG_NOSIGNAL);
}

void start_guardian() {
  catch_ending_signals();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw Error("socketpair: {}", errno_text());

  const pid_t process = fork();
  if (process < 0) throw Error("cannot start a process: {}", errno_text());
  setpgid(process, 0);
  if (process == 0) {
    close(ends[0]);
    guard(ends[1]);
  }

  close(ends[1]);
  guardian_socket = ends[0];
  guardian = process;
  watch_child_group(process);
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // The children of a killed nvcc become ours, so that we can wait for them.
}

void end_group(pid_t group) {
  watch_child_group(0);

  // Interrupted children, a nested autordc among them, get a moment to clean up after themselves.
  if (received_signal() != 0) std::this_thread::sleep_for(100ms);

  kill(-group, SIGKILL);
  while (waitpid(-group, nullptr, 0) > 0) {
  }
  close(guardian_socket);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

}  // namespace

pid_t child_group() {
  if (guardian == 0) start_guardian();
  return guardian;
}

void remove_at_exit(const fs::path& path) {
  const std::scoped_lock lock(folders_mutex);
  tell_guardian(Order::RemoveFolder, doomed_folders.emplace_back(path));
}

// The newest go first, so that no link outlives its folder.
int clean_up() {
  if (const pid_t group = guardian.exchange(0); group > 0) end_group(group);

  std::error_code ignored;
  for (; !doomed_folders.empty(); doomed_folders.pop_back()) fs::remove_all(doomed_folders.back(), ignored);
  return received_signal();
}

UnfinishedFile::UnfinishedFile(const fs::path& path) : path_(fs::absolute(path)) {
  tell_guardian(Order::RemoveFile, path_);
}

UnfinishedFile::~UnfinishedFile() {
  if (!kept_ && is_file(path_)) unlink(path_.c_str());
  tell_guardian(Order::Keep, path_);
}

}  // namespace autordc
