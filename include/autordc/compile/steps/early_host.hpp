// Lets the host compiler start before the files that it includes exist.
//
// The host text ends by including the stub, which the device front end writes, and the stub includes the fatbin as a
// string of assembly. nvcc therefore starts the host compiler last, though nearly all of its work needs neither. Here
// it runs in a folder where the stub is a named pipe, so it reads all the headers and then waits. In the fatbin's place
// it finds a blank one (toolkit/embedded_fatbin.hpp), so it does not wait for ptxas at all.
#pragma once

#include "autordc/toolkit/context.hpp"
#include "autordc/toolkit/steps.hpp"

namespace autordc {

class EarlyHost {
 public:
  // Throws FormatError if it cannot be arranged.
  EarlyHost(const Context& context, const StepGraph& graph);

  // `shell`, the host compiler's step, changed to read from this folder.
  [[nodiscard]] std::string redirect(std::string_view shell) const;

  // Passes the stub on, if it is complete. Call it again and again, as the reader may come at any time, and the pipe
  // holds only a part of a long text.
  void offer_stub();
  [[nodiscard]] bool waits_for_stub() const { return !stub_text_; }

  // For when all device steps have ended: whether their files are as the host compiler was told.
  [[nodiscard]] bool has_read(std::string_view fatbin_frame) const;

 private:
  void feed_pipe();

  fs::path folder_;
  fs::path host_text_;
  fs::path stub_;
  fs::path
      pipe_;  // The stub's name in this folder leads to it, until it becomes a plain file, which can be read twice.
  std::string frame_;
  std::optional<std::string> stub_text_;
  std::string unsent_;
  Descriptor writer_;
  Descriptor own_reader_;  // With it, the death of the real one brings no SIGPIPE.
};

}  // namespace autordc
