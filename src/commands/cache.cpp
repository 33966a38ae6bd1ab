// Shows, trims or clears the cache.
#include <array>
#include <cmath>
#include <cstdio>

#include "autordc/commands/commands.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/message.hpp"

namespace autordc::commands {
namespace {

// Rounded down, where printf would round to the nearest.
std::string mebibytes(uint64_t bytes) {
  const double tenths = std::floor(static_cast<double>(bytes) * 10 / (1U << 20U));
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f MiB", tenths / 10);
  return text.data();
}

}  // namespace

int manage_cache(const Context& context, const Strings& arguments) {
  const std::string action = arguments.empty() ? "show" : join(arguments, " ");
  if (!is_one_of(action, {"show", "trim", "clear"}))
    throw Error("cache takes show, trim or clear, not '", action, '\'');
  if (!context.cache().usable()) {
    throw Error("the cache folder '", context.cache().folder().native(),
                "' cannot be made, or others can write to it\n", "fix: set AUTORDC_CACHE_DIR to a folder of your own");
  }

  if (action != "show") context.cache().trim(action == "clear" ? 0 : context.settings().cache_bytes);

  const Cache::Usage usage = context.cache().usage();
  print(cat("folder:  ", context.cache().folder().native(), "\nentries: ", usage.entries,
            "\nsize:    ", mebibytes(usage.bytes), " of ", mebibytes(context.settings().cache_bytes), '\n'));
  return 0;
}

}  // namespace autordc::commands
