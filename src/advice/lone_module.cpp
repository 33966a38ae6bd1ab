#include "autordc/advice/advice.hpp"
#include "autordc/advice/note.hpp"
#include "autordc/toolkit/compile_messages.hpp"
#include "autordc/toolkit/device_messages.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc::advice {

Strings for_lone_module(const std::string& option, const std::string& source, std::string_view errors) {
  Strings names = missing_symbols(errors);
  for (std::string& name : names) name = demangle(name);
  if (names.empty() && !asks_for_separate_compilation(errors)) return {};

  const Note note{source,
                  cat(option, " makes a finished module of one file, but ", source, " needs a device link"),
                  {names.empty() ? "it launches a kernel from the device, which takes libcudadevrt"
                                 : cat("it uses ", some_of(names, 3), ", which it does not define")},
                  cat("use `-rdc=true -dlink ", option, ' ', source, names.empty() ? "`" : " OTHER.cu`",
                      " with the same -arch and -o",
                      names.empty() ? "" : ", where OTHER.cu stands for the files that define what it needs")};
  return {note.text()};
}

}  // namespace autordc::advice
