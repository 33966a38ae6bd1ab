// The text of a tuning file, which docs/tuning.md describes. Nothing here does I/O.
//
//     [app]
//     sm_90 | forces.cu | add_forces<float> | LTO, relocatable, 128 registers
#pragma once

#include <set>

#include "autordc/codegen/candidates.hpp"

namespace autordc::tuning {

struct Method {
  codegen::Candidate candidate{};  // Never capped.
  size_t register_cap = 0;

  bool operator==(const Method&) const = default;
};

struct Entry {
  std::string program;  // The name of the link's output. Empty above the first heading.
  std::string target;
  std::string file;                // The end of its source's path.
  std::string kernel;              // With or without its parameters.
  std::optional<Method> method{};  // Nothing for the default, which keeps other lines from the kernel.
  size_t line = 0;

  bool operator==(const Entry&) const = default;
};

// As the file has it.
std::string describe(const Method& method);

// `name` with nothing that would end a field or a line.
std::string as_field(std::string_view name);

// The heading for a link's output.
std::string program_name(std::string_view path);

bool names_file(const Entry& entry, std::string_view source);

// Throws an Error that names the first damaged line, as a line of `path`.
std::vector<Entry> parse(std::string_view text, std::string_view path);

// `text` without the lines of those numbers, and with each added entry under its program. All else stays.
std::string edited(std::string_view text, const std::set<size_t>& dropped_lines, const std::vector<Entry>& added);

}  // namespace autordc::tuning
