#include "autordc/link/inputs/file_search.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

Strings files_found(const std::string& line, bool is_lld) {
  LinkerCommand command = parse_linker_command(split(line, ' '));
  command.remaps_like_lld = is_lld;
  FileSearch search(command);
  Strings found;
  for (const LinkerInput& input : command.inputs) found.push_back(search.find(input, is_file).value_or("none"));
  return found;
}

TEST_CASE("file search: GNU ld remaps the names that follow the option, and lld every path that it finds") {
  const InScratch scratch;
  for (const char* name : {"a.o", "b.o", "c.o", "libold.a", "libnew.a"}) write_file(name, "");

  const std::string around = "a.o --remap-inputs=a*=b.o --remap-inputs=a.o=c.o a.o";
  CHECK(files_found(around, false) == Strings{"a.o", "b.o"});
  CHECK(files_found(around, true) == Strings{"c.o", "c.o"});

  write_file("remaps", "# By name\nold\tnew\n*/libold.a=c.o # By path\n");
  CHECK(files_found("--remap-inputs-file remaps -L. -lold", false) == Strings{"./libnew.a"});
  CHECK(files_found("--remap-inputs-file remaps -L. -lold", true) == Strings{"c.o"});
}

TEST_CASE("file search: the folders of the last -Y follow those of -L") {
  CHECK(parse_linker_command({"-Yfirst", "-Y", "P,a:b", "-Lc"}).library_folders == Strings{"c", "a", "b"});
}

}  // namespace
}  // namespace autordc::test
