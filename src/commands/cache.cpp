// Shows, trims or clears the cache.
#include "autordc/commands/commands.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/step_counts.hpp"

namespace autordc::commands {
namespace {

std::string mebibytes(uint64_t bytes) { return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1U << 20U)); }

void print_step_counts(const Cache& steps) {
  const StepCounts counts = read_step_counts(steps);
  if (counts.empty()) return;

  constexpr std::string_view kRow = "{:<18}{:>8}{:>8}{:>13}\n";
  print(fmt::format("steps:   {} of their {}\n\n", mebibytes(steps.usage().bytes), mebibytes(steps.most_bytes())));
  print(fmt::format(kRow, "step", "hits", "misses", "uncacheable"));
  for (const auto& [tool, count] : counts) print(fmt::format(kRow, tool, count.hits, count.misses, count.uncacheable));
}

}  // namespace

int manage_cache(const Context& context, const Strings& arguments) {
  const std::string action = arguments.empty() ? "show" : join(arguments, " ");
  if (!is_one_of(action, {"show", "trim", "clear"})) throw Error("cache takes show, trim or clear, not '{}'", action);
  if (!context.cache().usable()) {
    throw Error(
        "the cache folder '{}' cannot be made, or others can write to it\n"
        "fix: set AUTORDC_CACHE_DIR to a folder of your own",
        context.cache().folder().native());
  }

  if (action == "clear") clear_step_counts(context.step_cache());

  Cache::Usage total;
  for (const Cache* cache : {&context.cache(), &context.step_cache()}) {
    if (action == "clear") cache->trim(0);
    if (action == "trim") cache->trim(cache->most_bytes());
    const Cache::Usage usage = cache->usage();
    total = {total.entries + usage.entries, total.bytes + usage.bytes};
  }

  print(fmt::format("folder:  {}\nentries: {}\nsize:    {} of {}\n", context.cache().folder().native(), total.entries,
                    mebibytes(total.bytes), mebibytes(context.settings().cache_bytes)));
  print_step_counts(context.step_cache());
  return 0;
}

}  // namespace autordc::commands
