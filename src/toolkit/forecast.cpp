#include "autordc/toolkit/forecast.hpp"

namespace autordc {
namespace {

// Counts the declarations and the definitions of each device function, and notes the names that device code uses. It
// does not parse C++: overloads are told apart only by their number of commas.
class Skimmer {
 public:
  explicit Skimmer(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  Forecast run() {
    for (size_t at = 1; at < tokens_.size(); ++at) {
      // The preprocessor has made __attribute__((device)) of __device__, so the word is three tokens after
      // `__attribute__`, and the declaration goes on three tokens after the word.
      const bool is_execution_space =
          is_one_of(text(at), {"device", "global"}) && at > 2 && text(at - 3) == "__attribute__";
      has_kernel_ |= is_execution_space && text(at) == "global" && tokens_[at].is_in_source;
      if (is_execution_space) read_declaration(at + 3, text(at) == "global");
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

  [[nodiscard]] std::string_view text(size_t at) const {
    if (at >= tokens_.size()) return ";";
    return tokens_[at];
  }

  // The place after the bracket that closes the one at `at`.
  [[nodiscard]] size_t past_brackets(size_t at) const {
    const size_t length = at < tokens_.size() ? length_of_group(Tokens(tokens_).subspan(at)) : 0;
    return length > 0 ? at + length : tokens_.size() + 1;
  }

  // The next of `ends` that is not in parentheses, or the next parenthesis if `ends` has it, but not an attribute's.
  [[nodiscard]] size_t next_of(size_t at, std::initializer_list<std::string_view> ends) const {
    while (!is_one_of(text(at), ends) || is_one_of(text(at - 1), {"__attribute__", "decltype", "alignas"}))
      at = text(at) == "(" ? past_brackets(at) : std::min(at + 1, tokens_.size() + 1);
    return at;
  }

  // `start` is the token after the execution space.
  void read_declaration(size_t start, bool is_kernel) {
    size_t open = next_of(start, {"(", ";", "{", "="});
    const bool is_operator = text(open - 1) == "operator" || text(open - 2) == "operator";
    if (is_operator) open = text(open) == "(" && text(open + 2) == "(" ? open + 2 : next_of(open, {"(", ";"});
    if (text(open) != "(") return;  // A variable.

    const size_t after_parameters = past_brackets(open);
    const size_t end = next_of(after_parameters, {";", "{", "=", ","});
    const bool has_body = text(end) == "{" || text(after_parameters) == ":";
    if (text(after_parameters) == ":") {
      note_names(after_parameters, past_initialisers(end));
    } else if (has_body) {
      note_names(after_parameters, past_brackets(end));
    }
    if (is_kernel) return;

    size_t commas = 0;
    for (size_t at = open + 1; at + 1 < after_parameters; ++at) commas += static_cast<size_t>(text(at) == ",");
    Function& function = functions_[{is_operator ? "operator" : text(open - 1), commas}];

    const bool is_outside_its_class = text(open - 2) == ":" || text(open - 3) == ":";
    function.definitions += static_cast<size_t>(has_body || (text(end) == "=" && is_outside_its_class));
    function.declarations += static_cast<size_t>(!has_body && text(end) != "=");

    // Operators, constructors, destructors and virtual functions can be called by code that never names them.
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
      if (!tokens_[at].is_word()) continue;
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

}  // namespace

Forecast forecast(std::string_view preprocessed, const FileTest& is_toolkits) {
  return Skimmer(source_tokens(preprocessed, is_toolkits)).run();
}

}  // namespace autordc
