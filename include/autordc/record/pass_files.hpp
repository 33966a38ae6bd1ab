// What nvcc's device compile for one architecture left behind: the PTX, the front end's lowered code, and the variables
// that the stub registers.
#pragma once

#include <deque>

#include "autordc/ptx/parser.hpp"
#include "autordc/record/summary.hpp"
#include "autordc/support/files.hpp"
#include "autordc/toolkit/lowered.hpp"
#include "autordc/toolkit/stub.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {

struct PassFiles {
  // Throws FormatError for what it does not recognise.
  PassFiles(const DevicePass& pass, ToolkitHeaders& headers);

  // Adds what only the front end knows of a variable.
  void describe(DeviceSymbol& symbol) const;

  MappedFile ptx_text;
  MappedFile lowered_text;
  std::vector<ptx::Symbol> ptx;
  LoweredCode lowered;
  std::vector<RegisteredVariable> variables;
  std::string source;
};

// From the first pass that has it. Null if none does.
const LoweredVariable* lowered_variable(const std::deque<PassFiles>& passes, std::string_view name);

std::string read_module_id(const Transcript& transcript);

}  // namespace autordc
