// The ways in which a group of kernels can be made, and which of them is to be tried. Nothing here does I/O.
//
// A group gets the first candidate of the list that no refusal rules out. The plan gives some refusals, the PTX shows
// others, and the rest come from holding what ptxas reports against the baseline's limits. So the choice is the same on
// every run and machine. For a kernel that LTO takes from 37 registers to 88:
//
//     LTO, whole-program           refused: Block
//     LTO, whole-program, capped   kept, at 64 registers
//
// A tuned group tries its own way first. That has been timed, so only a refusal that is not about speed counts.
#pragma once

#include <map>
#include <optional>

#include "autordc/codegen/limits.hpp"

namespace autordc::codegen {

struct Candidate {
  bool has_lto = true;
  bool is_relocatable = false;
  bool is_capped = false;        // Each kernel that would lose its largest block has a cap on its registers.
  bool has_direct_calls = true;  // See ptx/direct_calls.hpp.
  bool has_plain_ir = false;     // Only by tuning. See plain_ir.hpp.

  static auto fields(auto& self) {
    return std::tie(self.has_lto, self.is_relocatable, self.is_capped, self.has_direct_calls, self.has_plain_ir);
  }
  auto operator<=>(const Candidate&) const = default;

  [[nodiscard]] Candidate uncapped() const {
    Candidate method = *this;
    method.is_capped = false;
    return method;
  }
};

// How one group of kernels is to be made.
struct Way {
  Candidate candidate;
  std::map<std::string, size_t> register_caps{};  // By kernel.

  static auto fields(auto& self) { return std::tie(self.candidate, self.register_caps); }
  bool operator==(const Way&) const = default;

  void cap(const std::string& kernel, size_t registers) {
    candidate.is_capped = true;
    register_caps[kernel] = registers;
  }
};

// What -rdc=true makes.
inline constexpr Candidate kBaseline{.has_lto = false, .is_relocatable = true, .has_direct_calls = false};

// From the one that is usually fastest. Direct calls gain little in relocatable code, and can enlarge its frames.
inline constexpr std::array kCandidates{Candidate{},
                                        Candidate{.is_capped = true},
                                        Candidate{.is_relocatable = true},
                                        Candidate{.is_relocatable = true, .is_capped = true},
                                        Candidate{.is_relocatable = true, .has_direct_calls = false},
                                        Candidate{.is_relocatable = true, .is_capped = true, .has_direct_calls = false},
                                        Candidate{.has_lto = false},
                                        Candidate{.has_lto = false, .is_capped = true},
                                        kBaseline};

enum class Obstacle : uint8_t {
  TooLargeForLto,
  TooLargeForWholeProgram,  // That assembles each function once for each kernel that calls it.
  CallsOut,                 // It calls relocatable code.
  BesideDebugCode,          // nvlink -g takes the shared memory from extensible code.
  TiedConstant,             // Only for reports: the bank changes the assembly of whatever candidate is tried.
  IndirectCall,             // It has a hot one, which is faster in relocatable code.
  ParameterOffset,          // See ptx/parameters.hpp.
  FoldedAddress,            // LTO has taken a function's address out of another piece's constant.
  Limit,
  CapFailed,  // A tool refuses the cap, as ptxas does its spills under -warn-spills and -Werror.
  Failed,
  AvoidsRelocatable,  // Only of a tuned way.
  Tuned,              // Only for reports.
};

// Why a group cannot have some of the candidates.
struct Refusal {
  Obstacle obstacle = Obstacle::Failed;
  Candidate candidate{};  // The one that was tried.
  std::string kernel{};   // The one at fault, for a limit or a parameter.
  std::string errors{};   // Of the tool that failed.

  // Of a limit.
  Limit limit = Limit::Block;
  Usage usage{};
  Usage baseline{};

  static auto fields(auto& self) {
    return std::tie(self.obstacle, self.candidate, self.kernel, self.errors, self.limit, self.usage, self.baseline);
  }

  [[nodiscard]] bool is_for(Limit broken) const { return obstacle == Obstacle::Limit && limit == broken; }
};

struct Choice {
  // Relocatable code would lose something else, so it is left for a group that calls out.
  bool avoids_relocatable = false;
  std::vector<Refusal> refusals{};

  std::optional<Way> tuned{};
  std::optional<Refusal> tuning_refusal{};  // Why it has lost its tuned way.

  static auto fields(auto& self) {
    return std::tie(self.avoids_relocatable, self.refusals, self.tuned, self.tuning_refusal);
  }

  // If all are ruled out, the last that was tried. The baseline never is, unless it is avoided.
  [[nodiscard]] Candidate candidate() const;
  [[nodiscard]] Way way() const;

  // Takes `way` as the tuned one, unless what is known already forbids it.
  void tune(Way way);

  // Caps the tuned way or gives it up, if a refusal of it calls for that. True if it has done either.
  bool hold_tuned_way_to(const std::vector<Refusal>& found);

  // The refusal that ruled out the last candidate with LTO. Null if the candidate has LTO.
  [[nodiscard]] const Refusal* why_no_lto() const;
};

}  // namespace autordc::codegen
