#include "autordc/support/slots.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <mutex>

#include "autordc/support/environment.hpp"

namespace autordc {
namespace {

std::vector<size_t> usable_cores() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof set, &set);

  std::vector<size_t> cores;
  for (size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

// Without a jobserver, compiles and links share the cores by claims. A claim is a name in the abstract namespace of
// sockets, one for each core. It needs no file, and is free again when its holder dies. Nothing listens on it, and it
// only counts: no process is pinned to the core.
Descriptor claim_a_core() {
  Descriptor claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  for (const size_t core : usable_cores()) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    fmt::format("autordc-{}-core-{}", getuid(), core).copy(&address.sun_path[1], sizeof address.sun_path - 1);
    if (bind(claim.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return claim;
  }
  return Descriptor();
}

// 0 if `path` is no pipe.
ino_t pipe_at(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

// 0 if it is not known.
size_t parent_of(size_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return leading_number(trim(std::string_view(line).substr(5)));
  }
  return 0;
}

// A path by which the jobserver's pipe can be opened. Before version 4.4, make closes the pipe for a rule that is not
// marked with '+'. It still has both ends itself, so they are looked for among our ancestors.
std::optional<std::string> jobserver_pipe(const std::string& address) {
  if (address.starts_with("fifo:") && pipe_at(address.substr(5)) != 0) return address.substr(5);

  const Strings ends = split(address, ',');
  for (auto process = static_cast<size_t>(getpid()); ends.size() == 2 && process != 0; process = parent_of(process)) {
    const std::string folder = fmt::format("/proc/{}/fd/", process);
    const ino_t pipe = pipe_at(folder + ends[0]);
    if (pipe != 0 && pipe == pipe_at(folder + ends[1])) return folder + ends[0];
  }
  return std::nullopt;
}

// gcc takes the jobserver out of its linker's MAKEFLAGS if it cannot open that itself, and before version 13 it can
// open no fifo. /proc still shows what gcc was given, and gcc is the nearest ancestor that did not get its COLLECT_GCC.
std::string make_flags() {
  if (environment("COLLECT_GCC").empty()) return environment("MAKEFLAGS");

  for (size_t process = parent_of(static_cast<size_t>(getpid())); process != 0; process = parent_of(process)) {
    std::map<std::string, std::string> variables;
    for (const std::string& entry : read_process_list(fmt::format("/proc/{}/environ", process), '\0'))
      variables[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
    if (variables.empty()) break;
    if (!variables.contains("COLLECT_GCC")) return variables["MAKEFLAGS"];
  }
  return environment("MAKEFLAGS");
}

// make puts a backslash before each space and backslash inside a word. After "--" come the variables that it was given.
Strings make_options() {
  const std::string text = make_flags();
  Strings words{""};
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_space(text[at])) {
      words.emplace_back();
    } else {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      words.back() += text[at];
    }
  }
  words.erase(std::ranges::find(words, "--"), words.end());
  return words;
}

// What this process may still take. It is the same for all threads.
struct Budget {
  Budget() : spare(static_cast<int>(usable_cores().size()) - 1) {
    for (const std::string& flag : make_options()) {
      if (flag.starts_with("-j") && leading_number(flag.substr(2)) > 0)
        spare = std::min<int>(spare, static_cast<int>(leading_number(flag.substr(2))) - 1);
      if (!starts_with_any(flag, {"--jobserver-auth=", "--jobserver-fds="})) continue;

      // Opened anew, so that not waiting for a token does not change the pipe for make. Where make 4.4 has closed the
      // pipe for this rule, the descriptors -2,-2 follow its own.
      const std::optional<std::string> pipe = jobserver_pipe(flag.substr(flag.find('=') + 1));
      if (pipe) server = Descriptor(open(pipe->c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    }
  }

  std::atomic<int> spare;  // The slots that the cores and -j still allow.
  Descriptor server;
  std::mutex own_core_mutex;
  Descriptor own_core;
};

Budget& budget() {
  static Budget instance;
  return instance;
}

}  // namespace

std::optional<Slot> Slot::try_take(Sharing sharing) {
  const Descriptor& server = budget().server;
  char token = '+';
  if (budget().spare-- <= 0 || (server && read(server.get(), &token, 1) != 1)) {
    ++budget().spare;
    return std::nullopt;
  }

  Slot slot(token);
  if (server || sharing == Sharing::OnlyWithMake) return slot;

  claim_own_core();
  slot.core_ = claim_a_core();
  return slot.core_ ? std::optional(std::move(slot)) : std::nullopt;
}

Slot::~Slot() {
  if (!token_) return;
  if (budget().server) write_all(budget().server.get(), {&*token_, 1});
  ++budget().spare;
}

void claim_own_core() {
  const std::scoped_lock lock(budget().own_core_mutex);
  if (!budget().own_core) budget().own_core = claim_a_core();
}

void release_own_core() {
  const std::scoped_lock lock(budget().own_core_mutex);
  budget().own_core = Descriptor();
}

}  // namespace autordc
