// Digests of the texts that the front ends and the host compiler read, which pass over what cannot change their code.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc {

enum class Lines { Ignored, Kept };

// It leaves out what stands between "#if 0" and "#endif", which is where the host's front end puts device code.
// Without lines, it also leaves out all that a comment could change: line numbers, empty lines and spaces. The
// number stays for a line with an assert, and for those of the standard library and CCCL.
std::string digest_of_code(std::string_view text, Lines lines);

// Whether the assembler may read a file for it, of which a digest knows nothing.
bool has_assembler_include(std::string_view text);

// Whether the code can ask for the number of any other line. clang names a lambda by that.
bool may_ask_for_lines(std::string_view text, bool is_for_clang);

}  // namespace autordc
