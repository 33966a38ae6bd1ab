// Lays out the __constant__ variables of a module whose pieces are assembled as extensible whole programs.
//
// ptxas -ewp takes its input for the only user of the constant bank. It gives each constant an offset, even one that is
// extern, and leaves nvlink no relocation to correct. Two such pieces would both read their first constant at offset 0:
// the link succeeds, and the kernels read each other's values.
//
// So the pieces' constants are moved into one relocatable object, which nvlink gets first. It is assembled before the
// pieces, and each extensible piece is then given the offsets that its constants have there. A piece that needs a
// constant that cannot be moved is assembled relocatable. After the link, the offsets are checked.
#pragma once

#include "autordc/codegen/parts.hpp"

namespace autordc::codegen {

// What nvlink must get first for one target, and where that puts each constant.
struct ConstantBank {
  Blob cubin{};     // Of the moved constants, if any were.
  Strings names{};  // Of all at its start. No relocation refers to them, so nvlink could think them unused.
  std::optional<size_t> first_part{};  // Or the one extensible part with constants, which are all its own.
};

// Sets each part's places in the bank, and changes its assembly if it must.
ConstantBank lay_out_constants(const ModuleJob& job, const Target& target, std::vector<Part>& parts);

// Throws DeviceLinkError if a constant of `first` has another offset in `linked`, or none.
void check_constant_offsets(std::string_view first, std::string_view linked);

}  // namespace autordc::codegen
