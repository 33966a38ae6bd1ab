// Keeps in the cache what each module's code was made from, so that `autordc tune` can make it in other ways.
//
// A build tool will not link again unasked, and the objects may be gone, as they are after one command or after pip.
// So tune repeats only this part of the link, and hands the code to the unchanged program through its glue.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Gives a `tuning_id` to each module that has something to tune.
void save_modules(LinkContext& context);

struct SavedModule {
  std::string program;  // Of the outputs with this code, the one that the command names, or else the newest.
  std::shared_ptr<const void> storage;  // All that the job refers to.
  BuiltModule untuned;                  // As its link had it, before any tuning, and without its code.
};

// Nothing if the cache does not have all of it. Throws Error if another toolkit has linked it.
std::optional<SavedModule> find_saved_module(const Context& context, const std::string& tuning_id,
                                             const Strings& command);

}  // namespace autordc
