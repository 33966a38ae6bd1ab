// Lets the host compiler start before the files that it includes exist.
//
// The host text ends by including the stub, which the device front end writes, and the stub includes the fatbin as a
// string of assembly. nvcc therefore starts the host compiler last, though nearly all of its work needs neither. Here
// it runs in a folder where the stub is a named pipe, so it reads all the headers and then waits. In the fatbin's place
// it finds an empty one with an `.include` of a second pipe, so it optimises too, and only the assembler waits for
// ptxas. The object has the same bytes.
#pragma once

#include "autordc/toolkit/context.hpp"
#include "autordc/toolkit/steps.hpp"

namespace autordc {

// A named pipe that holds its reader up, and then gives it a text.
class Gate {
 public:
  explicit Gate(fs::path path);

  void open(std::string text);

  // Call it again and again, as the reader may come at any time, and the pipe holds only a part of a long text.
  void feed();

 private:
  fs::path path_;
  fs::path pipe_;  // Another name for it. Once it is open, `path_` is a plain file, which can be read twice.
  std::string unsent_;
  Descriptor writer_;
  Descriptor own_reader_;  // With it, the death of the real one brings no SIGPIPE.
};

class EarlyHost {
 public:
  // Whether the host compiler is gcc or clang itself. A wrapper may read the text twice, or on another machine.
  static bool is_possible(const StepGraph& graph);

  EarlyHost(const Context& context, const StepGraph& graph);

  // `shell`, the host compiler's step, changed to read from the folder of the gates.
  [[nodiscard]] std::string redirect(std::string_view shell) const;

  // It opens the first gate, if the stub is complete.
  void offer_stub();

  // For when all device steps have ended. False if their files are not as the host compiler was told.
  bool offer_fatbin();

 private:
  fs::path folder_;
  fs::path host_text_, stub_, fatbin_;
  std::optional<std::string> stub_text_;
  std::optional<std::string> empty_fatbin_;  // The text, if the fatbin's data is left to the assembler.
  bool has_fatbin_ = false;
  Gate stub_gate_;
  std::optional<Gate> fatbin_gate_;
};

}  // namespace autordc
