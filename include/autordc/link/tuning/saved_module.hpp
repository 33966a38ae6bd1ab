// Keeps in the cache what each module's code was made from, so that `autordc tune` can make it in other ways.
//
// A build tool will not link again unasked, and the objects may be gone, as they are after one command or after pip.
// So tune repeats only this part of the link, and hands the code to the unchanged program through its glue.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Gives a `tuning_id` to each module that has something to tune.
void save_modules(LinkContext& context);

// A module as its link had it, before any tuning, and without its code.
class SavedModule {
 public:
  // Null if the cache does not have all of it. Throws Error if another toolkit has linked it.
  static std::unique_ptr<SavedModule> find(const Context& context, const std::string& tuning_id,
                                           const Strings& command);

  [[nodiscard]] const std::string& program() const { return program_; }
  [[nodiscard]] const BuiltModule& built() const { return *built_; }

 private:
  std::string program_;  // Of the outputs with this code, the one that the command names, or else the newest.
  plan::DeviceModule module_;
  plan::Units units_;
  std::vector<Blob> bytes_;  // The units have views of them.
  std::optional<BuiltModule> built_;
};

}  // namespace autordc
