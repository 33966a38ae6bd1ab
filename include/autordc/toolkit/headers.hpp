// Tells the toolkit's headers from the user's files.
//
// A path does not tell. Debian puts the toolkit's into /usr/include, and libraries such as NVSHMEM get installed into
// the toolkit's folder. So a header is the toolkit's if it came in with the cuda_runtime.h that nvcc includes first, or
// lies in a folder of CCCL's or of cooperative groups beside that. All else is the user's, cuRAND's and cuda_fp16.h
// too.
#pragma once

#include <map>
#include <set>
#include <string>

#include "autordc/toolkit/transcript.hpp"

namespace autordc {

// Whether it is one of the C++ library's, which know nothing of CUDA, and are most of many a text.
inline bool is_standard_header(std::string_view file) { return contains(file, "/include/c++/"); }

class ToolkitHeaders {
 public:
  // The transcript's preprocessed texts must exist.
  explicit ToolkitHeaders(const Transcript& transcript);

  bool contains(std::string_view file);

  // Whether the program means the same with and without __CUDACC_RDC__, whatever the file does with that macro.
  // cuRAND only makes its constant tables inline.
  bool may_ignore_rdc_macro(std::string_view file);

  // Whether it is in a folder that nvcc itself names. That is good for a guess, and for what moves with the toolkit.
  bool is_in_toolkit_folder(std::string_view file);

  // Whether cuda_runtime.h has brought in a header from the same folder, as it does with the standard libraries.
  [[nodiscard]] bool is_beside_implicit_header(std::string_view file) const;

 private:
  void read_implicit_headers(std::string_view text);
  bool is_within(std::string_view file, const Strings& folders);

  Strings toolkit_folders_;
  Strings runtime_folder_;  // Where cuda_runtime.h was found.
  Strings library_folders_;
  std::set<std::string, std::less<>> implicit_headers_;
  std::set<std::string, std::less<>> implicit_folders_;
  std::map<std::string, std::string, std::less<>> real_folders_;
};

}  // namespace autordc
