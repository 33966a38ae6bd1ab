#include "autordc/support/parallel.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <thread>

#include "autordc/support/lifetime.hpp"
#include "autordc/support/settings.hpp"

namespace autordc {
namespace {

bool is_pipe(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Leave to run one more job than the one that every process may run.
class Slots {
 public:
  Slots() : spare_(usable_cores() - 1) {
    for (const std::string& flag : split(environment("MAKEFLAGS"), ' ')) {
      if (flag.starts_with("-j") && leading_number(flag.substr(2)) > 0) {
        spare_ = std::min<int>(spare_, static_cast<int>(leading_number(flag.substr(2))) - 1);
      }
      if (starts_with_any(flag, {"--jobserver-auth=", "--jobserver-fds="})) join(flag.substr(flag.find('=') + 1));
    }
  }

  std::optional<char> try_take() {
    char token = '+';
    if (spare_-- > 0 && (!server_ || read(server_.get(), &token, 1) == 1)) return token;
    ++spare_;
    return std::nullopt;
  }

  void give_back(char token) {
    if (server_) write_all(server_.get(), {&token, 1});
    ++spare_;
  }

 private:
  // make closes the pipe for a rule that is not marked with '+'. Then its -j is the limit: a link is usually the last
  // job of a build, and nothing else would use the cores.
  void join(const std::string& address) {
    const Strings ends = split(address, ',');
    // Opened anew, so that not waiting for a token does not change the pipe for make.
    const std::string path =
        address.starts_with("fifo:") ? address.substr(5) : "/proc/self/fd/" + address.substr(0, address.find(','));
    const bool is_servers = ends.size() != 2 || real_pipe(ends[0]) == real_pipe(ends[1]);
    if (is_servers && is_pipe(path)) server_ = Descriptor(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  }

  static ino_t real_pipe(const std::string& descriptor) {
    struct stat status {};
    fstat(static_cast<int>(leading_number(descriptor)), &status);
    return status.st_ino;
  }

  std::atomic<int> spare_;
  Descriptor server_;
};

Slots& slots() {
  static Slots instance;
  return instance;
}

}  // namespace

void for_each_in_parallel(size_t count, const std::function<void(size_t)>& job) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto run_next = [&] {
    const size_t index = next++;
    try {
      if (index < count) job(index);
    } catch (...) {
      failures[index] = std::current_exception();
    }
  };
  if (count > 1) child_group();
  std::vector<std::jthread> helpers;
  while (next < count) {
    for (std::optional<char> token; helpers.size() + 1 < count && next + 1 < count && (token = slots().try_take());) {
      helpers.emplace_back([&, taken = *token] {
        while (next < count) run_next();
        slots().give_back(taken);
      });
    }
    run_next();
  }
  helpers.clear();
  stop_if_interrupted();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace autordc
