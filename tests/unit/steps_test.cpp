#include "autordc/toolkit/steps.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

std::string listing_of_two_architectures() {
  return shell("nvcc -dryrun -MD -c a.cu -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90");
}

std::vector<StepKind> kinds_needed_by(const StepGraph& graph, StepKind kind) {
  std::vector<StepKind> kinds;
  for (const size_t need : std::ranges::find(graph.steps, kind, &Step::kind)->needs)
    kinds.push_back(graph.steps[need].kind);
  std::ranges::sort(kinds);
  return kinds;
}

TEST_CASE("steps: each waits only for the files that it reads" * needs("nvcc")) {
  using enum StepKind;
  const StepGraph graph = read_steps(Transcript(listing_of_two_architectures()));
  CHECK(kinds_needed_by(graph, HostFrontEnd) == std::vector{HostPreprocess});
  CHECK(kinds_needed_by(graph, DeviceFrontEnd) == std::vector{DevicePreprocess});
  CHECK(kinds_needed_by(graph, Assemble) == std::vector{DeviceFrontEnd});
  CHECK(kinds_needed_by(graph, Pack) == std::vector{Assemble, Assemble});
  CHECK(kinds_needed_by(graph, HostCompile) == std::vector{HostFrontEnd, DeviceFrontEnd, Pack});
  CHECK(graph.steps.at(graph.stub_writer.value_or(0)).value_of("-arch") == "compute_90");
}

TEST_CASE("steps: a new tool, a new order or a newer toolkit is refused with the reason" * needs("nvcc")) {
  const std::string listing = listing_of_two_architectures();
  CHECK_REFUSED(read_steps(Transcript(listing + "#$ polish a.o\n")), "does not know this step of polish");
  CHECK_REFUSED(read_steps(Transcript(listing + "#$ ptxas new.ptx -o new.cubin\n")), "input of ptxas is unclear");
  CHECK_REFUSED(read_steps(Transcript(replace_all(listing, "--gen_module_id_file", ""))), "module ID");
  CHECK_REFUSED(read_steps(Transcript(replace_all(listing, "VER_MAJOR__=", "VER_MAJOR__=9"))), "newer");
}

}  // namespace
}  // namespace autordc::test
