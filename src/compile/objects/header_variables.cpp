#include "autordc/compile/objects/header_variables.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/compile/objects/relocatable_attempt.hpp"
#include "autordc/compile/verdict/variable_declarations.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {
namespace {

// Inline variables are C++17's, and older dialects only warn of them.
constexpr std::string_view kAllowInline = "#pragma nv_diag_suppress 3033\n";

std::vector<HeaderVariable> header_variables_in(std::string_view text, const Transcript& transcript) {
  ToolkitHeaders headers(transcript);
  return header_variables(text, [&headers](std::string_view file) { return headers.contains(file); });
}

bool try_rdc_macro(SourceJob& job, const Attempt& hidden) {
  const Transcript& transcript = hidden.transcript();
  if (job.has_rdc_meaning || !hidden.was_preprocessed() || !job.may_test_rdc_macro(hidden)) return false;

  const MappedFile text(device_texts(transcript)[0]);
  return !header_variables_in(text.bytes(), transcript).empty() && RdcMacroAttempt(job).is_forbidden();
}

}  // namespace

std::vector<HeaderVariable> header_variables(std::string_view preprocessed,
                                             const std::function<bool(std::string_view)>& is_toolkits) {
  std::vector<HeaderVariable> variables;
  for (VariableDeclaration& variable : variable_declarations(preprocessed, is_toolkits)) {
    if (!variable.is_extern && !variable.has_initialiser && !variable.is_in_source)
      variables.push_back({variable.offset, std::move(variable.name)});
  }
  return variables;
}

bool forbids_rdc_macro(SourceJob& job, const Attempt& hidden) {
  if (!job.forbids_rdc_macro) job.forbids_rdc_macro = try_rdc_macro(job, hidden);
  return *job.forbids_rdc_macro;
}

Strings weaken_header_variables(SourceJob& job, Attempt& attempt) {
  if (!attempt.is_stepwise() || !job.whole.is_stepwise() || !forbids_rdc_macro(job, job.whole) ||
      !job.start_record().options.allows_lto() || !attempt.reach(Stage::Text) || !attempt.is_stepwise())
    return {};

  Strings names;
  for (const fs::path& path : device_texts(attempt.transcript())) {
    const std::string old_text = read_file(path);
    std::string text;
    size_t copied = 0;
    for (const HeaderVariable& variable : header_variables_in(old_text, attempt.transcript())) {
      text.append(old_text, copied, variable.offset - copied).append("inline ");
      copied = variable.offset;
      names.push_back(variable.name);
    }
    text.append(old_text, copied);

    write_file(path, text.insert(text.find('\n') + 1, kAllowInline));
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
