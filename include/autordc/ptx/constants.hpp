// Moves __constant__ variables out of a piece's PTX. codegen/constant_bank.hpp says why.
#pragma once

#include <tuple>

#include "autordc/ptx/program.hpp"

namespace autordc::ptx {

// What a piece has in the constant bank.
struct Constants {
  Strings names{};          // Defined or extern.
  bool has_extern = false;  // One of them is defined elsewhere.
  bool is_tied = false;     // An initialiser holds the address of one, or one's initialiser holds an address.
  std::string movable{};    // PTX with the definitions that no initialiser ties to the piece.

  static auto fields(auto& self) { return std::tie(self.names, self.has_extern, self.is_tied, self.movable); }
};

Constants constants_of(const Program& program);

struct BankPlace {
  std::string name;  // In the piece.
  std::string name_in_bank;
  uint64_t offset = 0;

  static auto fields(auto& self) { return std::tie(self.name, self.name_in_bank, self.offset); }
};

// For relocatable assembly: these constants become extern.
void declare_constants(Program& program, const std::vector<BankPlace>& places);

// For extensible assembly. `places` has all the constants of `program`, of which one is left, as an extern. ptxas puts
// that at offset 0, so each use of a constant becomes that one's name plus the constant's true offset.
void address_constants(Program& program, const std::vector<BankPlace>& places);

}  // namespace autordc::ptx
