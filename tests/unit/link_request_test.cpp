#include "autordc/options/link_request.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/codegen/device_tools.hpp"
#include "autordc/record/code_options.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

TEST_CASE("link request: the targets that a command names") {
  const auto targets = [](const Strings& words) {
    return join(advice::target_names(link_request(NvccCommand(words)).targets), " ");
  };
  CHECK(targets({"-arch=sm_90"}) == "compute_90 sm_90");
  CHECK(targets({"-arch=compute_80", "-code=sm_86"}) == "sm_86");
  CHECK(targets({"-gencode", "arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90a,code=lto_90a"}) ==
        "compute_80 sm_80 sm_90a");
  CHECK(targets({"-arch=native", "-gencode=arch=compute_80,code=sm_80"}).empty());
}

TEST_CASE("link request: the hook gets the tools' options, and ptxas its share of nvlink's") {
  Command link;
  pass_link_request(
      NvccCommand({"a.o", "-Xnvlink", "-v,--Xptxas=-dlcm=cg", "-no-compress", "-Xnvlink", "--maxrregcount 40", "-O3"}),
      link);
  const WithEnvironment environment(link.environment);
  const LinkRequest request = received_link_request();
  CHECK(request.fatbinary == Strings{"-compress=false"});
  CHECK(codegen::ptxas_options_among(request.nvlink) == Strings{"-v", "-dlcm=cg", "-maxrregcount=40"});
}

TEST_CASE("option table: each option that bars LTO has a reason of its own, and each that shapes device code a route") {
  for (const NvccOption& option : kNvccOptions) {
    CAPTURE(option.name);
    CHECK((option.route == Route::BarsLto) == (obstacle_of_option(option.name) != LtoObstacle::Other));
    const bool leaves_code_alone =
        starts_with_any(option.name, {"diag-", "allow-unsupported", "nvasm", "relocatable-ptx"});
    if ((option.role == Role::Replayed || option.role == Role::Opaque) && !leaves_code_alone)
      CHECK(option.route != Route::None);
  }
}

}  // namespace
}  // namespace autordc::test
