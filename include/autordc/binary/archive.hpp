// Static libraries in GNU ar's format, thin ones too.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace autordc::ar {

struct Member {
  std::string_view name;   // In a thin archive, a path from the archive's folder.
  std::string_view bytes;  // Empty in a thin archive.
};

struct IndexEntry {
  std::string_view symbol;
  size_t member;
};

struct Archive {
  bool thin = false;
  std::vector<Member> members;
  std::vector<IndexEntry> index;
};

bool is_archive(std::string_view bytes);

// The result is a view of `bytes`.
Archive read(std::string_view bytes);

// A regular archive with an index, and with no dates or owners.
std::string write(const std::vector<Member>& members);

}  // namespace autordc::ar
