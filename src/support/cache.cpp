#include "autordc/support/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/settings.hpp"

namespace autordc {
namespace {

constexpr std::string_view kEntrySuffix = ".entry";

struct Entry {
  std::pair<time_t, long> last_use;
  uint64_t bytes;
  fs::path path;
};

// Only names of our own making, in case the folder is shared with something else.
std::vector<Entry> entries_in(const fs::path& folder) {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator item(folder, error); !error && item != fs::directory_iterator(); item.increment(error)) {
    const std::string name = item->path().filename();
    struct stat status {};
    if (name.size() == kDigestLength + kEntrySuffix.size() && name.ends_with(kEntrySuffix) &&
        stat(item->path().c_str(), &status) == 0) {
      entries.push_back(
          {{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, static_cast<uint64_t>(status.st_size), *item});
    }
  }
  return entries;
}

}  // namespace

Cache::Cache(const std::optional<fs::path>& folder, uint64_t most_bytes)
    : folder_(folder.value_or("")), most_bytes_(most_bytes), usable_(folder && make_private_folder(*folder)) {}

// Another build may encode its values differently, or make better ones.
fs::path Cache::entry_path(const std::string& key) const {
  return folder_ / digest_of(version(), build_id(), key).append(kEntrySuffix);
}

std::optional<std::string> Cache::find(const std::string& key) const {
  if (!is_on()) return std::nullopt;

  const fs::path path = entry_path(key);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;

  std::string bytes = read_until_error(file.get());  // The checksum tells.
  const std::string checksum = bytes.substr(0, kDigestLength);
  bytes.erase(0, kDigestLength);
  if (checksum != digest_of(key, bytes)) {
    log("cache: ignoring the damaged {}", path.native());
    return std::nullopt;
  }

  // trim() takes the modification time for the time of the last use.
  futimens(file.get(), nullptr);
  return bytes;
}

bool Cache::touch(const std::string& key) const {
  return usable_ && utimensat(AT_FDCWD, entry_path(key).c_str(), nullptr, 0) == 0;
}

void Cache::store(const std::string& key, std::string_view value) const {
  if (!usable_ || value.size() >= most_bytes_) return;

  try {
    write_file_atomically(entry_path(key), digest_of(key, value).append(value), S_IRUSR | S_IWUSR);
  } catch (const Error& error) {
    log("cache: {}", error.what());
  }

  // Listing the folder costs more than storing a small entry. So the key's hash serves as a die, weighted by the
  // entry's size, and the cache is trimmed about once for each hundredth of the limit that is stored.
  constexpr uint64_t kLeastWeight = uint64_t{64} << 10U;
  if (std::hash<std::string>()(key) % (most_bytes_ / 100 + 1) < value.size() + kLeastWeight) trim(most_bytes_);
}

Cache::Usage Cache::usage() const {
  Usage usage;
  for (const Entry& entry : entries_in(folder_)) usage = {usage.entries + 1, usage.bytes + entry.bytes};
  return usage;
}

void Cache::trim(uint64_t most_bytes) const {
  std::vector<Entry> entries = entries_in(folder_);
  std::ranges::sort(entries, std::greater(), &Entry::last_use);

  uint64_t total = 0;
  std::error_code ignored;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > most_bytes || entry.bytes == 0) fs::remove(entry.path, ignored);
  }
}

}  // namespace autordc
