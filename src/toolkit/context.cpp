#include "autordc/toolkit/context.hpp"

#include <cstdlib>
#include <mutex>

#include "autordc/toolkit/launcher.hpp"

namespace autordc {

struct Context::State {
  // A value that is made when it is first asked for. If that throws, the next call tries again.
  template <class Value>
  class Lazy {
   public:
    template <class Make>
    const Value& get(const Make& make) {
      const std::scoped_lock lock(mutex_);
      if (!value_) value_.emplace(make());
      return *value_;
    }

   private:
    std::mutex mutex_;
    std::optional<Value> value_;
  };

  State(Environment typed, Runner& chosen_runner) : typed_settings(std::move(typed)), runner(chosen_runner) {}

  Environment typed_settings;
  Runner& runner;
  Scratch scratch;
  Lazy<Settings> settings;
  Lazy<Cache> cache;
  Lazy<Cache> step_cache;
  Lazy<RealNvcc> nvcc;
  Lazy<Toolkit> toolkit;
  Lazy<Strings> launcher;
};

Context::Context(Environment typed_settings, Runner& runner)
    : state_(std::make_shared<State>(std::move(typed_settings), runner)) {}

Context Context::with_settings(Environment typed_settings) const {
  typed_settings.merge(Environment(state_->typed_settings));
  return {std::move(typed_settings), state_->runner};
}

Context Context::with_runner(Runner& runner) const { return {state_->typed_settings, runner}; }

const Settings& Context::settings() const {
  return state_->settings.get([this] { return read_settings(state_->typed_settings); });
}

const Cache& Context::cache() const {
  return state_->cache.get([this] { return Cache(settings().cache_folder, settings().cache_bytes / 2); });
}

const Cache& Context::step_cache() const {
  return state_->step_cache.get([this] {
    if (!cache().usable()) return Cache(std::nullopt, cache().most_bytes());
    return Cache(cache().folder() / "steps", cache().most_bytes());
  });
}

const RealNvcc& Context::nvcc() const {
  return state_->nvcc.get([this] { return find_real_nvcc(settings()); });
}

const Toolkit& Context::toolkit() const {
  return state_->toolkit.get([this] { return find_toolkit(*this); });
}

const Strings& Context::launcher() const {
  return state_->launcher.get([this] { return find_launcher(settings()); });
}

Scratch& Context::scratch() const { return state_->scratch; }

std::unique_ptr<Child> Context::start(Command command) const {
  command.environment.merge(Environment(state_->typed_settings));
  return state_->runner.start(command);
}

void Context::become(const Strings& words, Environment environment) const {
  environment.merge(Environment(state_->typed_settings));
  state_->runner.become(words, environment);
  std::abort();  // A runner's become() does not return.
}

}  // namespace autordc
