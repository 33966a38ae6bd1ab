// The text of a tuning file, which docs/tuning.md describes. Nothing here does I/O.
//
//     [app]
//     sm_90 | forces.cu | add_forces<float> | LTO, relocatable, 128 registers
#pragma once

#include <set>

#include "autordc/codegen/candidates.hpp"

namespace autordc::tuning {

struct Mode {
  std::string_view name;
  codegen::Candidate candidate;
};

// What a method starts with, in reports and in this file. A released name must stay. `autordc tune` tries each mode as
// a whole program and as relocatable code, with direct calls and without.
inline constexpr std::array kModes{
    Mode{"LTO", {}},
    Mode{"LTO of plain IR", {.has_plain_ir = true}},
    Mode{"no LTO", {.has_lto = false}},
};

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

// Such as "LTO, whole-program, capped". A method has its cap in place of that last word.
std::string describe(const codegen::Candidate& candidate);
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
