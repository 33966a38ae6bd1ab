#include "autordc/support/parallel.hpp"

#include <atomic>
#include <thread>

#include "autordc/support/guardian.hpp"
#include "autordc/support/signals.hpp"
#include "autordc/support/slots.hpp"

namespace autordc {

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

  // The guardian is forked, so it must be started before any thread.
  if (count > 1) child_group();
  if (count > 0) claim_own_core();

  // This thread takes jobs too. Before each one it looks for free slots, and starts a helper for each that it gets.
  std::vector<std::jthread> helpers;
  while (next < count) {
    while (helpers.size() + 1 < count && next + 1 < count) {
      std::optional<Slot> slot = Slot::try_take(Sharing::WithOtherCommands);
      if (!slot) break;
      helpers.emplace_back([&, held = std::move(slot)]() mutable {
        while (next < count) run_next();
        held.reset();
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
