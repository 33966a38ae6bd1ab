#include "autordc/binary/archive.hpp"

#include <endian.h>

#include <map>

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/binary/host_symbols.hpp"

namespace autordc::ar {
namespace {

constexpr std::string_view kMagic = "!<arch>\n";
constexpr std::string_view kThinMagic = "!<thin>\n";
constexpr size_t kHeaderBytes = 60;

// It is passed over, as the members' own symbols say the same.
constexpr std::string_view kBsdIndex = "__.SYMDEF";

// A number in the index, whose `width` is 4 or 8.
uint64_t big_endian(std::string_view bytes, uint64_t offset, size_t width) {
  return width == 4 ? be32toh(load<uint32_t>(bytes, offset)) : be64toh(load<uint64_t>(bytes, offset));
}

std::string big_endian_bytes(uint64_t value, size_t width) {
  return width == 4 ? bytes_of(htobe32(static_cast<uint32_t>(value))) : bytes_of(htobe64(value));
}

// The index holds a count, then for each symbol the offset of its member, and then the symbols' names.
std::vector<IndexEntry> read_index(std::string_view table, size_t width,
                                   const std::map<uint64_t, size_t>& member_starts) {
  if (table.empty()) return {};
  const uint64_t count = big_endian(table, 0, width);
  if (count > table.size() / width) throw FormatError("the archive's index is damaged");

  std::vector<IndexEntry> index;
  for (size_t entry = 1, name = (count + 1) * width; entry <= count; ++entry) {
    const size_t* member = find_in(member_starts, big_endian(table, entry * width, width));
    if (member == nullptr) throw FormatError("the archive is cut short, or its index is damaged");
    index.push_back({c_string_at(table, name), *member});
    name += index.back().symbol.size() + 1;
  }
  return index;
}

struct Entry {
  std::string_view name;
  std::string_view contents;

  [[nodiscard]] bool is_table() const { return is_one_of(name, {"/", "//", "/SYM64/"}); }
};

Member member_of(const Entry& entry, std::string_view long_names) {
  // BSD's header gives a long name as "#1/LENGTH". The name then starts the contents, and may be padded with zeros.
  Member member{entry.name, entry.contents};
  if (entry.name.starts_with("#1/")) {
    const std::string_view padded_name = take_bytes(member.bytes, leading_number(entry.name.substr(3)));
    return {padded_name.substr(0, padded_name.find('\0')), member.bytes};
  }

  // GNU's gives it as "/OFFSET". In a thin archive, "/OFFSET:START" is the member at START in the archive of that name.
  if (entry.name.starts_with('/')) {
    take_bytes(long_names, leading_number(entry.name.substr(1)));
    member.name = take_line(long_names);
    if (contains(entry.name, ":")) member.nested_at = leading_number(entry.name.substr(entry.name.find(':') + 1));
  }
  if (member.name.ends_with('/')) member.name.remove_suffix(1);
  return member;
}

// A header is text in fixed columns: the name in the first 16, and the size in the 10 from column 48. A thin archive
// has the contents of its tables only.
Entry entry_at(std::string_view bytes, size_t at) {
  const std::string_view header = slice(bytes, at, kHeaderBytes);
  if (!header.ends_with("`\n")) throw FormatError("an archive member's header is damaged");

  Entry entry{trim(header.substr(0, 16)), {}};
  if (entry.is_table() || !bytes.starts_with(kThinMagic))
    entry.contents = slice(bytes, at + kHeaderBytes, leading_number(header.substr(48, 10)));
  return entry;
}

size_t entry_bytes(size_t content_bytes) { return kHeaderBytes + content_bytes + content_bytes % 2; }

void append_entry(std::string& archive, const std::string& name, std::string_view bytes) {
  archive += fmt::format("{:<16}0           0     0     644     {:<10}`\n", name, bytes.size());
  archive.append(bytes).append(bytes.size() % 2, '\n');
}

std::vector<IndexEntry> index_of(const std::vector<Member>& members) {
  std::vector<IndexEntry> index;
  for (size_t member = 0; member < members.size(); ++member) {
    if (!elf::is_elf(members[member].bytes) && !is_llvm_bitcode(members[member].bytes)) continue;
    for (const HostSymbol& symbol : read_host_symbols(members[member].bytes)) {
      if (symbol.defined) index.push_back({symbol.name, member});
    }
  }
  return index;
}

}  // namespace

bool is_archive(std::string_view bytes) { return bytes.starts_with(kMagic) || bytes.starts_with(kThinMagic); }

Archive read(std::string_view bytes) {
  if (!is_archive(bytes)) throw FormatError("not an archive");
  Archive archive;
  archive.thin = bytes.starts_with(kThinMagic);

  std::string_view index;
  size_t index_width = 4;
  std::string_view long_names;
  std::map<uint64_t, size_t> member_starts;
  for (size_t at = kMagic.size(); at < bytes.size();) {
    const Entry entry = entry_at(bytes, at);
    if (entry.name == "//") {
      long_names = entry.contents;
    } else if (entry.is_table()) {
      index = entry.contents;
      index_width = entry.name == "/" ? 4 : 8;
    } else if (const Member member = member_of(entry, long_names); !member.name.starts_with(kBsdIndex)) {
      member_starts[at] = archive.members.size();
      archive.members.push_back(member);
    }
    at += entry_bytes(entry.contents.size());
  }

  archive.index = read_index(index, index_width, member_starts);
  return archive;
}

Member member_at(std::string_view bytes, size_t offset) {
  if (!bytes.starts_with(kMagic)) throw FormatError("a nested archive is no regular archive");
  std::string_view long_names;

  for (size_t at = kMagic.size(); at < offset && entry_at(bytes, at).is_table();) {
    const Entry table = entry_at(bytes, at);
    if (table.name == "//") long_names = table.contents;
    at += entry_bytes(table.contents.size());
  }

  return member_of(entry_at(bytes, offset), long_names);
}

std::string write(const std::vector<Member>& members) {
  std::string long_names;
  Strings name_fields;
  std::vector<uint64_t> offsets{0};
  for (const Member& member : members) {
    name_fields.push_back(fmt::format("/{}", long_names.size()));
    long_names += fmt::format("{}/\n", member.name.substr(member.name.rfind('/') + 1));
    offsets.push_back(offsets.back() + entry_bytes(member.bytes.size()));
  }

  const std::vector<IndexEntry> index = index_of(members);
  std::string symbols;
  for (const IndexEntry& entry : index) symbols.append(entry.symbol).push_back('\0');
  pad_to_multiple(symbols, 2);

  // The index holds the members' offsets, and stands before them, so its own size is needed first.
  const size_t width = offsets.back() + symbols.size() > (uint64_t{1} << 31U) ? 8 : 4;
  const size_t first_member =
      kMagic.size() + entry_bytes((index.size() + 1) * width + symbols.size()) + entry_bytes(long_names.size());
  std::string table = big_endian_bytes(index.size(), width);
  for (const IndexEntry& entry : index) table += big_endian_bytes(first_member + offsets[entry.member], width);

  std::string archive(kMagic);
  append_entry(archive, width == 4 ? "/" : "/SYM64/", table + symbols);
  append_entry(archive, "//", long_names.append(long_names.size() % 2, '\n'));
  for (size_t member = 0; member < members.size(); ++member)
    append_entry(archive, name_fields[member], members[member].bytes);
  return archive;
}

}  // namespace autordc::ar
