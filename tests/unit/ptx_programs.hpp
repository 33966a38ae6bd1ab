// Small PTX programs for the tests of the rewriter.
#pragma once

#include "autordc/ptx/program.hpp"
#include "helpers.hpp"

namespace autordc::test {

inline ptx::Program program_of(std::string_view statements, std::string_view head = ".version 8.0\n.target sm_90\n") {
  return ptx::read(fmt::format("{}{}", head, statements));
}

inline const ptx::Definition& definition(const ptx::Program& program, std::string_view name) {
  const auto found = std::ranges::find(program.definitions, name, &ptx::Definition::name);
  if (found == program.definitions.end()) throw std::logic_error(fmt::format("there is no {}", name));
  return *found;
}

inline Strings names_in(const ptx::Program& program) {
  Strings names;
  for (const ptx::Definition& defined : program.definitions) names.push_back(defined.name);
  std::ranges::sort(names);
  return names;
}

// With the real ptxas, which must have nothing to say.
inline void check_assembles(const ptx::Program& program) {
  const InScratch scratch;
  write_file("test.ptx", ptx::write(program));
  CHECK(succeed({.words = {"nvcc", "-arch=sm_90", "-cubin", "test.ptx"}}).empty());
}

}  // namespace autordc::test
