// Reading, writing and finding files.
#pragma once

#include <filesystem>
#include <optional>
#include <utility>

#include "autordc/support/text.hpp"

namespace autordc {

namespace fs = std::filesystem;

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

  // Gives the memory back. The bytes stay valid, and are read again when touched.
  void release_pages() const;

 private:
  void* mapping_ = nullptr;
  std::string copy_;
  std::string_view bytes_;
};

std::string errno_text();
bool write_all(int descriptor, std::string_view bytes);

// Throws an Error that names `what` if a read fails.
std::string read_all(int descriptor, std::string_view what = "a program's output");

// Takes an error for the end, which is how a terminal or a socket tells that its other side is gone.
std::string read_until_error(int descriptor);

std::string read_file(const fs::path& path);
// For a file that another process may be writing: what it holds so far. It is not mapped, so it may shrink.
std::string read_if_there(const fs::path& path);

// For scratch files, which nobody else reads.
void write_file(const fs::path& path, std::string_view bytes);

// Readers see the old file or the whole new one. `permissions` is narrowed by the umask.
void write_file_atomically(const fs::path& path, std::string_view bytes, unsigned permissions = 0666);

// Keeps `path` if it is a link, as fopen() does. That is atomic too, except through a hard link.
void write_through_links(const fs::path& path, std::string_view bytes);

// As the GNU assembler writes: it removes a name that has contents, and writes through any other link.
void write_like_assembler(const fs::path& path, std::string_view bytes);

// Changes when the file is replaced, made or removed. It does not read the file.
std::string stamp_of(const fs::path& path);

bool is_file(const fs::path& path);
bool can_be_written(const fs::path& path);

// Whether it is /dev/stdin, /dev/fd/N or /proc/self/fd/N, and the reading end of a pipe.
bool is_inherited_pipe(const fs::path& path);

bool is_program(const fs::path& path);
bool is_same_file(const fs::path& one, const fs::path& other);

// `path` with its links followed, or as it is if that fails.
fs::path real_path(const fs::path& path);

// Makes a folder that only this user can enter. False if that fails, or if it is there and others can write to it.
bool make_private_folder(const fs::path& path);

// The folders on PATH.
Strings program_folders();
std::optional<fs::path> find_program(std::string_view name, const Strings& folders = program_folders());

// The items of a file such as /proc/1/environ. None if the process has ended, or is someone else's.
Strings read_process_list(const fs::path& path, char separator);

// Their process IDs. `process` is a folder in /proc.
Strings children_of(const fs::path& process);

const fs::path& own_executable();
fs::path parent_executable();
Strings parent_arguments();

}  // namespace autordc
