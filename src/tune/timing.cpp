#include "autordc/tune/timing.hpp"

namespace autordc::tune {

void Timing::add_report(std::string_view text) {
  constexpr double kNanosecondsInMillisecond = 1e6;
  ++started_processes;
  for (const std::string_view line : lines_of(text)) {
    const Strings words = split(line, ' ');
    if (line == "end") ++ended_processes;
    if (line.starts_with("cupti ")) cupti_error = line.substr(line.find(' ') + 1);
    if (line.starts_with("error ")) errors.insert(leading_number(words.back()));
    if (!line.starts_with("kernel ") || words.size() != 6) continue;

    KernelTime& kernel = kernels[words[5]];
    kernel.launches += leading_number(words[1]);
    kernel.milliseconds += static_cast<double>(leading_number(words[2])) / kNanosecondsInMillisecond;
    kernel.registers = leading_number(words[3]);
    kernel.threads = leading_number(words[4]);
  }
}

}  // namespace autordc::tune
