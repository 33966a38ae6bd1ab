#include "autordc/twin/twin.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/options/host_options.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/support/hash.hpp"

namespace autordc {
namespace {

// What follows "code=" for the target.
std::string code_for(const NvccCommand& command, const CodeOptions& options, const Target& target) {
  const Architecture& architecture = target.virtual_architecture;
  Strings code;
  if (options.allows_lto()) code.push_back(architecture.lto_name());
  if (options.is_assembled_at_link() || target.is_ptx()) {
    code.push_back(architecture.virtual_name());
    // Tile code is never linked, so it needs its machine code now.
    if (!target.is_ptx() && command.has("enable-tile") && command.has("compile")) code.push_back(target.name());
  } else {
    code.push_back(target.name());
    // A link may have to change the names in a twin, or its registers.
    const bool may_show_ptx = options.lto_obstacle != LtoObstacle::MachineCodeOnly;
    if (may_show_ptx && command.has("fatbin")) code.push_back(architecture.virtual_name());
  }
  return join(code, ",");
}

// IR that is optimised before the link has had its inline functions inlined, as rdc's code has. Otherwise two files'
// different functions of one name would become one. nvcc's -gen-opt-lto runs cicc twice for that. Given the option
// itself, cicc writes both in one run, but its PTX is then a draft that has missed the last passes.
NvccCommand as_relocatable(NvccCommand command, const Record& record, RdcMacro macro) {
  const CodeOptions& options = record.options;
  command.remove_if([](const Argument& argument) { return argument.has_role(Role::Target); }).add({"-rdc=true"});
  if (options.allows_lto() && options.has_draft_ptx) command.add({"-Xcicc", "-gen-opt-lto"});
  if (options.allows_lto() && !options.has_draft_ptx) command.add({"-gen-opt-lto"});

  // IR has the place of each statement, so a comment would change it, and with it all that a link makes of it.
  if (options.has_draft_ptx && !command.has("generate-line-info")) command.add({"-Xcicc", "--Xopt,-strip-debug"});
  if (macro == RdcMacro::Hidden) command.add({"-U__CUDACC_RDC__", "-D__CUDACC_INTERNAL_NO_STUBS__"});

  Strings targets;
  for (const Target& target : record.targets) {
    const std::string option =
        fmt::format("--generate-code=arch={},code=[{}]", target.virtual_architecture.virtual_name(),
                    code_for(command, options, target));
    if (!has(targets, option)) targets.push_back(option);
  }
  return command.add(targets);
}

}  // namespace

Record in_form(Record record, CodeForm form) {
  if (form == CodeForm::MachineCodeOnly) {
    record.options.lto_obstacle = LtoObstacle::MachineCodeOnly;
    record.options.has_draft_ptx = false;
  } else if (record.full_twin) {
    record.options = std::exchange(record.full_twin, {})->options;
  }
  return record;
}

NvccCommand confined_to(NvccCommand command, const fs::path& folder) {
  return command
      .remove({"output-file", "output-directory", "generate-dependencies-with-compile", "dependency-output",
               "generate-nonsystem-dependencies-with-compile", "dependency-target-name", "generate-dependency-targets",
               "keep", "keep-dir", "save-temps", "objdir-as-tempdir", "verbose", "Werror", "time",
               "fdevice-time-trace"})
      .add({"-w", "-keep", "-keep-dir", folder});
}

// The register cap is left to ptxas at the link, since in IR it would spread to other files' kernels.
NvccCommand twin_command(NvccCommand command, const Record& record, RdcMacro macro) {
  if (record.options.is_assembled_at_link()) command.remove({"maxrregcount"});
  return as_relocatable(command.remove({"compile"}).add({"-fatbin"}), record, macro);
}

NvccCommand relocatable_object_command(NvccCommand command, const Record& record, RdcMacro macro) {
  // For want of a real architecture, CUDA 13.0's ptxas calls any cap too big. It warns again at the link.
  const auto is_cap = [](const std::string& option) { return contains(option, "maxrregcount"); };
  if (record.options.is_assembled_at_link() && std::ranges::any_of(record.options.ptxas, is_cap))
    command.add({"-Xptxas", "-w"});
  return as_relocatable(without_host_lto(std::move(command)), record, macro);
}

NvccCommand plain_ir_command(NvccCommand command, const Record& record, RdcMacro macro) {
  command = twin_command(std::move(command), record, macro);
  return command.remove_if([](const Argument& argument) {
    return contains(argument.spelling.back(), "-gen-opt-lto") || contains(argument.spelling.back(), "-strip-debug");
  });
}

Twin read_twin(const Transcript& transcript, const fs::path& fatbin) {
  const Blob bytes(read_file(fatbin));
  return {twin_summary(transcript), digest_of(bytes.bytes()), bytes};
}

std::string describe_twin_failure(const Outcome& outcome) {
  const std::string how = outcome.signal != 0 ? fmt::format(", with signal {}", outcome.signal) : "";
  return fmt::format("nvcc failed to compile it again{}:\n{}", how, trim(outcome.errors).substr(0, 2000));
}

void mark_what_host_sets(const Summary& own, Summary& twin) {
  std::unordered_map<std::string_view, DeviceSymbol*> copies;
  for (DeviceSymbol& copy : twin.symbols) copies[copy.name] = &copy;

  for (const DeviceSymbol& symbol : own.symbols) {
    if (symbol.kind != SymbolKind::Variable) continue;
    for (const std::string& name : relocatable_names(symbol.name, own.id, twin.id)) {
      if (!copies.contains(name)) continue;
      DeviceSymbol& copy = *copies.at(name);
      copy.host_use = symbol.host_use;
      if (symbol.may_be_set_by_host) copy.kind = SymbolKind::Variable;
    }
  }
}

Environment clean_environment() {
  Environment variables;
  for (const char* name : {"COMPILER_PATH", "GCC_EXEC_PREFIX", "LIBRARY_PATH", "COLLECT_GCC_OPTIONS",
                           "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "INCLUDES", "SYSTEM_INCLUDES", "LIBRARIES"}) {
    variables[name] = std::nullopt;
  }
  return variables;
}

}  // namespace autordc
