#include "autordc/compile/verdict/variable_declarations.hpp"

#include <map>
#include <span>

#include "autordc/compile/tokens.hpp"

namespace autordc {
namespace {

// The statement's words without attributes and array bounds. None unless an attribute puts it on the device.
std::vector<std::string_view> words_on_device(std::span<const Token> statement) {
  std::vector<std::string_view> words;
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
  if (!is_on_device) words.clear();
  return words;
}

// The statement ends before a semicolon, or before a brace if `is_whole` is false.
std::optional<VariableDeclaration> read_declaration(std::span<const Token> statement, bool is_whole) {
  std::vector<std::string_view> words = words_on_device(statement);
  const bool has_initialiser = has(words, "=");
  words.erase(std::ranges::find(words, "="), words.end());

  const auto is_not_plain = [](std::string_view word) {
    return is_one_of(word, {"(", ")", ",", "static", "inline", "constexpr", "template", "typedef", "operator"});
  };
  const bool is_unqualified = words.size() >= 2 && words[words.size() - 2] != ":";
  if (!is_unqualified || !(is_whole || has_initialiser) || std::ranges::any_of(words, is_not_plain))
    return std::nullopt;

  return VariableDeclaration{.name = std::string(words.back()),
                             .is_extern = has(words, "extern") && !has_initialiser,
                             .has_initialiser = has_initialiser,
                             .is_in_source = statement.back().is_in_source};
}

// Such as "a::b::", if a brace after this statement opens a namespace, and empty for that of extern "C". Nothing for
// any other brace.
std::optional<std::string> opened_scope(std::span<const Token> statement) {
  auto token = std::ranges::find(statement, "namespace", &Token::text);
  if (token == statement.end())
    return statement.size() == 1 && statement[0].text == "extern" ? std::optional("") : std::nullopt;

  std::string scope;
  size_t depth = 0;  // In an attribute's parentheses.
  for (++token; token != statement.end(); ++token) {
    depth += static_cast<size_t>(token->text == "(");
    if (depth == 0 && !is_one_of(token->text, {"inline", "__attribute__"})) scope += token->text;
    depth -= static_cast<size_t>(token->text == ")");
  }
  return scope + "::";
}

}  // namespace

std::vector<VariableDeclaration> variable_declarations(std::string_view preprocessed,
                                                       const std::function<bool(std::string_view)>& is_toolkits) {
  const std::vector<Token> tokens = tokens_of(preprocessed, is_toolkits);
  std::vector<VariableDeclaration> declarations;
  std::vector<std::optional<std::string>> scopes{""};  // With the names of those around them.

  for (size_t start = 0, end = 0; end < tokens.size(); ++end) {
    const std::string_view last = tokens[end].text;
    if (!is_one_of(last, {";", "{", "}"})) continue;
    const std::span<const Token> statement = std::span(tokens).subspan(start, end - start);
    start = end + 1;

    const std::optional<std::string> scope = scopes.back();
    if (auto found = scope && last != "}" ? read_declaration(statement, last == ";") : std::nullopt) {
      found->offset = static_cast<size_t>(statement[0].text.data() - preprocessed.data());
      found->name.insert(0, *scope);
      declarations.push_back(std::move(*found));
    }

    if (last == "}" && scopes.size() > 1) scopes.pop_back();
    if (last != "{") continue;
    const std::optional<std::string> inner = scope ? opened_scope(statement) : std::nullopt;
    scopes.push_back(inner ? std::optional(*scope + *inner) : std::nullopt);
  }
  return declarations;
}

std::optional<std::string> redefined_variable(const std::vector<VariableDeclaration>& declarations) {
  std::map<std::string_view, bool> was_extern;
  for (const VariableDeclaration& declaration : declarations) {
    const bool first_was_extern = was_extern.emplace(declaration.name, declaration.is_extern).first->second;
    if (first_was_extern && !declaration.is_extern) return declaration.name;
  }
  return std::nullopt;
}

}  // namespace autordc
