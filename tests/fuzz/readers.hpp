// Each reader of outside data, driven to its end, with samples. The fuzzer and the truncation tests share them.
#pragma once

#include "autordc/support/files.hpp"

namespace autordc::test {

struct Reader {
  std::string_view name;
  void (*read)(std::string_view bytes);  // It may throw Error, and nothing else.
  Strings samples;
};

std::vector<Reader> readers(const fs::path& fixtures);

}  // namespace autordc::test
