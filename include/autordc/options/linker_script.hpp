// The files and folders that a linker script names.
//
// A link's input may be a script that stands for other files, as glibc's libc.so does:
//
//     GROUP ( libc.so.6 libc_nonshared.a AS_NEEDED ( ld-linux-x86-64.so.2 ) )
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
