// The user's own -dlink.
//
// A build that already uses rdc has a device link of its own, and passes the result to the final link:
//
//     nvcc -dlink caller.o -o dlink.o
//     g++ caller.o provider.o dlink.o -o app
//
// If nvcc can make that device link, its result stands. But it fails if caller.o needs a function of provider.o, which
// is whole-program and has nothing for nvlink. Only the final link sees all the objects. So the work is put off until
// then: dlink.o is written as an object without code, which satisfies the build, and the hook makes the real device
// link.
//
// That object holds a warning for a final link that autordc does not see. If nvcc's device link had failed, it also
// holds a tripwire, so that such a link fails too.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// Runs it as typed. If it lacks a provider, or autordc is to decide, it writes an empty object instead,
// and the hook does the work in the final link. Returns the exit status.
int run_device_link_step(const Context& context, const NvccCommand& command);

// Whether the options of a link without -rdc ask for nvcc's own device link. -Xnvlink does not where that would take
// LTO from an object that autordc made relocatable, and the hook can pass those options on.
bool asks_for_own_device_link(const NvccCommand& command);

// Runs the real nvcc, and keeps what it prints for the caller to judge.
Outcome run_nvcc_link(const Context& context, const NvccCommand& command);

// Whether nvcc's device link lacked what the hook supplies: a provider, the objects' targets, or libnvvm's place.
bool hook_does_better(const NvccCommand& command, const Outcome& own_device_link);

}  // namespace autordc
