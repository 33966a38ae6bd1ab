#include "autordc/binary/ptx.hpp"

#include <map>
#include <unordered_map>

#include "autordc/support/error.hpp"

namespace autordc::ptx {
namespace {

bool is_token_character(char c) { return is_word_character(c) || c == '$' || c == '%' || c == '.'; }
bool is_name(std::string_view token) {
  return is_token_character(token[0]) && !is_digit(token[0]) && token[0] != '%' && token[0] != '.';
}

// 32 for ".f32", 0 for what is not a type.
size_t type_bits(std::string_view token) {
  return token.size() > 2 && token[0] == '.' && contains("busf", token.substr(1, 1)) ? leading_number(token.substr(2))
                                                                                     : 0;
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  bool at_end() {
    while (at_ < text_.size()) {
      if (is_space(text_[at_])) {
        ++at_;
      } else if (text_.substr(at_).starts_with("//")) {
        skip_line();
      } else if (text_.substr(at_).starts_with("/*")) {
        skip_past("*/", 2);
      } else {
        return false;
      }
    }
    return true;
  }

  std::string_view next() {
    if (at_end()) throw FormatError("the PTX ends in the middle of a statement");
    const size_t start = at_;
    if (text_[at_] == '"') {
      skip_past("\"", 1);
    } else if (is_token_character(text_[at_++])) {
      while (at_ < text_.size() && is_token_character(text_[at_])) ++at_;
    }
    return text_.substr(start, at_ - start);
  }

  bool accept(char punctuation) {
    const bool found = !at_end() && text_[at_] == punctuation;
    if (found) ++at_;
    return found;
  }

  void skip_to(std::string_view token) {
    while (next() != token) {
    }
  }
  void skip_line() { skip_past("\n", 0); }
  [[nodiscard]] size_t offset() const { return at_; }

 private:
  void skip_past(std::string_view end, size_t from) {
    const size_t found = text_.find(end, at_ + from);
    at_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  std::string_view text_;
  size_t at_ = 0;
};

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  std::vector<Symbol> parse() {
    if (lexer_.next() != ".version") throw FormatError("the PTX does not start with .version");
    lexer_.skip_line();
    while (!lexer_.at_end()) statement();
    return std::move(symbols_);
  }

 private:
  void statement() {
    static const std::map<std::string_view, Linkage> linkages{{".extern", Linkage::Extern},
                                                              {".visible", Linkage::Visible},
                                                              {".weak", Linkage::Weak},
                                                              {".common", Linkage::Weak}};
    static const std::map<std::string_view, Kind> kinds{{".func", Kind::Function},
                                                        {".entry", Kind::Kernel},
                                                        {".global", Kind::Global},
                                                        {".const", Kind::Constant},
                                                        {".shared", Kind::Shared}};
    Symbol symbol;
    symbol.offset = lexer_.offset();
    std::string_view token = lexer_.next();
    if (const auto linkage = linkages.find(token); linkage != linkages.end()) {
      symbol.linkage = linkage->second;
      token = lexer_.next();
    }
    if (const auto kind = kinds.find(token); kind != kinds.end()) {
      symbol.kind = kind->second;
      symbol.kind == Kind::Function || symbol.kind == Kind::Kernel ? function(symbol) : variable(symbol);
    } else if (token == ".section") {
      lexer_.skip_to("}");
    } else if (token.starts_with('.')) {
      lexer_.skip_line();
    } else {
      throw FormatError("unexpected '", token.substr(0, 40), "' in the PTX");
    }
  }

  uint32_t declare(const Symbol& symbol) {
    const auto [place, is_new] = indices_.emplace(symbol.name, static_cast<uint32_t>(symbols_.size()));
    if (is_new) symbols_.emplace_back();
    if (is_new || symbol.linkage != Linkage::Extern) symbols_[place->second] = symbol;
    return place->second;
  }

  // Reads a parameter list, if one follows.
  std::string sizes() {
    std::string text = "(";
    if (lexer_.accept('(')) {
      for (std::string_view token = lexer_.next(); token != ")"; token = lexer_.next()) {
        if (token == ",") text += ',';
        if (token == "[") text += cat('x', lexer_.next());
        if (const size_t bits = type_bits(token)) text += std::to_string(bits);
      }
    }
    return text + ')';
  }

  void skip_attribute() {
    for (int depth = 0; true;) {
      const std::string_view token = lexer_.next();
      depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
      if (depth <= 0) return;
    }
  }

  void function(Symbol& symbol) {
    do {
      symbol.prototype = sizes();
      symbol.name = lexer_.next();
      if (symbol.name == ".attribute") skip_attribute();
    } while (symbol.name == ".attribute");
    symbol.prototype += sizes();
    const uint32_t index = declare(symbol);
    for (std::string_view token = lexer_.next(); token != ";"; token = lexer_.next()) {
      if (token == ".pragma") lexer_.skip_to(";");
      if (token == "{") return body(symbols_[index]);
    }
  }

  void variable(Symbol& symbol) {
    std::string_view token;
    symbol.bytes = 1;
    while (!is_name(token = lexer_.next())) {
      if (token == ".attribute") skip_attribute();
      if (is_one_of(token, {".v2", ".v4"})) symbol.bytes *= leading_number(token.substr(2));
      if (const size_t bits = type_bits(token)) symbol.bytes *= bits / 8;
    }
    symbol.name = token;
    while ((token = lexer_.next()) != ";" && token != "=") {
      if (token == "[") symbol.bytes *= leading_number(lexer_.next());
    }
    const uint32_t index = declare(symbol);
    while (token != ";") mention(symbols_[index], token = lexer_.next());
    sort_unique(symbols_[index].mentions);
  }

  [[nodiscard]] std::optional<uint32_t> find(std::string_view token) const {
    const auto found = is_name(token) ? indices_.find(token) : indices_.end();
    return found == indices_.end() ? std::nullopt : std::optional(found->second);
  }

  void mention(Symbol& user, std::string_view token) const {
    if (const auto index = find(token)) user.mentions.push_back(*index);
  }

  // A branch back to a label closes a loop around the calls made since that label.
  struct Loop {
    size_t first_call;
    size_t end_call;
  };

  static void set_loop_depths(const std::unordered_map<std::string_view, Loop>& loops, std::vector<Call>& calls) {
    std::vector<int> changes(calls.size() + 1);
    for (const auto& [label, loop] : loops) {
      if (loop.end_call <= loop.first_call) continue;
      ++changes[loop.first_call];
      --changes[loop.end_call];
    }
    int depth = 0;
    for (size_t call = 0; call < calls.size(); ++call)
      calls[call].loop_depth = static_cast<unsigned>(depth += changes[call]);
  }

  void body(Symbol& function) {
    std::unordered_map<std::string_view, Loop> loops;
    const size_t start = lexer_.offset();
    for (size_t depth = 1; depth > 0;) {
      const std::string_view token = lexer_.next();
      if (token == "{" || token == "}") {
        token == "{" ? ++depth : --depth;
      } else if (token == ".loc") {
        lexer_.skip_line();
      } else if (token == ".callprototype") {
        const std::string result = sizes();
        lexer_.next();
        function.called_prototypes.push_back(result + sizes());
      } else if (token == "call" || token == "call.uni") {
        sizes();
        lexer_.accept(',');
        function.calls.push_back({find(lexer_.next())});
      } else if (token == "bra" || token == "bra.uni") {
        if (const auto loop = loops.find(lexer_.next()); loop != loops.end())
          loop->second.end_call = function.calls.size();
      } else if (is_name(token) && lexer_.accept(':')) {
        loops[token] = {function.calls.size(), 0};
      } else {
        mention(function, token);
      }
    }
    set_loop_depths(loops, function.calls);
    sort_unique(function.mentions);
    function.bytes = lexer_.offset() - start;
  }

  Lexer lexer_;
  std::vector<Symbol> symbols_;
  std::unordered_map<std::string_view, uint32_t> indices_;
};

}  // namespace

std::vector<Symbol> parse(std::string_view text) { return Parser(text).parse(); }

std::string define_variables(std::string text, const Strings& names) {
  constexpr std::string_view kWeak = ".weak  ";  // As long as ".extern", so that no offset moves.
  if (names.empty()) return text;
  for (const Symbol& symbol : parse(text)) {
    if (symbol.linkage != Linkage::Extern || !has(names, symbol.name)) continue;
    std::ranges::copy(kWeak, text.begin() + static_cast<ptrdiff_t>(symbol.offset));
  }
  return text;
}

}  // namespace autordc::ptx
