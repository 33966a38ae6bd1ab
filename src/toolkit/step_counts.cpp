#include "autordc/toolkit/step_counts.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace autordc {
namespace {

fs::path counts_path(const Cache& cache) { return cache.folder() / "counts"; }

StepCounts lock_and_read_counts(const Descriptor& file) {
  flock(file.get(), LOCK_EX);
  try {
    return deserialize<StepCounts>(read_until_error(file.get()));
  } catch (const FormatError&) {
    return {};
  }
}

}  // namespace

// The counts only grow, so the new bytes cover the old.
void count_step(const Cache& cache, const std::string& tool, uint64_t StepCount::*member) {
  if (!cache.is_on()) return;
  const Descriptor file(open(counts_path(cache).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) return;

  StepCounts counts = lock_and_read_counts(file);
  ++(counts[tool].*member);
  lseek(file.get(), 0, SEEK_SET);
  write_all(file.get(), serialize(counts));
}

StepCounts read_step_counts(const Cache& cache) {
  const Descriptor file(open(counts_path(cache).c_str(), O_RDWR | O_CLOEXEC));
  return file ? lock_and_read_counts(file) : StepCounts();
}

void clear_step_counts(const Cache& cache) { fs::remove(counts_path(cache)); }

}  // namespace autordc
