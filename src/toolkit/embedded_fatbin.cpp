#include "autordc/toolkit/embedded_fatbin.hpp"

#include <charconv>

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf_layout.hpp"
#include "autordc/binary/fatbin.hpp"

namespace autordc {
namespace {

// `line` is such as ".quad 0x00100001ba55ed50,0x0000000000000f48\n", with its quotes.
void add_words(std::string_view line, std::string& data) {
  for (size_t at = line.find("0x"); at != std::string_view::npos; at = line.find("0x", at + 2)) {
    uint64_t word = 0;
    std::from_chars(line.data() + at + 2, line.data() + line.size(), word, 16);
    data += bytes_of(word);
  }
}

}  // namespace

EmbeddedFatbin::EmbeddedFatbin(std::string_view text) {
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with("\".quad 0x") && line.ends_with("\\n\"")) {
      if (data.empty()) frame += "\".quad 0\\n\"\n";
      add_words(line, data);
    } else if (line.starts_with("extern const ") && line.ends_with("];")) {
      frame += fmt::format("{}[];\n", line.substr(0, line.find('[')));
    } else {
      frame += fmt::format("{}\n", line);
    }
  }
}

std::optional<std::string> with_fatbin_replaced(std::string_view object, std::string_view old_data,
                                                std::string_view new_data) {
  if (!elf::is_elf(object)) return std::nullopt;

  const elf::File file(object);
  for (size_t index = 0; index < file.sections().size(); ++index) {
    const bool is_fatbins =
        is_one_of(file.sections()[index].name, {fatbin::kLoadedSection, fatbin::kRelocatableSection});
    if (is_fatbins && file.contents(index) == old_data) return elf::with_section_replaced(file, index, new_data);
  }
  return std::nullopt;
}

}  // namespace autordc
