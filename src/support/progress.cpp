#include "autordc/support/progress.hpp"

#include <unistd.h>

#include <condition_variable>
#include <mutex>

#include "autordc/support/guardian.hpp"
#include "autordc/support/message.hpp"

namespace autordc {

Progress::Progress(std::string activity, size_t total) {
  if (total == 0 || !errors_go_to_terminal()) return;

  // The guardian is forked, so it must be started before any thread.
  child_group();
  painter_ = std::jthread([this, activity = std::move(activity), total](const std::stop_token& stop) {
    constexpr int kQuietSeconds = 3;
    constexpr std::string_view kEraseLine = "\r\033[K";
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;

    int seconds = 0;
    while (!sleeper.wait_for(lock, stop, std::chrono::seconds(1), [&stop] { return stop.stop_requested(); })) {
      if (++seconds < kQuietSeconds) continue;
      write_all(STDERR_FILENO, fmt::format("{}autordc: {}: {} of {} done, {} s", kEraseLine, activity, finished_.load(),
                                           total, seconds));
    }

    if (seconds >= kQuietSeconds) write_all(STDERR_FILENO, kEraseLine);
  });
}

}  // namespace autordc
