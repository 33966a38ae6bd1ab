#include "autordc/ptx/fingerprints.hpp"

#include "autordc/binary/symbol_names.hpp"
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
        text += fmt::format("#{}", local_names.try_emplace(token, local_names.size()).first->second);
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
  return is_private_data ? fmt::format("{}{}", symbol.bytes, symbol.body) : std::string(symbol.name);
}

bool is_private_function(const Symbol& symbol) {
  return symbol.linkage == Linkage::Private && symbol.kind == Kind::Function;
}

// A variable that the source has named is each file's own, whatever it starts with.
std::string without_private_function_name(const Symbol& symbol) {
  if (is_private_function(symbol)) return "private";
  return is_private_name(symbol.name) ? std::string(symbol.name) : contents_or_name(symbol);
}

// Each call counts, by the place of its callee in the order in which they are found.
std::string digest_with_callees(const std::vector<Symbol>& symbols, const Strings& own_digests, uint32_t start) {
  Hasher digest;
  std::vector<uint32_t> reached{start};
  std::unordered_map<uint32_t, size_t> places;
  for (size_t next = 0; next < reached.size(); ++next) {
    const Symbol& symbol = symbols[reached[next]];
    digest.add(own_digests[reached[next]]);

    for (const uint32_t other : symbol.uses()) {
      if (!is_private_function(symbols[other])) continue;
      const auto [place, is_new] = places.try_emplace(other, reached.size());
      if (is_new) reached.push_back(other);
      digest.add(std::to_string(place->second));
    }
  }
  return digest.digest();
}

}  // namespace

std::map<std::string, std::string> fingerprints_with_callees(std::string_view text) {
  const std::vector<Symbol> symbols = parse(text);
  const Strings own_digests = fingerprints(symbols, without_private_function_name);

  std::map<std::string, std::string> digests;
  for (uint32_t index = 0; index < symbols.size(); ++index) {
    const Symbol& symbol = symbols[index];
    const bool is_named_by_number = symbol.linkage == Linkage::Private && !is_private_name(symbol.name);
    if (symbol.linkage != Linkage::Extern && !is_named_by_number)
      digests[std::string(symbol.name)] = digest_with_callees(symbols, own_digests, index);
  }
  return digests;
}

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
