#include "autordc/binary/fatbin.hpp"

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

std::string fixture_fatbin() {
  const std::string object = read_file(fixture("record-v1/recipe.o"));
  return std::string(elf::File(object).contents(fatbin::kLoadedSection));
}

TEST_CASE("fatbin: the images of a whole-program object") {
  const std::string bytes = fixture_fatbin();
  std::vector<fatbin::Image> images = fatbin::images(bytes);
  REQUIRE(images.size() == 2);
  std::ranges::sort(images, {}, &fatbin::Image::kind);
  CHECK(images[0].kind == fatbin::Kind::Ptx);
  CHECK(contains(images[0].contents(), ".target sm_90"));
  CHECK(!has(images[0].contents(), '\0'));
  CHECK(images[1].kind == fatbin::Kind::Cubin);
  CHECK(images[1].architecture.text == "90");
  CHECK(elf::File(images[1].contents()).header().e_machine == EM_CUDA);
}

TEST_CASE("fatbin: a section holds several, with padding between them") {
  const std::string one = fixture_fatbin();
  const std::string section = fmt::format("{}{}{}{}", one, std::string(24, '\0'), one, '\0');
  CHECK(fatbin::split_section(section) == std::vector<std::string_view>{one, one});
  CHECK(fatbin::split_section(std::string(8, '\0')).empty());
  CHECK_REFUSED(fatbin::split_section(one + "sixteen more bytes"), "damaged");
}

TEST_CASE("fatbin: an image with no size is refused, not read for ever") {
  CHECK_REFUSED(fatbin::images(fixture_fatbin().replace(20, 12, std::string(12, '\0'))), "damaged");
}

TEST_CASE("fatbin: the images that -concat packs into one entry") {
  const std::string bytes = read_file(fixture("concatenated.fatbin"));
  Strings found;
  for (const fatbin::Image& image : fatbin::images(bytes)) {
    const std::string contents = image.contents();
    const bool is_ptx = image.kind == fatbin::Kind::Ptx;
    CHECK((is_ptx ? contains(contents, ".target sm_" + image.architecture.text) : elf::is_elf(contents)));
    found.push_back(fmt::format("{}{}", is_ptx ? "compute_" : "sm_", image.architecture.text));
  }
  CHECK(found == Strings{"compute_80", "compute_90a", "sm_80", "sm_90a"});
}

TEST_CASE("fatbin: each compression of the real tool gives the PTX back" * needs("fatbinary")) {
  const InScratch scratch;
  std::string ptx = ".version 8.0\n.target sm_90a\n.address_size 64\n";
  for (int number = 0; number < 200; ++number) ptx += fmt::format(".global .u32 variable{};\n", number);
  write_file("in.ptx", ptx);
  Strings modes{"--compress=false", "--compress=true"};
  if (contains(shell("fatbinary --help"), "--compress-mode")) append(modes, {"--compress-mode=speed"});
  for (const std::string& mode : modes) {
    CAPTURE(mode);
    succeed({{"fatbinary", "-64", "--create=out.fatbin", mode, "--image3=kind=ptx,sm=90a,file=in.ptx"}});
    const std::string bytes = read_file("out.fatbin");
    const std::vector<fatbin::Image> images = fatbin::images(bytes);
    REQUIRE(images.size() == 1);
    CHECK(images[0].architecture.text == "90a");
    CHECK(trim(images[0].contents()) == trim(ptx));
  }
}

}  // namespace
}  // namespace autordc::test
