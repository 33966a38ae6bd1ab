// Static libraries in GNU ar's format, thin ones too.
//
// After its magic, an archive is a row of entries, each a header of 60 bytes and contents padded to an even length. Two
// of them are tables: "/" (or "/SYM64/") is the index of symbols, and "//" holds the names that are too long for a
// header. A thin archive has only its members' headers, and their files stay where they are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace autordc::ar {

struct Member {
  std::string_view name;   // In a thin archive, a path from the archive's folder.
  std::string_view bytes;  // Empty in a thin archive.
  size_t nested_at = 0;    // If that path is another archive's, where the member starts in it.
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

// The member of a regular archive that starts at `offset`.
Member member_at(std::string_view bytes, size_t offset);

// A regular archive with an index, and with no dates or owners.
std::string write(const std::vector<Member>& members);

}  // namespace autordc::ar
