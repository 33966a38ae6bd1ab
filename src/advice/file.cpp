#include "autordc/advice/advice.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/support/error.hpp"

namespace autordc::advice {

std::string File::label() const {
  return source.empty() || source == name ? name : fmt::format("{} ({})", name, source);
}

std::string_view File::section(std::string_view section_name) const {
  try {
    return elf::is_elf(bytes) ? elf::File(bytes).contents(section_name) : "";
  } catch (const FormatError&) {
    return {};
  }
}

bool File::has_device_code() const {
  return !records.empty() || is_relocatable || !section(fatbin::kLoadedSection).empty();
}

bool File::has_host_ir() const {
  try {
    return autordc::has_host_ir(bytes);
  } catch (const FormatError&) {
    return false;
  }
}

bool File::refers_to(std::string_view symbol) const {
  return std::ranges::any_of(symbols, [symbol](const HostSymbol& own) { return !own.defined && own.name == symbol; });
}

}  // namespace autordc::advice
