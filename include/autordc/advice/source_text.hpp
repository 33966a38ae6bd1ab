// Reads C++ source roughly, without a preprocessor.
#pragma once

#include "autordc/advice/name.hpp"
#include "autordc/support/files.hpp"

namespace autordc::advice {

struct SourceDefinition {
  std::string path;
  size_t line;
  std::string head;  // What stands before the name, such as "static __device__ float".

  [[nodiscard]] std::string place() const { return fmt::format("{}:{}", path, line); }
  [[nodiscard]] bool says(std::string_view word) const { return count_word(head, word) > 0; }
};

struct Include {
  std::string path;
  size_t line;
};

std::optional<SourceDefinition> definition_in(const fs::path& path, const Name& name);
std::vector<Include> includes_in(const fs::path& path);

}  // namespace autordc::advice
