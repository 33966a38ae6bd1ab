#include "autordc/compile/forecast.hpp"

#include <map>
#include <set>

#include "autordc/binary/ptx.hpp"
#include "autordc/codegen/ptx/body.hpp"
#include "autordc/toolkit/preprocessed.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {
namespace {

struct Token {
  std::string_view text;
  bool is_in_source;  // Not in a header.
};

// Words and single characters. Literals are left out.
void add_tokens(std::string_view line, bool is_in_source, std::vector<Token>& tokens) {
  for (size_t at = 0, end = 1; at < line.size(); at = end++) {
    if (line[at] == '"' || line[at] == '\'') {
      while (end < line.size() && line[end] != line[at]) end += line[end] == '\\' ? 2 : 1;
      ++end;
    } else if (!is_space(line[at])) {
      const auto goes_on = [&](char c) { return is_word_character(c) || (c == '\'' && is_digit(line[at])); };
      while (is_word_character(line[at]) && end < line.size() && goes_on(line[end])) ++end;
      tokens.push_back({line.substr(at, end - at), is_in_source});
    }
  }
}

class Skimmer {
 public:
  explicit Skimmer(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  Forecast run() {
    for (size_t at = 1; at < tokens_.size(); ++at) {
      // The preprocessor has made __attribute__((device)) of __device__.
      const bool is_marker = is_one_of(text(at), {"device", "global"}) && at > 2 && text(at - 3) == "__attribute__";
      has_kernel_ |= is_marker && text(at) == "global" && tokens_[at].is_in_source;
      if (is_marker) read_declaration(at + 3, text(at) == "global");
    }

    Forecast result = Forecast::SelfContained;
    for (const auto& [signature, function] : functions_) {
      if (function.declarations <= function.definitions) continue;
      const std::string_view name = signature.first;
      if (function.definitions == 0 && has_kernel_ && named_in_source_.contains(name)) return Forecast::Importer;
      if (named_.contains(name) || function.is_called_without_name) result = Forecast::Unsure;
    }
    return result;
  }

 private:
  struct Function {
    size_t declarations = 0;
    size_t definitions = 0;
    bool is_called_without_name = false;
  };

  [[nodiscard]] std::string_view text(size_t at) const { return at < tokens_.size() ? tokens_[at].text : ";"; }

  // The place after the bracket that closes the one at `at`.
  [[nodiscard]] size_t past_brackets(size_t at) const {
    const std::string_view open = text(at);
    const std::string_view close = open == "(" ? ")" : "}";
    for (size_t depth = 0; at < tokens_.size(); ++at) {
      depth += static_cast<size_t>(text(at) == open);
      if (text(at) == close && --depth == 0) break;
    }
    return at + 1;
  }

  // The next of `ends` that is not in parentheses, or the next parenthesis if `ends` has it, but not an attribute's.
  [[nodiscard]] size_t next_of(size_t at, std::initializer_list<std::string_view> ends) const {
    while (!is_one_of(text(at), ends) || is_one_of(text(at - 1), {"__attribute__", "decltype", "alignas"}))
      at = text(at) == "(" ? past_brackets(at) : std::min(at + 1, tokens_.size() + 1);
    return at;
  }

  void read_declaration(size_t start, bool is_kernel) {
    size_t open = next_of(start, {"(", ";", "{", "="});
    const bool is_operator = text(open - 1) == "operator" || text(open - 2) == "operator";
    if (is_operator) open = text(open) == "(" && text(open + 2) == "(" ? open + 2 : next_of(open, {"(", ";"});
    if (text(open) != "(") return;  // A variable.

    const size_t after = past_brackets(open);
    const size_t end = next_of(after, {";", "{", "=", ","});
    const bool has_body = text(end) == "{" || text(after) == ":";
    if (has_body) note_names(after, text(after) == ":" ? past_initialisers(end) : past_brackets(end));
    if (is_kernel) return;

    size_t commas = 0;
    for (size_t at = open + 1; at + 1 < after; ++at) commas += static_cast<size_t>(text(at) == ",");
    Function& function = functions_[{is_operator ? "operator" : text(open - 1), commas}];
    const bool is_outside_its_class = text(open - 2) == ":" || text(open - 3) == ":";
    function.definitions += static_cast<size_t>(has_body || (text(end) == "=" && is_outside_its_class));
    function.declarations += static_cast<size_t>(!has_body && text(end) != "=");
    function.is_called_without_name |= is_operator || open == start + 1 || text(open - 2) == "~" ||
                                       text(start - 7) == "virtual" || text(start) == "virtual" ||
                                       is_one_of(text(end - 1), {"override", "final"});
  }

  // A constructor's body is the first brace that follows another bracket.
  [[nodiscard]] size_t past_initialisers(size_t at) const {
    while (text(at) == "," || (text(at) == "{" && !is_one_of(text(at - 1), {")", "}"})))
      at = next_of(text(at) == "," ? at + 1 : past_brackets(at), {";", "{"});
    return text(at) == "{" ? past_brackets(at) : at;
  }

  void note_names(size_t from, size_t to) {
    for (size_t at = from; at < std::min(to, tokens_.size()); ++at) {
      if (!is_word_character(text(at)[0])) continue;
      named_.insert(text(at));
      if (tokens_[at].is_in_source) named_in_source_.insert(text(at));
    }
  }

  std::vector<Token> tokens_;
  std::map<std::pair<std::string_view, size_t>, Function> functions_;  // By name and number of commas.
  std::set<std::string_view> named_;                                   // In the bodies of device code.
  std::set<std::string_view> named_in_source_;
  bool has_kernel_ = false;
};

// Beyond this PTX, the optimiser can learn a function's result, and a loop's conditions by unrolling it. So the call
// must come before the kernel's first call of its own file's code, and before its first branch inside a loop.
bool surely_calls_out(const ptx::Symbol& kernel, const std::vector<ptx::Symbol>& symbols) {
  const std::vector<ptx::Statement> body = ptx::split_body(kernel.body);
  std::map<std::string_view, size_t> labels;
  size_t first_loop = body.size();
  for (size_t at = 0; at < body.size(); ++at) {
    const std::vector<std::string_view>& tokens = body[at].tokens;
    if (body[at].form == ptx::Statement::Form::Label) labels[tokens[0]] = at;
    const auto target = tokens.size() > 2 ? labels.find(tokens[tokens.size() - 2]) : labels.end();
    if (target != labels.end()) first_loop = std::min(first_loop, target->second);
  }

  auto call = kernel.calls.begin();
  for (size_t at = 0; at < body.size() && call != kernel.calls.end(); ++at) {
    const std::vector<std::string_view>& tokens = body[at].tokens;
    if (tokens[0] == "@" && at > first_loop) return false;
    if (!is_one_of(tokens[0], {"call", "call.uni"})) continue;

    const std::optional<uint32_t> callee = call++->callee;
    if (!callee || symbols[*callee].linkage != ptx::Linkage::Extern) return false;
    const std::string_view name = symbols[*callee].name;
    if (has(tokens, name) && !may_be_supplied_by_toolkit(name)) return true;
  }
  return false;
}

}  // namespace

Forecast forecast(std::string_view preprocessed, const std::function<bool(std::string_view)>& is_toolkits) {
  std::string_view start = preprocessed;
  const std::string_view source = marked_file(take_line(start));
  std::vector<Token> tokens;
  std::string_view last_file;
  bool is_skipped = false;
  for_each_source_line(preprocessed, [&](std::string_view file, std::string_view line) {
    if (file.data() != last_file.data()) is_skipped = is_toolkits(last_file = file);
    if (!is_skipped && !line.starts_with('#')) add_tokens(line, file == source, tokens);
  });
  return Skimmer(std::move(tokens)).run();
}

bool surely_calls_out(std::string_view ptx) {
  const std::vector<ptx::Symbol> symbols = ptx::parse(ptx);
  return std::ranges::any_of(symbols, [&symbols](const ptx::Symbol& symbol) {
    return symbol.kind == ptx::Kind::Kernel && !symbol.calls.empty() && surely_calls_out(symbol, symbols);
  });
}

}  // namespace autordc
