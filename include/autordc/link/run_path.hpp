// Keeps the stand-in toolkit of `autordc run` out of what is built.
//
// A Makefile that links with -Wl,-rpath,$(CUDA_HOME)/lib64 would have its program look for libcudart in the builder's
// state folder, which other users and machines lack.
#pragma once

#include <string>

namespace autordc {

// `folders` has colons between them. Each that lies in a stand-in toolkit becomes the real toolkit's.
std::string with_real_toolkit(const std::string& folders);

}  // namespace autordc
