#include "autordc/advice/advice.hpp"
#include "autordc/advice/note.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/toolkit/compile_messages.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc::advice {

Strings for_lone_module(const std::string& option, const std::string& source, std::string_view errors) {
  Strings names = missing_symbols(errors);
  for (std::string& name : names) name = demangle(name);
  if (names.empty() && !asks_for_separate_compilation(errors)) return {};

  const Note note{source,
                  fmt::format("{} makes a finished module of one file, but {} needs a device link", option, source),
                  {names.empty() ? "it launches a kernel from the device, which takes libcudadevrt"
                                 : fmt::format("it uses {}, which it does not define", some_of(names, 3))},
                  fmt::format("use `-rdc=true -dlink {} {}{} with the same -arch and -o{}", option, source,
                              names.empty() ? "`" : " OTHER.cu`",
                              names.empty() ? "" : ", where OTHER.cu stands for the files that define what it needs")};
  return {note.text()};
}

}  // namespace autordc::advice
