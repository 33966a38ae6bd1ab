// The files and folders that a linker script names.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc {

struct ScriptEntry {
  enum class Kind {
    File,     // In INPUT, GROUP or STARTUP, or after INCLUDE.
    Library,  // The same, with -l.
    Folder,   // In SEARCH_DIR.
  };

  Kind kind;
  std::string name;
  size_t offset;  // In the text, with any quotes and -l.
  size_t length;
};

std::vector<ScriptEntry> read_linker_script(std::string_view text);

}  // namespace autordc
