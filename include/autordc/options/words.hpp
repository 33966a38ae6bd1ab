// Splits the three kinds of text that hold a command line.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc {

// Options files may name each other, but not deeper than this.
constexpr int kMostOptionsFileDepth = 16;
constexpr size_t kMostOptionsFiles = 4096;
constexpr size_t kMostOptionsFileBytes = size_t{64} << 20U;

// Reads options files, within the limits above.
class OptionsFileReader {
 public:
  std::string read(const std::string& path, int depth);

 private:
  size_t files_ = 0;
  size_t bytes_ = 0;
};

struct Word {
  std::string text;
  std::string spelling;  // As written, with quotes and backslashes.
};

// nvcc's options files know only double quotes.
std::vector<Word> split_nvcc_options_file(std::string_view text);

// The @file of gcc and ld.
Strings split_response_file(std::string_view text);
std::string response_file(const Strings& words);
Strings expand_response_files(const Strings& arguments);

// A command as nvcc hands it to the shell. Nothing is expanded.
Strings split_shell_command(std::string_view text);

}  // namespace autordc
