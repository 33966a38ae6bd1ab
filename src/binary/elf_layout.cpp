#include "autordc/binary/elf_layout.hpp"

#include "autordc/binary/bytes.hpp"

namespace autordc::elf {

std::string with_section_replaced(const File& file, size_t section, std::string_view contents) {
  std::vector<Elf64_Shdr> headers;
  for (const Section& each : file.sections()) headers.push_back(each.header);
  const uint64_t start = headers[section].sh_offset;

  // An empty section has the offset of the one after it.
  std::vector<size_t> later;
  for (size_t index = 0; index < headers.size(); ++index) {
    if (headers[index].sh_offset > start) later.push_back(index);
  }
  std::ranges::stable_sort(
      later, {}, [&](size_t index) { return std::pair(headers[index].sh_offset, !file.contents(index).empty()); });

  std::string bytes = std::string(slice(file.bytes(), 0, start)).append(contents);
  headers[section].sh_size = contents.size();
  for (const size_t index : later) {
    pad_to_multiple(bytes, headers[index].sh_addralign);
    headers[index].sh_offset = bytes.size();
    bytes += file.contents(index);
  }

  pad_to_multiple(bytes, alignof(Elf64_Shdr));
  Elf64_Ehdr file_header = file.header();
  file_header.e_shoff = bytes.size();
  bytes.replace(0, sizeof file_header, bytes_of(file_header));
  for (const Elf64_Shdr& header : headers) bytes += bytes_of(header);
  return bytes;
}

}  // namespace autordc::elf
