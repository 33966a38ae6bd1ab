// Skims a preprocessed text for what it declares.
#pragma once

#include <unordered_map>

#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

struct VariableDeclaration {
  std::string_view start{};  // Its first token.
  std::string name{};        // With its namespaces.
  bool is_extern = false;
  bool has_initialiser = false;
  bool is_in_source = false;  // Not in a header.

  // Whether a header defines it, without an initialiser.
  [[nodiscard]] bool is_blank_in_header() const { return !is_extern && !has_initialiser && !is_in_source; }
};

// Those with external linkage. It passes over any declaration that is not plain.
std::vector<VariableDeclaration> variable_declarations(std::string_view preprocessed, const FileTest& is_skipped);

// One that is both declared extern and defined. Whole-program mode makes a static definition of each of the two, so the
// host compiler is sure to refuse the file, after all other steps have run.
std::optional<std::string> redefined_variable(const std::vector<VariableDeclaration>& declarations);

// The identifiers in those declarations of `files` that are static, and for the device, at any depth.
std::set<std::string> static_device_names(std::string_view text, const std::set<std::string_view>& files);

// Whether the source file itself has an explicit instantiation.
bool instantiates_explicitly(std::string_view preprocessed);

// For each word in the user's own headers, the headers that have it.
using HeadersByWord = std::unordered_map<std::string_view, std::set<std::string_view>>;
HeadersByWord words_in_headers(std::string_view preprocessed, ToolkitHeaders& headers);

}  // namespace autordc
