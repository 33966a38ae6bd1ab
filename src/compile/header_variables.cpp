#include "autordc/compile/header_variables.hpp"

#include <span>

#include "autordc/compile/relocatable_attempt.hpp"
#include "autordc/compile/tokens.hpp"
#include "autordc/toolkit/preprocessed.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {
namespace {

// Inline variables are C++17's, and older dialects only warn of them.
constexpr std::string_view kAllowInline = "#pragma nv_diag_suppress 3033\n";

// The identifier that a statement defines as a variable on the device. Empty if it is any other statement.
std::string_view defined_variable(std::span<const Token> statement) {
  std::vector<std::string_view> words;  // Without attributes and array bounds.
  bool is_on_device = false;
  size_t depth = 0;
  for (size_t at = 0; at < statement.size(); ++at) {
    const std::string_view token = statement[at].text;
    const bool is_attribute = at >= 3 && statement[at - 3].text == "__attribute__";
    if (is_attribute && token == "shared") return {};
    is_on_device |= is_attribute && is_one_of(token, {"device", "constant"});

    if (token == "[" || (token == "(" && (depth > 0 || (at > 0 && statement[at - 1].text == "__attribute__")))) {
      ++depth;
    } else if (depth > 0) {
      depth -= static_cast<size_t>(token == "]" || token == ")");
    } else if (token != "__attribute__") {
      words.push_back(token);
    }
  }

  const auto is_not_plain = [](std::string_view word) {
    return is_one_of(word, {"(", ")", "=", ",", "static", "extern", "inline", "constexpr", "template", "typedef"});
  };
  const bool is_unqualified = words.size() >= 2 && words[words.size() - 2] != ":";
  return is_on_device && is_unqualified && std::ranges::none_of(words, is_not_plain) ? words.back() : "";
}

// Such as "a::b::", if a brace after this statement opens a namespace.
std::string opened_scope(std::span<const Token> statement) {
  std::string scope;
  auto token = std::ranges::find(statement, "namespace", &Token::text);
  if (token == statement.end()) return scope;

  for (++token; token != statement.end() && token->text != "__attribute__"; ++token) {
    if (token->text != "inline") scope += token->text;
  }
  return scope + "::";
}

std::vector<HeaderVariable> header_variables_in(std::string_view text, const Transcript& transcript) {
  ToolkitHeaders headers(transcript);
  return header_variables(text, [&headers](std::string_view file) { return headers.contains(file); });
}

bool try_rdc_macro(SourceJob& job, const Attempt& hidden) {
  const Transcript& transcript = hidden.transcript();
  if (job.has_rdc_meaning || !hidden.was_preprocessed() || !may_test_rdc_macro(transcript)) return false;

  const MappedFile text(device_texts(transcript)[0]);
  return !header_variables_in(text.bytes(), transcript).empty() && RdcMacroAttempt(job).is_forbidden();
}

}  // namespace

std::vector<HeaderVariable> header_variables(std::string_view preprocessed,
                                             const std::function<bool(std::string_view)>& is_toolkits) {
  const std::vector<Token> tokens = tokens_of(preprocessed, is_toolkits);
  std::vector<HeaderVariable> variables;
  Strings scopes;

  for (size_t start = 0, end = 0; end < tokens.size(); ++end) {
    if (!is_one_of(tokens[end].text, {";", "{", "}"})) continue;
    const std::span<const Token> statement = std::span(tokens).subspan(start, end - start);
    start = end + 1;

    if (tokens[end].text == "{") scopes.push_back(opened_scope(statement));
    if (tokens[end].text == "}" && !scopes.empty()) scopes.pop_back();

    if (tokens[end].text != ";" || tokens[end].is_in_source) continue;
    if (const std::string_view name = defined_variable(statement); !name.empty())
      variables.push_back(
          {static_cast<size_t>(statement[0].text.data() - preprocessed.data()), cat(join(scopes, ""), name)});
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

void note_weakened(const Strings& names, Module& module) {
  const std::set<std::string_view> weakened(names.begin(), names.end());
  for (DeviceSymbol& symbol : module.symbols) {
    if (symbol.linkage != Linkage::Weak || !symbol.is_from_header || !symbol.is_blank) continue;
    if (!weakened.contains(name_in_source(symbol.name))) continue;

    symbol.linkage = Linkage::Strong;
    symbol.is_weak_in_ir = true;
  }
}

}  // namespace autordc
