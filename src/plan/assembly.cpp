#include "autordc/plan/assembly.hpp"

#include <cmath>

namespace autordc::plan {
namespace {

constexpr double kTripsPerLoop = 16;
constexpr int kMostCallDepth = 8;        // Also ends recursion.
constexpr unsigned kMostLoopDepth = 16;  // Keeps the weights finite.

double trips(const ptx::Call& call) { return std::pow(kTripsPerLoop, std::min(call.loop_depth, kMostLoopDepth)); }

}  // namespace

// Estimates how often each call is made. Each kernel runs once, and a loop multiplies by a fixed number of trips. The
// counts are handed from callers to callees, one level of direct calls at a time.
bool prefers_relocatable_assembly(const std::vector<ptx::Symbol>& symbols) {
  std::vector<double> runs;  // How often each function is entered at this depth of direct calls.
  runs.reserve(symbols.size());
  for (const ptx::Symbol& symbol : symbols) runs.push_back(symbol.kind == ptx::Kind::Kernel ? 1 : 0);

  double direct = 0;
  double indirect = 0;
  for (int depth = 0; depth < kMostCallDepth; ++depth) {
    std::vector<double> next(symbols.size());
    for (size_t caller = 0; caller < symbols.size(); ++caller) {
      for (const ptx::Call& call : symbols[caller].calls) {
        const double count = runs[caller] * trips(call);
        if (!call.callee) {
          indirect += count;
        } else if (symbols[*call.callee].linkage != ptx::Linkage::Extern) {
          direct += count;
          next[*call.callee] += count;
        }
      }
    }
    runs = std::move(next);
  }

  return indirect > 0 && indirect >= direct;
}

}  // namespace autordc::plan
