// A line on the terminal that shows that slow work is going on.
#pragma once

#include <atomic>
#include <string>
#include <thread>

namespace autordc {

// Shows nothing for the first seconds, and erases its line at the end.
class Progress {
 public:
  Progress(std::string activity, size_t total);

  void finish_one() { ++finished_; }

 private:
  std::atomic<size_t> finished_ = 0;
  std::jthread painter_;
};

}  // namespace autordc
