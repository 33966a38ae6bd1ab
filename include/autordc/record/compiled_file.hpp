// What nvcc's device compiles of one file left behind, and the readers that each draw one kind of fact from it.
#pragma once

#include <deque>

#include "autordc/record/host_use.hpp"
#include "autordc/record/summary_builder.hpp"

namespace autordc {

// Of one architecture: the PTX, the front end's lowered code, and the variables that the stub registers.
struct PassFiles {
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

struct CompiledFile {
  // Throws FormatError for what it does not recognise.
  CompiledFile(const Transcript& compile, ptx::Callers callers);

  // From the first pass that has it. Null if none does.
  [[nodiscard]] const LoweredVariable* variable(std::string_view name) const;

  const Transcript& transcript;
  ToolkitHeaders headers;
  std::deque<PassFiles> passes;
  std::string module_id;
  SummaryBuilder in_ptx;  // Its reader adds each pass's PTX.
};

// Fills in what the file does with its copy of a variable, a constant, an inline function or a kernel template. The
// link decides by that whether the copies of one name must become one. See plan/copies.hpp. A twin has no `host`.
void describe_copies(Summary& summary, const CompiledFile& file, HostUses* host);

// The same for someone else's code, of which only the symbols and perhaps the PTX are known.
void describe_foreign_copies(SummaryBuilder& builder, std::string_view object);

// What is done with each function's address that is taken outside a vtable, directly or through a table that holds it.
// `summary` tells which tables host code names.
using FunctionAddresses = std::map<std::string_view, ptx::Access>;
FunctionAddresses function_addresses(const Summary& summary, const SummaryBuilder& in_ptx);

// Which functions' addresses the file lets out, and of which types its pointers are. See plan/pointer_joins.hpp.
PointerFacts pointer_facts(const Summary& summary, const CompiledFile& file);

// Sets `is_for_others` of the builder's symbols, by which a shared library knows what to lend.
void note_meant_for_others(CompiledFile& file, SummaryBuilder& builder);

}  // namespace autordc
