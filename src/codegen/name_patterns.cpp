#include "autordc/codegen/name_patterns.hpp"

namespace autordc::codegen {
namespace {

size_t common_length(std::string_view one, std::string_view other) {
  return static_cast<size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

// The shortest start of `name` that none of the sorted `unwanted` has.
std::string telling_start(const std::string& name, const Strings& unwanted) {
  const auto after = std::ranges::lower_bound(unwanted, name);
  size_t common = after == unwanted.end() ? 0 : common_length(name, *after);
  if (after != unwanted.begin()) common = std::max(common, common_length(name, *(after - 1)));
  return name.substr(0, common + 1);
}

}  // namespace

Strings name_patterns(Strings wanted, Strings unwanted, size_t most) {
  sort_unique(wanted);
  if (wanted.empty()) return {"__autordc_nothing"};
  if (wanted.size() <= most) return wanted;

  std::ranges::sort(unwanted);

  // Shorten each name to the start that tells it from the unwanted ones, and then cut all until few enough are left.
  size_t length = 0;
  for (std::string& name : wanted) {
    name = telling_start(name, unwanted);
    length = std::max(length, name.size());
  }
  for (sort_unique(wanted); wanted.size() > most && length > 1; sort_unique(wanted)) {
    length = length * 3 / 4;
    for (std::string& name : wanted) name.resize(std::min(name.size(), length));
  }
  return wanted;
}

// They always name both kinds: told of kernels alone, nvlink would take variables for constants.
std::string Selection::options() const {
  if (unwanted.kernels.empty() && unwanted.variables.empty()) return "";
  const Strings kernels = name_patterns(wanted.kernels, unwanted.kernels, most_kernel_patterns);
  const Strings variables = name_patterns(wanted.variables, unwanted.variables);
  return fmt::format(" --kernels-used={} --variables-used={}", join(kernels, ","), join(variables, ","));
}

}  // namespace autordc::codegen
