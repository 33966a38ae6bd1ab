#include "autordc/tune/contest.hpp"

#include <cmath>
#include <ranges>

#include "autordc/binary/cubin.hpp"
#include "autordc/link/tuning/file.hpp"

namespace autordc::tune {
namespace {

// Below this, a gain is not worth a line in the file.
constexpr double kLeastGain = 0.01;

// A kernel with less of its group's time gets no cap.
constexpr double kLeastShare = 0.02;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<const Entrant*> fastest_first(const Contest& contest) {
  std::vector<const Entrant*> ranked;
  for (const Entrant& entrant : contest.entrants) {
    if (!entrant.has_failed && !entrant.samples.empty()) ranked.push_back(&entrant);
  }
  std::ranges::stable_sort(ranked, {}, &Entrant::time);
  return ranked;
}

Entrant& entrant_for(Contest& contest, const Way& way) {
  if (contest.find(way) == nullptr) contest.entrants.push_back({way});
  return *std::ranges::find(contest.entrants, way, &Entrant::way);
}

// Left to itself, ptxas gives up registers for threads. So step 0 is a high cap, which tells it not to, as far as the
// block allows. Each later step is a lower one.
std::optional<size_t> cap_at(size_t step, const KernelTime& kernel) {
  const size_t highest = cubin::most_registers(kernel.threads);
  const std::vector<size_t> lower = lower_caps(kernel.registers, kernel.threads);
  if (step == 0 && highest > kernel.registers) return highest;
  if (step > 0 && step <= lower.size()) return lower[step - 1];
  return std::nullopt;
}

std::vector<Way> capped_ways(const Contest& contest, const Entrant& entrant, size_t last_step) {
  const Sample& sample = entrant.samples[0];
  const double longest = std::ranges::max(sample | std::views::values, {}, &KernelTime::milliseconds).milliseconds;

  // In relocatable code with pointers, the lowest cap may have to hold for all functions.
  const bool lowers_only_longest = contest.uses_pointers && entrant.way.candidate.is_relocatable;
  std::vector<Way> ways(last_step + 1, entrant.way);
  for (size_t step = 0; step <= last_step; ++step) {
    const double least_time = step > 0 && lowers_only_longest ? longest : kLeastShare * total_of(sample);
    for (const auto& [name, kernel] : sample) {
      if (contest.bounded.contains(name) || kernel.milliseconds < least_time) continue;
      if (const std::optional<size_t> cap = cap_at(step, kernel)) ways[step].cap(name, *cap);
    }
  }
  return ways;
}

// The kernels of a group have one method, but each may have the cap that suits it.
Way with_best_caps(const Contest& contest, const std::vector<const Entrant*>& ranked) {
  Way way{ranked[0]->way.candidate.uncapped()};
  std::vector<const Entrant*> alike = ranked;
  std::erase_if(alike, [&way](const Entrant* entrant) { return entrant->way.candidate.uncapped() != way.candidate; });

  for (const auto& [name, kernel] : contest.launched) {
    const auto time_of_kernel = [&kernel_name = name](const Entrant* entrant) { return entrant->time_of(kernel_name); };
    const Way& best = std::ranges::min(alike, {}, time_of_kernel)->way;
    if (best.register_caps.contains(name)) way.cap(name, best.register_caps.at(name));
  }
  return way;
}

void add_once(const Way& way, std::vector<Way>& ways) {
  if (!has(ways, way)) ways.push_back(way);
}

}  // namespace

double total_of(const Sample& sample) {
  double total = 0;
  for (const auto& [name, kernel] : sample) total += kernel.milliseconds;
  return total;
}

double Entrant::time() const {
  std::vector<double> totals;
  for (const Sample& sample : samples) totals.push_back(total_of(sample));
  return median(totals);
}

double Entrant::time_of(const std::string& kernel) const {
  std::vector<double> times;
  for (const Sample& sample : samples) times.push_back(sample.at(kernel).milliseconds);
  return median(times);
}

// The Mann-Whitney test. Equally fast code passes it about once in a hundred times, for each count of runs.
Verdict judge(const std::vector<double>& challenger, const std::vector<double>& standard) {
  constexpr size_t kFewestRuns = 4;
  constexpr size_t kMostRuns = 8;
  constexpr double kDeviations = 2.3;
  if (challenger.size() < kFewestRuns) return Verdict::Undecided;
  if (median(challenger) > (1 - kLeastGain) * median(standard)) return Verdict::NoGain;

  double losses = 0;
  for (const double time : challenger)
    losses += static_cast<double>(std::ranges::count_if(standard, [time](double other) { return other <= time; }));

  const auto runs = static_cast<double>(challenger.size());
  const double deviation = std::sqrt(runs * runs * ((2 * runs) + 1) / 12);
  if (losses <= (runs * runs / 2) - (kDeviations * deviation)) return Verdict::Gain;
  return challenger.size() < kMostRuns ? Verdict::Undecided : Verdict::NoGain;
}

std::vector<size_t> lower_caps(size_t registers, size_t threads) {
  constexpr size_t kFewestRegisters = 32;  // Fewer let no more threads in.
  constexpr size_t kStep = 8;
  const auto blocks_with = [threads](size_t count) {
    return cubin::resident_threads(count) / std::max<size_t>(threads, 1);
  };

  std::vector<size_t> caps;
  size_t blocks = blocks_with(registers);
  for (size_t cap = registers / kStep * kStep; cap >= kFewestRegisters; cap -= kStep) {
    if (blocks_with(cap) > blocks) caps.push_back(cap);
    blocks = blocks_with(cap);
  }
  return caps;
}

const Entrant* Contest::find(const Way& way) const {
  const auto found = std::ranges::find(entrants, way, &Entrant::way);
  return found == entrants.end() ? nullptr : &*found;
}

// Other rounding, or the clock, may change how many steps a program takes. So a time is scaled to the first run's
// launches.
void Contest::add_run(const Way& way, const Timing& timing) {
  Sample sample;
  for (const auto& [name, first] : launched) {
    const auto found = timing.kernels.find(name);
    if (found == timing.kernels.end()) return add_failure(way);

    sample[name] = found->second;
    sample[name].milliseconds *= static_cast<double>(first.launches) / static_cast<double>(found->second.launches);
  }
  entrant_for(*this, way).samples.push_back(std::move(sample));
}

void Contest::add_failure(const Way& way) { entrant_for(*this, way).has_failed = true; }

std::vector<Way> Contest::methods() const {
  std::vector<Way> ways{{codegen::kBaseline}};
  if (!is_open()) return ways;

  for (const bool is_relocatable : {false, true}) {
    for (const tuning::Mode& mode : tuning::kModes) {
      codegen::Candidate candidate = mode.candidate;
      candidate.is_relocatable = is_relocatable;
      if (!candidate.has_lto && is_relocatable && !uses_pointers) continue;  // That is the baseline.
      add_once({candidate}, ways);

      candidate.has_direct_calls = false;
      if (uses_pointers) add_once({candidate}, ways);
    }
  }
  std::erase(ways, entrants[0].way);
  return ways;
}

// A method that is a little slower may be the faster under a cap.
std::vector<Way> Contest::caps() const {
  constexpr double kCloseRatio = 1.15;
  const std::vector<const Entrant*> ranked = fastest_first(*this);
  if (!is_open()) return {};

  std::vector<Way> ways = capped_ways(*this, *ranked[0], 3);
  if (ranked.size() > 1 && ranked[1]->time() < kCloseRatio * ranked[0]->time())
    append(ways, capped_ways(*this, *ranked[1], 1));
  std::erase_if(ways, [this](const Way& way) { return find(way) != nullptr; });
  return ways;
}

// How close a way must be depends on how far the default's own runs lie apart.
std::vector<Way> Contest::finalists() const {
  constexpr size_t kMostFinalists = 3;
  const std::vector<const Entrant*> ranked = fastest_first(*this);
  if (!is_open()) return {};

  const auto [quickest, slowest] = std::ranges::minmax(entrants[0].samples | std::views::transform(total_of));
  const double close_ratio = (1 + (2 * kLeastGain)) * slowest / quickest;
  std::vector<Way> ways{with_best_caps(*this, ranked)};
  for (const Entrant* entrant : ranked | std::views::take(kMostFinalists)) {
    if (entrant->time() <= close_ratio * ranked[0]->time()) add_once(entrant->way, ways);
  }
  return ways.size() > 1 ? ways : std::vector<Way>();
}

std::optional<Way> Contest::challenger() const {
  if (!is_open()) return std::nullopt;
  const Entrant& fastest = *fastest_first(*this)[0];
  if (fastest.time() < (1 - kLeastGain) * entrants[0].time()) return fastest.way;
  return std::nullopt;
}

Verdict Contest::take_turn(const Way& challenger) {
  const Entrant& entrant = *find(challenger);
  if (entrant.has_failed || entrants[0].has_failed) return Verdict::NoGain;

  challenger_times.push_back(total_of(entrant.samples.back()));
  default_times.push_back(total_of(entrants[0].samples.back()));
  return judge(challenger_times, default_times);
}

}  // namespace autordc::tune
