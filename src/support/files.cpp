#include "autordc/support/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "autordc/support/environment.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/guardian.hpp"

namespace autordc {
namespace {

Descriptor open_for_reading(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw Error("cannot read {}: {}", path.native(), errno_text());
  return file;
}

bool write_to(const fs::path& path, std::string_view bytes, int flags, unsigned permissions) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, permissions);
  if (file < 0) return false;

  const bool written = write_all(file, bytes);
  return close(file) == 0 && written;
}

bool read_into(int descriptor, std::string& bytes) {
  std::array<char, 1U << 16U> block;
  while (true) {
    const ssize_t count = read(descriptor, block.data(), block.size());
    if (count == 0) return true;
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.append(block.data(), static_cast<size_t>(count));
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file = open_for_reading(path);
  struct stat status {};
  fstat(file.get(), &status);
  const auto size = static_cast<size_t>(status.st_size);

  void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (mapping == MAP_FAILED) {
    // An empty file or a pipe cannot be mapped.
    bytes_ = copy_ = read_all(file.get(), path.native());
  } else {
    mapping_ = mapping;
    bytes_ = {static_cast<const char*>(mapping), size};
  }
}

MappedFile::~MappedFile() {
  if (mapping_ != nullptr) munmap(mapping_, bytes_.size());
}

void MappedFile::release_pages() const {
  if (mapping_ != nullptr) madvise(mapping_, bytes_.size(), MADV_DONTNEED);
}

std::string errno_text() { return std::generic_category().message(errno); }

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

std::string read_all(int descriptor, std::string_view what) {
  std::string bytes;
  if (!read_into(descriptor, bytes)) throw Error("cannot read {}: {}", what, errno_text());
  return bytes;
}

std::string read_until_error(int descriptor) {
  std::string bytes;
  read_into(descriptor, bytes);
  return bytes;
}

std::string read_file(const fs::path& path) { return std::string(MappedFile(path).bytes()); }

void write_file(const fs::path& path, std::string_view bytes) {
  if (!write_to(path, bytes, O_TRUNC, 0666)) throw Error("cannot write {}: {}", path.native(), errno_text());
}

void write_file_atomically(const fs::path& path, std::string_view bytes, unsigned permissions) {
  std::error_code ignored;
  if (fs::is_other(path, ignored)) return write_file(path, bytes);  // A rename would replace /dev/null.

  // mkstemp would ignore the umask, and would make the file before the guardian knows of it.
  UnfinishedFile draft(path.parent_path() / (".autordc-" + to_string(boost::uuids::random_generator()())));
  if (!write_to(draft.path(), bytes, O_EXCL, permissions) || rename(draft.path().c_str(), path.c_str()) != 0) {
    throw Error("cannot write {}: {}", path.native(), errno_text());
  }
  draft.keep();
}

void write_through_links(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  const fs::path file = real_path(path);
  const bool has_one_name = fs::hard_link_count(file, error) == 1 || (error && !fs::is_symlink(file, error));
  if (has_one_name) return write_file_atomically(file, bytes);
  write_file(path, bytes);
}

void write_like_assembler(const fs::path& path, std::string_view bytes) {
  std::error_code ignored;
  const bool has_contents = is_file(path) && !fs::is_empty(path, ignored);
  if (has_contents) return write_file_atomically(path, bytes);
  write_through_links(path, bytes);
}

std::string stamp_of(const fs::path& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return fmt::format("{} {} {} {}", real_path(path).native(), status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

bool is_inherited_pipe(const fs::path& path) {
  if (path != "/dev/stdin" && !is_one_of(path.parent_path().native(), {"/dev/fd", "/proc/self/fd"})) return false;

  const int descriptor = static_cast<int>(leading_number(path.filename().native()));
  std::error_code ignored;
  return fs::is_fifo(path, ignored) && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool can_be_written(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) ||
         (!fs::is_directory(path, ignored) && access(fs::absolute(path).parent_path().c_str(), W_OK) == 0);
}

bool is_program(const fs::path& path) { return is_file(path) && access(path.c_str(), X_OK) == 0; }

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path : real;
}

bool make_private_folder(const fs::path& path) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  mkdir(path.c_str(), S_IRWXU);

  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

Strings program_folders() {
  const std::string path = environment("PATH");
  return split(path.empty() ? "/usr/local/bin:/usr/bin:/bin" : path, ':');
}

// Boost.Process's search_path needs the compiled Boost.Filesystem before Boost 1.78, and takes no name with a slash.
std::optional<fs::path> find_program(std::string_view name, const Strings& folders) {
  if (contains(name, "/")) return is_program(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  for (const std::string& folder : folders) {
    if (const fs::path path = fs::path(folder) / name; is_program(path)) return fs::absolute(path);
  }
  return std::nullopt;
}

fs::path parent_executable() { return real_path(fmt::format("/proc/{}/exe", getppid())); }

std::string read_if_there(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return read_until_error(file.get());
}

Strings read_process_list(const fs::path& path, char separator) { return split(read_if_there(path), separator); }

Strings parent_arguments() { return read_process_list(fmt::format("/proc/{}/cmdline", getppid()), '\0'); }

Strings children_of(const fs::path& process) {
  Strings children;
  std::error_code ended;
  for (fs::directory_iterator thread(process / "task", ended); thread != fs::end(thread); thread.increment(ended))
    append(children, read_process_list(thread->path() / "children", ' '));
  return children;
}

const fs::path& own_executable() {
  static const fs::path path = real_path("/proc/self/exe");
  return path;
}

}  // namespace autordc
