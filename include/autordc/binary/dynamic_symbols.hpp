// Looks names up in a shared library through its own hash table, which spares reading its thousands of symbols.
#pragma once

#include <string_view>

namespace autordc::elf {

class DynamicSymbols {
 public:
  explicit DynamicSymbols(std::string_view library);

  // False for a damaged library, which is the linker's to report.
  [[nodiscard]] bool defines(std::string_view name) const;

 private:
  std::string_view hash_table_;  // Empty in a library without DT_GNU_HASH.
  std::string_view symbols_;
  std::string_view names_;
};

}  // namespace autordc::elf
