#include "autordc/compile/objects/header_variables.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/compile/objects/relocatable_attempt.hpp"
#include "autordc/support/edits.hpp"
#include "autordc/toolkit/declarations.hpp"

namespace autordc {
namespace {

// Inline variables are C++17's, and older dialects only warn of them.
constexpr std::string_view kAllowInline = "#pragma nv_diag_suppress 3033\n";

std::vector<VariableDeclaration> header_variables_in(std::string_view text, const Transcript& transcript) {
  ToolkitHeaders headers(transcript);
  auto variables = variable_declarations(text, [&headers](std::string_view file) { return headers.contains(file); });
  std::erase_if(variables, std::not_fn(&VariableDeclaration::is_blank_in_header));
  return variables;
}

bool try_rdc_macro(SourceJob& job, const Attempt& hidden) {
  const Transcript& transcript = hidden.transcript();
  if (job.has_rdc_meaning || !hidden.was_preprocessed() || !job.may_test_rdc_macro(hidden)) return false;

  const MappedFile text(device_texts(transcript)[0]);
  return !header_variables_in(text.bytes(), transcript).empty() && RdcMacroAttempt(job).is_forbidden();
}

}  // namespace

bool forbids_rdc_macro(SourceJob& job, const Attempt& hidden) {
  if (!job.forbids_rdc_macro) job.forbids_rdc_macro = try_rdc_macro(job, hidden);
  return *job.forbids_rdc_macro;
}

Strings weaken_header_variables(SourceJob& job, Attempt& attempt) {
  if (!attempt.is_stepwise() || !job.whole.is_stepwise() || !forbids_rdc_macro(job, job.whole)) return {};
  if (!job.start_record().options.allows_lto()) return {};
  if (!attempt.reach(Stage::Text) || !attempt.is_stepwise()) return {};

  Strings names;
  for (const fs::path& path : device_texts(attempt.transcript())) {
    const std::string text = read_file(path);
    Edits edits(text);
    edits.insert_after(std::string_view(text).substr(0, text.find('\n') + 1), kAllowInline);
    for (const VariableDeclaration& variable : header_variables_in(text, attempt.transcript())) {
      edits.insert_before(variable.start, "inline ");
      names.push_back(variable.name);
    }
    write_file(path, edits.result());
  }
  return names;
}

void note_weakened(const Strings& names, Summary& summary) {
  const std::set<std::string_view> weakened(names.begin(), names.end());
  for (DeviceSymbol& symbol : summary.symbols) {
    if (symbol.linkage != Linkage::Weak || !symbol.is_from_header || !symbol.is_blank) continue;
    if (!weakened.contains(name_in_source(symbol.name))) continue;

    symbol.linkage = Linkage::Strong;
    symbol.is_weak_in_ir = true;
  }
}

}  // namespace autordc
