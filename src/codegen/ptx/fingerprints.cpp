#include "autordc/codegen/ptx/fingerprints.hpp"

#include <unordered_map>

#include "autordc/binary/ptx.hpp"
#include "autordc/binary/ptx_lexer.hpp"
#include "autordc/support/hash.hpp"

namespace autordc::ptx {
namespace {

using SymbolsByName = std::unordered_map<std::string_view, const Symbol*>;

// Labels, parameters and other local names are numbered in the order in which they appear.
std::string fingerprint(const Symbol& symbol, const SymbolsByName& symbols, const Meaning& meaning) {
  std::string text(symbol.directives);
  std::unordered_map<std::string_view, size_t> local_names;

  for (const std::string_view part : {symbol.signature, symbol.body}) {
    for (Lexer lexer(part); !lexer.at_end();) {
      const std::string_view token = lexer.next();
      const auto named = symbols.find(token);
      if (token == ".loc") {
        lexer.skip_line();
        continue;
      }

      text += ' ';
      if (!is_name(token) || lexer.is_at_keyword()) {
        text += token;
      } else if (named == symbols.end()) {
        text += cat('#', local_names.try_emplace(token, local_names.size()).first->second);
      } else {
        text += meaning(*named->second);
      }
    }
  }
  return digest_of(text);
}

SymbolsByName by_name(const std::vector<Symbol>& symbols) {
  SymbolsByName found;
  for (const Symbol& symbol : symbols) found[symbol.name] = &symbol;
  return found;
}

// Private data stands for itself by its size and contents, since its name, such as $str1, depends on what else the file
// has.
std::string contents_or_name(const Symbol& symbol) {
  const bool is_private_data = symbol.linkage == Linkage::Private && symbol.prototype.empty();
  return is_private_data ? cat(symbol.bytes, symbol.body) : std::string(symbol.name);
}

}  // namespace

Strings fingerprints(const std::vector<Symbol>& symbols, const Meaning& meaning) {
  const SymbolsByName named = by_name(symbols);
  Strings digests;
  for (const Symbol& symbol : symbols) digests.push_back(fingerprint(symbol, named, meaning));
  return digests;
}

std::map<std::string, std::string> fingerprints(std::string_view text) {
  const std::vector<Symbol> symbols = parse(text);
  const SymbolsByName named = by_name(symbols);

  std::map<std::string, std::string> digests;
  for (const Symbol& symbol : symbols) {
    if (symbol.linkage == Linkage::Weak || symbol.linkage == Linkage::Visible)
      digests[std::string(symbol.name)] = fingerprint(symbol, named, contents_or_name);
  }
  return digests;
}

}  // namespace autordc::ptx
