#include "autordc/ptx/call_graph.hpp"

#include "autordc/support/graph.hpp"
#include "autordc/toolkit/resource_usage.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

constexpr std::string_view kThroughPointer = "shape: .callprototype _ (); call %rd1, shape;";

// "POINTER" stands for a call through a pointer that has stayed indirect, which may reach `target`.
bool is_hot(std::string_view kernel, std::string_view helper = "", std::string_view target = "") {
  const std::string text = replace_all(fmt::format(".version 8.0\n"
                                                   ".extern .func vprintf();\n"
                                                   ".func helper() {{{}}}\n"
                                                   ".func target() {{{}}}\n"
                                                   ".global .u64 table = target;\n"
                                                   ".entry kernel() {{{}}}",
                                                   helper, target, kernel),
                                       "POINTER", kThroughPointer);
  std::vector<ptx::IndirectCall> indirect;
  if (contains(text, kThroughPointer)) indirect = {{"helper", "()()"}, {"kernel", "()()"}, {"target", "()()"}};
  return ptx::has_hot_indirect_call(ptx::parse(text), indirect);
}

// Each function's frame is the number in its name.
ptx::StackUse stack_of_kernel(std::string_view functions, bool extern_code_may_recurse = false) {
  const std::string text = fmt::format(".version 8.0\n{}", functions);
  const std::vector<ptx::Symbol> symbols = ptx::parse(text);
  const ptx::CallGraph graph = ptx::reached_from(ptx::call_graph(symbols), symbols.size() - 1);

  std::vector<uint64_t> frames;
  for (const ptx::CallGraph::Node& node : graph.nodes)
    frames.push_back(node.is_prototype() ? 0 : leading_number(node.name.substr(1)));
  return ptx::stack_use(graph, frames, extern_code_may_recurse);
}

TEST_CASE("call graph: an indirect call is hot in a loop or a recursion, also behind other calls") {
  const std::string direct_loop = "$direct: call helper; bra $direct;";
  CHECK(!is_hot(direct_loop));
  CHECK(!is_hot(direct_loop + "POINTER"));
  CHECK(is_hot(direct_loop + "$loop: POINTER bra $loop;"));
  CHECK(is_hot(direct_loop, "POINTER"));
  CHECK(is_hot(direct_loop + "POINTER", "", "POINTER"));
}

TEST_CASE("call graph: an indirect call is hot if no direct one is") {
  CHECK(!is_hot("call helper;"));
  CHECK(is_hot("POINTER call helper; call helper;"));
  CHECK(is_hot("POINTER $loop: call vprintf; bra $loop;"));
}

TEST_CASE("call graph: the last branch for a cast pointer is not hot") {
  const std::string text =
      fmt::format(".version 8.0\n.func f() {{}}\n.entry k() {{ $loop: call f; {}bra $loop; }}", kThroughPointer);
  CHECK(!ptx::has_hot_indirect_call(ptx::parse(text), {{"k", "(32)()"}}));
}

TEST_CASE("call graph: a bounded stack is its deepest path, through pointers too") {
  const ptx::StackUse stack =
      stack_of_kernel(fmt::format(".func f100() {{}} .func f20() {{ call f100; }} .func f500() {{}} .func f9000(.param "
                                  ".b32 a) {{}}.global .u64 table[] = {{f500, f9000}}; .entry k1() {{ call f20; {}}}",
                                  kThroughPointer));
  CHECK(stack.is_bounded);
  CHECK(stack.bytes == 501);
}

TEST_CASE("call graph: a level of a recursion is its lightest cycle") {
  const ptx::StackUse stack = stack_of_kernel(
      ".func f8(); .func f16() { call f8; } .func f64() { call f8; } .func f100() {} .func f900() {}"
      ".func f8() { call f16; call f64; call f100; } .entry k1() { call f900; call f8; }");
  CHECK(!stack.is_bounded);
  CHECK(stack.bytes == 901);
  CHECK(stack.unbounded_bytes == 189);

  std::map<std::string, uint64_t> levels;
  for (const ptx::Recursion& recursion : stack.recursions) levels[recursion.function] = recursion.level_bytes;
  CHECK(levels == std::map<std::string, uint64_t>{{"f8", 24}, {"f16", 24}, {"f64", 72}});
}

TEST_CASE("call graph: alloca is unbounded, and so is other code in which nvlink found a recursion") {
  CHECK(stack_of_kernel(".func f8() { alloca.u64 %rd1, %rd2, 8; } .entry k16() { call f8; }").unbounded_bytes == 24);
  CHECK(stack_of_kernel(".extern .func f0(); .entry k16() { call f0; }").is_bounded);
  CHECK(stack_of_kernel(".extern .func f0(); .entry k16() { call f0; }", true).unbounded_bytes == 16);
}

TEST_CASE("graph: components come after those that they lead to, however long the chain") {
  CHECK(strong_components({{1}, {2, 0}, {}}).front() == std::vector<size_t>{2});
  CHECK(strong_components({{1}, {2, 0}, {}}).size() == 2);

  Edges chain(200000);
  for (size_t node = 1; node < chain.size(); ++node) chain[node - 1] = {node};
  CHECK(strong_components(chain).back() == std::vector<size_t>{0});
}

TEST_CASE("resource usage: a whole program's frames are by kernel, and advice is no part of the figures") {
  const std::string advice = "ptxas info    : (C7510) Potential Performance Loss: wgmma is serialized\n";
  const std::string messages = fmt::format(
      "ptxas info    : Compiling entry function 'k' for 'sm_90'\n"
      "{}ptxas info    : Function properties for walk\n"
      "    24 bytes stack frame, 20 bytes spill stores, 16 bytes spill loads\n",
      advice);
  CHECK(read_frames(messages, false).at({"k", "walk"}).bytes == 24);
  CHECK(read_frames(messages, true).at({"", "walk"}).spill_bytes == 20);
  CHECK(without_resource_usage(messages) == advice);
}

}  // namespace
}  // namespace autordc::test
