#include "autordc/ptx/parser.hpp"

#include <map>

#include "autordc/support/edits.hpp"

namespace autordc::ptx {
namespace {

// 32 for ".f32", 0 for what is not a type.
size_t type_bits(std::string_view token) {
  const bool is_type = token.size() > 2 && token[0] == '.' && contains("busf", token.substr(1, 1));
  return is_type ? leading_number(token.substr(2)) : 0;
}

// Reads a parameter list, if one follows, and returns the sizes in it, such as "(64,8x16)".
std::string read_sizes(Lexer& lexer) {
  if (!lexer.accept('(')) return "()";

  std::string sizes;
  for (std::string_view token = lexer.next(); token != ")"; token = lexer.next()) {
    if (token == ",") sizes += ',';
    if (token == "[") sizes.append("x").append(lexer.next());
    if (const size_t bits = type_bits(token)) sizes += std::to_string(bits);
  }
  return '(' + sizes + ')';
}

// The compiler itself moves a __shared__ variable into the one function that uses it. Only its comments tell.
bool ends_in_inline_ptx(std::string_view text) {
  const size_t mark = text.rfind(" inline asm\n");
  return mark != std::string_view::npos && text.substr(0, mark).ends_with("// begin");
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Statements parse() {
    if (lexer_.next() != ".version") throw FormatError("the PTX does not start with .version");
    const size_t start = lexer_.offset() - std::string_view(".version").size();
    lexer_.skip_line();
    others_.push_back(lexer_.since(start));

    while (!lexer_.at_end()) statement();
    return {std::move(symbols_), std::move(others_)};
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

    const size_t start = lexer_.offset_of(token);
    if (const auto kind = kinds.find(token); kind != kinds.end()) {
      symbol.kind = kind->second;
      return symbol.is_code() ? function(symbol, start) : variable(symbol, start);
    }

    if (!token.starts_with('.')) throw FormatError("unexpected '{}' in the PTX", token.substr(0, 40));
    if (token == ".section") {
      lexer_.skip_to("}");
    } else {
      lexer_.skip_line();
    }
    others_.push_back(lexer_.since(start));
  }

  // A later statement replaces an earlier one of the same name, unless it is only an extern declaration.
  uint32_t declare(const Symbol& symbol) {
    const auto [place, is_new] = indices_.emplace(symbol.name, static_cast<uint32_t>(symbols_.size()));
    if (is_new) symbols_.emplace_back();
    if (is_new || symbol.linkage != Linkage::Extern) symbols_[place->second] = symbol;
    return place->second;
  }

  void skip_attribute() {
    for (int depth = 0; true;) {
      const std::string_view token = lexer_.next();
      depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
      if (depth <= 0) return;
    }
  }

  // The result's sizes stand before the name, and the parameters' after it. An .attribute may come before both.
  void function(Symbol& symbol, size_t start) {
    do {
      symbol.prototype = read_sizes(lexer_);
      symbol.name = lexer_.next();
      if (symbol.name == ".attribute") skip_attribute();
    } while (symbol.name == ".attribute");
    symbol.prototype += read_sizes(lexer_);
    symbol.signature = lexer_.since(start);

    const size_t directives = lexer_.offset();
    while (lexer_.at_end() || !(lexer_.is_before(';') || lexer_.is_before('{'))) {
      if (lexer_.next() == ".pragma") lexer_.skip_to(";");
      symbol.directives = lexer_.since(directives);
    }

    const uint32_t index = declare(symbol);
    if (!lexer_.accept(';')) body(symbols_[index]);
  }

  void variable(Symbol& symbol, size_t start) {
    std::string_view token;
    symbol.bytes = 1;
    while (!is_name(token = lexer_.next())) {
      if (token == ".attribute") skip_attribute();
      if (token == ".align") symbol.alignment = static_cast<uint32_t>(leading_number(lexer_.next()));
      if (is_one_of(token, {".v2", ".v4"})) symbol.bytes *= leading_number(token.substr(2));
      if (const size_t bits = type_bits(token)) symbol.bytes *= bits / 8;
    }

    symbol.name = token;
    symbol.signature = lexer_.since(start);
    while ((token = lexer_.next()) != ";" && token != "=") {
      if (token == "[") symbol.bytes *= leading_number(lexer_.next());
      symbol.signature = lexer_.since(start);
    }

    const uint32_t index = declare(symbol);
    for (const size_t initialiser = lexer_.offset_of(token); token != ";"; token = lexer_.next()) {
      if (!lexer_.is_before('(')) mention(symbols_[index], token);  // As in generic(name).
      symbols_[index].body = lexer_.since(initialiser);
    }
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

  // Each loop raises the depth at its first call, and lowers it after its last.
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
    for_each_statement(lexer_, [&](const Statement& statement) {
      if (statement.form == Statement::Form::Label) {
        loops[statement.keyword] = {function.calls.size(), 0};
      } else if (statement.is("bra")) {
        Loop* loop = statement.tokens.empty() ? nullptr : find_in(loops, statement.tokens[0]);
        if (loop != nullptr) loop->end_call = function.calls.size();
      } else if (statement.keyword == ".callprototype") {
        function.called_prototypes.push_back(prototype_of(statement));
      } else {
        note_uses(function, statement);
      }

      if (is_one_of(statement.keyword, {".global", ".const"})) function.declares_state = true;
      if (statement.keyword == ".shared") function.declares_state |= ends_in_inline_ptx(lexer_.since(start));
    });

    set_loop_depths(loops, function.calls);
    sort_unique(function.mentions);
    function.body = lexer_.since(start);
    function.bytes = function.body.size() - 1;
  }

  void note_uses(Symbol& function, const Statement& statement) const {
    const std::optional<std::string_view> callee = statement.callee();
    for (const std::string_view token : statement.tokens) {
      if (!callee || token.data() != callee->data()) mention(function, token);
    }
    if (!callee) return;

    Call& call = function.calls.emplace_back(Call{find(*callee)});
    if (!call.callee && !function.called_prototypes.empty()) call.prototype = function.called_prototypes.back();
  }

  Lexer lexer_;
  std::vector<Symbol> symbols_;
  std::vector<std::string_view> others_;
  std::unordered_map<std::string_view, uint32_t> indices_;
};

}  // namespace

std::string prototype_of(const Statement& directive) {
  Lexer lexer(directive.text);
  lexer.next();
  const std::string result = read_sizes(lexer);
  lexer.next();
  return result + read_sizes(lexer);
}

Operand parameters_of(std::string_view signature, std::string_view function) {
  Operand names;
  for (Lexer lexer(signature); !lexer.at_end();) {
    const std::string_view token = lexer.next();
    if (is_name(token)) names.push_back(token);
    if (token == function) names.clear();
  }
  return names;
}

std::vector<std::string_view> source_files(std::string_view text) {
  constexpr std::string_view kDirective = "\t.file\t";
  std::vector<std::string_view> files;
  for (size_t at = find_part(text, kDirective); at != std::string_view::npos;
       at = find_part(text, kDirective, at + 1)) {
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    const size_t start = line.find('"') + 1;
    files.push_back(line.substr(start, line.rfind('"') - start));
  }
  return files;
}

Statements parse_statements(std::string_view text) { return Parser(text).parse(); }

std::string_view keyword_of(Linkage linkage) {
  if (linkage == Linkage::Private) return "";
  if (linkage == Linkage::Weak) return ".weak";
  return linkage == Linkage::Visible ? ".visible" : ".extern";
}

std::string with_linkage(std::string text, const Strings& names, Linkage from, Linkage to) {
  if (names.empty()) return text;

  const std::string_view keyword = keyword_of(from);
  Edits edits(text);
  for (const Symbol& symbol : parse(text)) {
    const std::string_view start = std::string_view(text).substr(symbol.offset, keyword.size());
    if (start == keyword && has(names, symbol.name)) edits.replace(start, keyword_of(to));
  }
  return edits.result();
}

}  // namespace autordc::ptx
