// One run of nvcc on one CUDA source, kept so that it can be judged before the user sees anything of it.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/record/record.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {

class Attempt {
 public:
  Attempt(NvccCommand command, fs::path output);

  [[nodiscard]] const Outcome& outcome() const { return outcome_; }
  [[nodiscard]] const Transcript& transcript() const { return transcript_; }
  [[nodiscard]] const fs::path& object() const { return object_; }

  // Prints what nvcc would have. If it succeeded, puts the object in place, with the record if there is one.
  [[nodiscard]] int deliver(const std::optional<Record>& record) const;

 private:
  fs::path output_;
  fs::path object_;
  bool is_verbose_;
  Outcome outcome_;
  Transcript transcript_;
};

}  // namespace autordc
