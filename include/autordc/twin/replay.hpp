// A record is data: what is repeated from it must be known to run no program and write no file.
//
// An object may come from anyone, and linking it must not run what its record says. -DN=4 is harmless, but
// -fplugin=x.so would load code into the compiler. So options are checked against what is known to be harmless, when a
// recipe is made and again before it is followed.
#pragma once

#include "autordc/record/record.hpp"

namespace autordc {

enum class Replay {
  Keep,
  Drop,  // It does not affect the preprocessed text.
  Unsafe,
};

// `option` is one word for gcc or clang, with its value joined.
Replay judge_preprocessor_option(std::string_view option);
inline bool is_kept_option(std::string_view option) { return judge_preprocessor_option(option) == Replay::Keep; }

// `option` is "--name" or "--name=value".
bool is_safe_nvcc_option(std::string_view option);

// nvcc hands such paths to a shell, between double quotes.
bool is_safe_path(std::string_view path);

bool is_safe_optimiser_option(std::string_view word);
bool is_safe_fatbinary_option(std::string_view word);
bool is_safe_nvlink_option(std::string_view word);

// Of gcc or clang.
bool is_compiler_name(std::string_view name);

// That, or of one of MPI's wrappers.
bool is_host_compiler_name(std::string_view name);

bool is_safe(const CodeOptions& options);
bool is_safe(const Recipe& recipe, std::string_view source);

// The variables that add include folders.
inline constexpr std::array kIncludeVariables{"CPATH", "CPLUS_INCLUDE_PATH"};

// PATH without relative entries, which a record could steer through its folder.
Strings trusted_program_folders();

}  // namespace autordc
