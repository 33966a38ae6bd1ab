// Results that several threads may want, each made once.
#pragma once

#include <any>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>

namespace autordc {

class Memo {
 public:
  // The first caller with a key runs `make`. All of them get its result, or its exception.
  template <class Make>
  auto get(const std::string& key, const Make& make) -> decltype(make()) {
    return std::any_cast<decltype(make())>(result(key, make).get());
  }

 private:
  std::shared_future<std::any> result(const std::string& key, const std::function<std::any()>& make) {
    const std::scoped_lock lock(mutex_);
    std::shared_future<std::any>& known = results_[key];
    if (!known.valid()) known = std::async(std::launch::deferred, make);
    return known;
  }

  std::mutex mutex_;
  std::map<std::string, std::shared_future<std::any>> results_;
};

}  // namespace autordc
