// The host compiler's step, which may be taken from the cache, or start before the device's side is done.
//
// The host text ends by including the stub, which cicc writes long before it ends, and the stub includes the fatbin as
// a string of assembly. nvcc therefore starts the host compiler last. Here it starts once the stub is there, in a
// folder where it finds a blank fatbin (toolkit/embedded_fatbin.hpp), and its object gets the true one at the end. That
// is done to every object that could have been cached, so that all come out the same, whatever the assembler's own
// padding.
#pragma once

#include "autordc/compile/steps/host_cache.hpp"

namespace autordc {

class HostStep {
 public:
  // Whether the step's object can be treated so. Under LTO, the fatbin is a part of the IR.
  static bool is_possible(const StepGraph& graph);

  // The host's front end has ended. With `has_scratch_files`, nobody minds which files the compiler really reads.
  HostStep(const Context& context, const StepGraph& graph, const StepOrigin& origin, fs::path object,
           bool has_scratch_files);

  [[nodiscard]] bool expects_messages() const { return cache_ && cache_->expects_messages(); }
  [[nodiscard]] bool can_start_early() const;

  // The command to run.
  std::string start();

  // The rest is for when the device's side is done, and writes the object.
  std::optional<Outcome> restore();
  // False if the compiler must run again, on nvcc's own files.
  bool finish(const Outcome& outcome);
  // Whether the compiler is reading files that it should not. Then it must be stopped, and run again.
  bool is_misled();

 private:
  const EmbeddedFatbin& fatbin();
  std::string fatbin_key();

  const Context& context_;
  const StepGraph& graph_;
  fs::path object_;
  std::optional<HostCache> cache_;
  std::optional<std::string> blank_frame_;     // Nothing if the compiler gets the true fatbin.
  std::optional<std::string> unchecked_stub_;  // The copy that it got with the blank one.
  std::optional<EmbeddedFatbin> fatbin_;
};

}  // namespace autordc
