// Variables that a header defines anew in each file.
//
// Without rdc, a framework cannot keep its state in one device variable. Its header defines one for each file, and
// sets a file's copy when that file launches a kernel, as Kokkos does with the address of its locks. That relies on a
// kernel reading only its own file's copy. A lent function would read its lender's, which nothing has set.
//
// So in a piece, such a variable of a lender follows the kernel: it means the copy of the file whose kernels the piece
// holds, as it would if the function were defined in a header.
#pragma once

#include "autordc/plan/plan.hpp"

namespace autordc::plan {

// A file that sets its own copy may mean its functions to read that one. It does not, if only the header's code names
// the variable, and that header is made for whole programs alone.
inline bool follows_kernel(const DeviceSymbol& variable, const Unit& lender) {
  const bool is_left_to_header = lender.forbids_rdc_macro && variable.host_use == HostUse::OnlyInItsHeader;
  return variable.linkage == Linkage::Strong && variable.is_from_header && variable.is_blank &&
         variable.device_use == DeviceUse::Loads && (variable.host_use == HostUse::None || is_left_to_header);
}

// `own` is a borrower's symbol of the same name.
inline bool can_stand_for(const DeviceSymbol& own, const DeviceSymbol& variable) {
  return own.linkage == Linkage::Strong && own.is_from_header && own.is_blank && own.bytes == variable.bytes &&
         own.host_use > HostUse::None;
}

}  // namespace autordc::plan
