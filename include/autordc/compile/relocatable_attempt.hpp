// An attempt to compile the source as `nvcc -dc` does, with LTO IR in place of machine code.
#pragma once

#include "autordc/compile/source_job.hpp"
#include "autordc/twin/twin.hpp"

namespace autordc {

class RelocatableAttempt {
 public:
  // With a `side_folder`, it leaves nothing outside that folder.
  RelocatableAttempt(SourceJob& job, RdcMacro macro, const std::optional<fs::path>& side_folder = {});

  Attempt& attempt() { return attempt_; }

  // Once the attempt has succeeded.
  Record finish_record();

 private:
  Record record_;
  Attempt attempt_;
};

// For a file that was compiled without __CUDACC_RDC__, by `hidden`: its object with the macro, record and all, which
// a link may turn out to need. Empty if the macro changes nothing in the user's code, or if that does not compile.
std::string compile_with_rdc_macro(SourceJob& job, const Attempt& hidden);

}  // namespace autordc
