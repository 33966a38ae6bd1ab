// The host compiler's step, which may be taken from the cache, or start before the device's side is done.
//
// Either way its object has a blank fatbin, and gets the true one at the end. That is done to every object that could
// have been cached, so that all come out the same, whatever the assembler's own padding.
#pragma once

#include "autordc/compile/steps/early_host.hpp"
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
  [[nodiscard]] bool is_worth_starting_early() const { return uses_blank_fatbin_ && !(cache_ && cache_->has_entry()); }

  // The command to run. Nothing if it has to wait for the device's side after all.
  std::optional<std::string> start(bool is_early);

  // Call it while the compiler runs, once the stub that is being written can be trusted.
  void offer_stub();
  [[nodiscard]] bool waits_for_stub() const { return early_ && early_->waits_for_stub(); }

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
  bool uses_blank_fatbin_;
  std::optional<HostCache> cache_;
  std::optional<EarlyHost> early_;
  std::optional<EmbeddedFatbin> fatbin_;
  bool was_checked_ = false;
};

}  // namespace autordc
