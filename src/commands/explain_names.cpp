// The released names of an Explanation's modes and kinds. A switch that lacks one gets a warning.
#include "autordc/commands/explanation.hpp"

namespace autordc::explanation {

std::string_view name_of(FileMode value) {
  switch (value) {
    case FileMode::HostOnly:
      return "host-only";
    case FileMode::SharedLibrary:
      return "shared-library";
    case FileMode::Unlinked:
      return "unlinked";
    case FileMode::WholeProgram:
      return "whole-program";
    case FileMode::Lender:
      return "lender";
    case FileMode::Promoted:
      return "promoted";
    case FileMode::Relocatable:
      return "relocatable";
  }
  return {};
}

std::string_view name_of(CauseKind value) {
  switch (value) {
    case CauseKind::RuntimeLibrary:
      return "runtime-library";
    case CauseKind::ByHand:
      return "by-hand";
    case CauseKind::OwnDeviceLink:
      return "own-device-link";
    case CauseKind::InlineVariable:
      return "inline-variable";
    case CauseKind::RdcMacro:
      return "rdc-macro";
    case CauseKind::HostLto:
      return "host-lto";
    case CauseKind::DemandsRdc:
      return "demands-rdc";
    case CauseKind::DeviceLaunch:
      return "device-launch";
    case CauseKind::DeviceRuntime:
      return "device-runtime";
    case CauseKind::Imports:
      return "imports";
    case CauseKind::Lends:
      return "lends";
    case CauseKind::SharedVariable:
      return "shared-variable";
    case CauseKind::SharedKernel:
      return "shared-kernel";
    case CauseKind::Pointer:
      return "pointer";
    case CauseKind::Class:
      return "class";
    case CauseKind::RegisterCap:
      return "register-cap";
    case CauseKind::SharedMemory:
      return "shared-memory";
    case CauseKind::Stack:
      return "stack";
    case CauseKind::LeftApart:
      return "left-apart";
    case CauseKind::DirectCalls:
      return "direct-calls";
    case CauseKind::SharedAddress:
      return "shared-address";
    case CauseKind::LentCodeHasState:
      return "lent-code-has-state";
    case CauseKind::NoRecord:
      return "no-record";
  }
  return {};
}

std::string_view name_of(ProblemKind value) {
  switch (value) {
    case ProblemKind::Undefined:
      return "undefined";
    case ProblemKind::Duplicate:
      return "duplicate";
    case ProblemKind::PrivateCopy:
      return "private-copy";
    case ProblemKind::Unusable:
      return "unusable";
    case ProblemKind::Unreadable:
      return "unreadable";
    case ProblemKind::MissingTarget:
      return "missing-target";
    case ProblemKind::LinkFails:
      return "link-fails";
  }
  return {};
}

std::string_view name_of(plan::Reason value) {
  switch (value) {
    case plan::Reason::Function:
      return "function";
    case plan::Reason::Kernel:
      return "kernel";
    case plan::Reason::Variable:
      return "variable";
    case plan::Reason::Copy:
      return "inline-variable";
    case plan::Reason::Pointer:
      return "pointer";
    case plan::Reason::Class:
      return "class";
  }
  return {};
}

std::string_view name_of(ptx::WhyIndirect value) {
  switch (value) {
    case ptx::WhyIndirect::ManyTargets:
      return "many-targets";
    case ptx::WhyIndirect::NoTarget:
      return "no-target";
    case ptx::WhyIndirect::Recursion:
      return "recursion";
    case ptx::WhyIndirect::OutsideCode:
      return "outside-code";
    case ptx::WhyIndirect::UnknownForm:
      return "unknown-form";
  }
  return {};
}

std::string_view name_of(const codegen::Refusal& refusal) {
  switch (refusal.obstacle) {
    case codegen::Obstacle::TooLargeForLto:
    case codegen::Obstacle::TooLargeForWholeProgram:
      return "too-large";
    case codegen::Obstacle::CallsOut:
      return "calls-out";
    case codegen::Obstacle::BesideDebugCode:
      return "debug-code";
    case codegen::Obstacle::TiedConstant:
      return "tied-constant";
    case codegen::Obstacle::IndirectCall:
      return "indirect-call";
    case codegen::Obstacle::ParameterOffset:
      return "grid-constant";
    case codegen::Obstacle::FoldedAddress:
      return "folded-address";
    case codegen::Obstacle::Tuned:
      return "tuned";
    case codegen::Obstacle::AvoidsRelocatable:
    case codegen::Obstacle::CapFailed:
    case codegen::Obstacle::Failed:
      return "failed";
    case codegen::Obstacle::Limit:
      break;
  }

  switch (refusal.limit) {
    case codegen::Limit::Stack:
      return "stack";
    case codegen::Limit::Frame:
      return "frame";
    case codegen::Limit::SharedMemory:
      return "shared-memory";
    case codegen::Limit::Block:
      return "block";
  }
  return {};
}

}  // namespace autordc::explanation
