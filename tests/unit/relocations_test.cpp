#include <functional>

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/record/shadow.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

// Its one section of relocations refers to `used`, and not to `unused`.
std::string object_that_uses_a_shadow() {
  write_file("shadows.s",
             ".data\n.type used, @object\nused: .long 0\n.type unused, @object\nunused: .long 0\n.quad used\n");
  shell("as shadows.s -o shadows.o");
  return read_file("shadows.o");
}

// Calls `change` on the header of that section, which gets `contents` if there are any.
std::string with_relocations_changed(std::string object, const std::function<void(Elf64_Shdr&)>& change,
                                     std::string_view contents = {}) {
  const elf::File file(object);
  const size_t section = file.find_type(SHT_RELA).value();
  Elf64_Shdr header = file.sections()[section].header;
  if (!contents.empty()) {
    header.sh_offset = object.size();
    header.sh_size = contents.size();
  }
  change(header);
  return object.replace(file.header().e_shoff + section * sizeof header, sizeof header, bytes_of(header))
      .append(contents);
}

TEST_CASE("relocations: the compact form says what the usual one does" * needs("clang++-19")) {
  const InScratch scratch;
  write_file("big.cpp",
             "#include <map>\n#include <string>\nstd::map<std::string, int> all{{\"a\", 1}};\n"
             "int count(const char* name) { return ++all[name]; }\n");
  shell("clang++-19 -g -c big.cpp -o usual.o; clang++-19 -g -Wa,--crel,--allow-experimental-crel -c big.cpp");

  const auto all_in = [](const std::string& object, uint32_t type) {
    const elf::File file(object);
    REQUIRE(file.find_type(type));
    std::string all;
    for (size_t section = 0; section < file.sections().size(); ++section) {
      if (!elf::holds_relocations(file, section)) continue;
      for (const Elf64_Rela& relocation : elf::relocations_in(file, section)) all += bytes_of(relocation);
    }
    return all;
  };
  const std::string usual = all_in(read_file("usual.o"), SHT_RELA);
  CHECK(usual.size() > 1000 * sizeof(Elf64_Rela));
  CHECK(all_in(read_file("big.o"), elf::kCompactRelocations) == usual);
}

TEST_CASE("relocations: an unknown form and a damaged one are refused" * needs("as")) {
  const InScratch scratch;
  const std::string object = object_that_uses_a_shadow();
  if (elf::File(object).header().e_machine != EM_X86_64) return;
  CHECK(ShadowUses(object).is_used("used") == true);
  CHECK(ShadowUses(object).is_used("unused") == false);

  const auto of_type = [&object](uint32_t type, std::string_view contents = {}) {
    return with_relocations_changed(
        object, [type](Elf64_Shdr& header) { header.sh_type = type; }, contents);
  };
  CHECK_REFUSED(ShadowUses(of_type(SHT_REL)), "unknown form");
  CHECK_REFUSED(ShadowUses(of_type(SHT_LOOS + 2)), "unknown form");
  CHECK_REFUSED(ShadowUses(of_type(elf::kCompactRelocations, "\x08\x01")), "without addends");
  CHECK_REFUSED(ShadowUses(of_type(elf::kCompactRelocations, "\x0C\x01")), "cut short");
  CHECK_REFUSED(ShadowUses(of_type(elf::kCompactRelocations, "\x0C\x01\x3F")), "a symbol that the object lacks");
  CHECK_REFUSED(ShadowUses(with_relocations_changed(object, [](Elf64_Shdr& header) { header.sh_info = 99; })),
                "a section that the object lacks");
  CHECK_REFUSED(ShadowUses(object.substr(0, object.size() / 2)), "cut short");
}

}  // namespace
}  // namespace autordc::test
