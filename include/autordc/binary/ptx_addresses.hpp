// Tells the variables that code only loads from those whose address goes anywhere else.
//
// Two copies of a variable are as good as one, as long as nothing writes to it, and nothing can compare its address.
// So an address is followed through the registers that are computed from it, whatever the order of the instructions.
// If it reaches anything but a load, such as a store, a comparison, a call or an initialiser, it is exposed.
//
//     mov.u64 %rd1, table;  add.s64 %rd2, %rd1, 8;  ld.global.u32 %r1, [%rd2];       only loads from table
//     mov.u64 %rd1, table;  st.global.u64 [%rd3], %rd1;                              exposes it
#pragma once

#include <vector>

#include "autordc/binary/ptx.hpp"

namespace autordc::ptx {

// The indices of the variables whose address `user` exposes.
std::vector<uint32_t> exposed_by(const Symbol& user, const std::vector<Symbol>& symbols);

}  // namespace autordc::ptx
