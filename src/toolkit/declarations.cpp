#include "autordc/toolkit/declarations.hpp"

namespace autordc {
namespace {

// What stands before a semicolon or an opening brace. It goes on after the braces of a type or an initialiser.
struct CodeStatement {
  std::vector<Token> tokens{};            // Without what is in those braces.
  size_t after_braces = 0;                // Where the part after the last of them starts.
  std::set<std::string_view> keywords{};  // Those among the tokens that opens_body() asks for.
  std::optional<std::string> scope;       // Such as "a::b::". Nothing unless only namespaces are around it.
};

// The preprocessor has made __attribute__((device)) of __device__.
bool has_attribute(Tokens tokens, std::initializer_list<std::string_view> names) {
  for (size_t at = 3; at < tokens.size(); ++at) {
    if (tokens[at - 3] == "__attribute__" && is_one_of(tokens[at], names)) return true;
  }
  return false;
}

// Without attributes and array bounds.
std::vector<std::string_view> plain_words(Tokens tokens) {
  std::vector<std::string_view> words;
  while (!tokens.empty()) {
    size_t length = 1;
    if (tokens[0] == "__attribute__") {
      length += length_of_group(tokens.subspan(1));
    } else if (tokens[0] == "[") {
      length = std::max(length, length_of_group(tokens));
    } else {
      words.push_back(tokens[0]);
    }
    tokens = tokens.subspan(length);
  }
  return words;
}

// Whether the braces that follow end its statement, as a function's or a namespace's do and a type's do not.
bool opens_body(const CodeStatement& head) {
  if (head.keywords.contains("=") && !head.keywords.contains("operator")) return false;
  const auto is_type = [](std::string_view word) { return word != "=" && word != "operator"; };
  return std::ranges::none_of(head.keywords, is_type) || head.tokens.back() == ")";
}

std::optional<std::string> scope_in_braces(const CodeStatement& head) {
  const std::vector<std::string_view> words = plain_words(Tokens(head.tokens).subspan(head.after_braces));
  if (words.size() == 1 && words[0] == "extern") return head.scope;

  const auto keyword = std::ranges::find(words, "namespace");
  if (!head.scope || keyword == words.end()) return std::nullopt;

  std::string scope = *head.scope;
  for (const std::string_view word : std::span(keyword + 1, words.end())) {
    if (word != "inline") scope += word;
  }
  return scope + "::";
}

// A variable's braces may follow its name directly, so what stands before a brace is visited too, as not whole.
void for_each_code_statement(Tokens tokens, const std::function<void(const CodeStatement&, bool is_whole)>& visit) {
  std::vector<CodeStatement> open{{.scope = ""}};
  for (const Token& token : tokens) {
    CodeStatement& statement = open.back();
    if (token == "}") {
      if (open.size() > 1) open.pop_back();
      open.back().after_braces = open.back().tokens.size();
      continue;
    }
    if (token != ";" && token != "{") {
      statement.tokens.push_back(token);
      if (is_one_of(token, {"=", "operator", "struct", "class", "union", "enum"})) statement.keywords.insert(token);
      continue;
    }

    visit(statement, token == ";");
    const std::optional<std::string> inner_scope = token == "{" ? scope_in_braces(statement) : std::nullopt;
    if (token == ";" || opens_body(statement)) statement = {.scope = statement.scope};
    if (token == "{") open.push_back({.scope = inner_scope});
  }
}

std::optional<VariableDeclaration> read_declaration(Tokens tokens, bool is_whole) {
  if (!has_attribute(tokens, {"device", "constant"}) || has_attribute(tokens, {"shared"})) return std::nullopt;

  std::vector<std::string_view> words = plain_words(tokens);
  const bool has_initialiser = has(words, "=");
  words.erase(std::ranges::find(words, "="), words.end());
  if (!is_whole && !has_initialiser) return std::nullopt;

  const auto is_not_plain = [](std::string_view word) {
    return is_one_of(word, {"(", ")", ",", "static", "inline", "constexpr", "template", "typedef", "operator"});
  };
  const bool is_unqualified = words.size() >= 2 && words[words.size() - 2] != ":";
  if (!is_unqualified || std::ranges::any_of(words, is_not_plain)) return std::nullopt;

  return VariableDeclaration{.name = std::string(words.back()),
                             .is_extern = has(words, "extern") && !has_initialiser,
                             .has_initialiser = has_initialiser,
                             .is_in_source = tokens.back().is_in_source};
}

// Those outside initialisers, bounds, attributes and parameters. The name in "(*name)" counts.
void add_declaring_words(Tokens tokens, std::set<std::string>& names) {
  bool is_initialiser = false;
  while (!tokens.empty()) {
    const Token& token = tokens[0];
    if (token == "=" || token == ",") is_initialiser = token == "=";
    if (token.is_word() && !is_initialiser) names.emplace(token);

    const bool is_declarator = !is_initialiser && token == "(" && tokens.size() > 1 && tokens[1] == "*";
    tokens = tokens.subspan(is_declarator ? 1 : std::max<size_t>(length_of_group(tokens), 1));
  }
}

}  // namespace

std::vector<VariableDeclaration> variable_declarations(std::string_view preprocessed, const FileTest& is_skipped) {
  std::vector<VariableDeclaration> declarations;
  for_each_code_statement(source_tokens(preprocessed, is_skipped), [&](const CodeStatement& statement, bool is_whole) {
    if (!statement.scope) return;
    const Tokens tokens = Tokens(statement.tokens).subspan(statement.after_braces);
    std::optional<VariableDeclaration> declaration = read_declaration(tokens, is_whole);
    if (!declaration) return;

    declaration->start = tokens[0];
    declaration->name.insert(0, *statement.scope);
    declarations.push_back(std::move(*declaration));
  });
  return declarations;
}

std::set<std::string> static_device_names(std::string_view text, const std::set<std::string_view>& files) {
  const auto is_skipped = [&files](std::string_view file) { return !files.contains(file); };
  std::set<std::string> names;
  for_each_code_statement(source_tokens(text, is_skipped), [&names](const CodeStatement& statement, bool) {
    if (has(statement.tokens, "static") && has_attribute(statement.tokens, {"device", "constant", "managed"}))
      add_declaring_words(statement.tokens, names);
  });
  return names;
}

// In any other use, the keyword is followed by parameters, or does not start a declaration.
bool instantiates_explicitly(std::string_view preprocessed) {
  const std::string source = source_of(preprocessed);
  const std::vector<Token> tokens = source_tokens(preprocessed, [&](std::string_view file) { return file != source; });
  for (size_t at = 0; at + 1 < tokens.size(); ++at) {
    const bool starts_declaration = at == 0 || is_one_of(tokens[at - 1], {";", "{", "}"});
    if (starts_declaration && tokens[at] == "template" && tokens[at + 1] != "<") return true;
  }
  return false;
}

HeadersByWord words_in_headers(std::string_view preprocessed, ToolkitHeaders& headers) {
  std::set<std::string, std::less<>> own_headers;
  for (IncludedFile& file : included_files(preprocessed)) {
    if (!file.is_system_header && !headers.is_in_toolkit_folder(file.name)) own_headers.insert(std::move(file.name));
  }
  own_headers.erase(source_of(preprocessed));

  HeadersByWord words;
  for_each_source_line(preprocessed, [&](std::string_view file, std::string_view line) {
    if (!own_headers.contains(file)) return;
    while (const std::optional<std::string_view> word = take_word(line)) words[*word].insert(file);
  });
  return words;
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
