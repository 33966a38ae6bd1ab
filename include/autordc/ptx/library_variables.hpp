// Makes PTX use variables that live in a shared library.
//
// Such a variable is in another module, so no name can reach it. The host writes its address into a table before the
// first launch, and each function that names the variable loads the address at its start:
//
//     ld.global.u32 %r1, [count+8];      becomes      ld.const.u64 %address, [autordc_library_variables+16];
//                                                     ld.global.u32 %r1, [%address+8];
//
// Another module's __constant__ variable can be read only at its global address, so the loads from it change too. If a
// register may point to either module's constants, no load can tell which it has. Then all addresses of constants in
// the text's registers become generic ones, which are slower.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace autordc::ptx {

constexpr std::string_view kAddressTable = "autordc_library_variables";

// `slots` gives each variable's index in the table. `text` may define the variable, declare it or lack it. The result
// declares none of them, and always defines the table. A function traps if the table was never filled.
//
// Throws Error if an initialiser holds the address of such a variable, or if the address is taken in 32 bits.
std::string with_addresses_from_table(std::string_view text, const std::map<std::string, uint64_t>& slots,
                                      uint64_t table_size);

}  // namespace autordc::ptx
