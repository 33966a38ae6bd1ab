#include "autordc/ptx/constants.hpp"

#include <set>

#include "autordc/ptx/body.hpp"
#include "autordc/ptx/lexer.hpp"

namespace autordc::ptx {
namespace {

// Where a constant lies in the bank, which is an array of bytes.
struct Address {
  uint64_t offset;
  uint64_t element_bytes;
};

using Addresses = std::map<std::string, Address, std::less<>>;

// Inline PTX can index an array, as in table[12]. ptxas refuses to multiply an index that is a register, which matters
// only for an array that inline PTX has declared too: the compiler's are all of bytes.
std::string with_addresses_in(std::string_view statement, std::string_view bank, const Addresses& addresses) {
  std::string changed;
  size_t copied = 0;
  for (Lexer lexer(statement); !lexer.at_end();) {
    const std::string_view token = lexer.next();
    const auto found = lexer.is_at_keyword() ? addresses.end() : addresses.find(token);
    if (found == addresses.end()) continue;

    const auto& [offset, element_bytes] = found->second;
    changed.append(statement.substr(copied, lexer.offset_of(token) - copied)).append(bank);
    copied = lexer.offset();
    if (!lexer.accept('[')) {
      changed += fmt::format("+{}", offset);
      continue;
    }

    const size_t start = lexer.offset();
    lexer.skip_to("]");
    copied = lexer.offset();
    const std::string_view index = statement.substr(start, copied - 1 - start);
    changed += element_bytes == 1 ? fmt::format("[{}", index) : fmt::format("[({})*{}", index, element_bytes);
    changed += fmt::format("+{}]", offset);
  }
  return changed.append(statement.substr(copied));
}

// Replaces each constant's name with its address. Inline PTX may declare a register with the name of a constant, which
// then means the register until its block ends, so such a name is set aside for that long.
std::string with_addresses(std::string_view body, std::string_view bank, const Addresses& addresses) {
  std::string changed;
  Addresses visible = addresses;
  std::vector<std::pair<size_t, Addresses::node_type>> hidden;  // Each with the depth of its block.
  for (const Statement& statement : split_body(body)) {
    const bool declares = statement.tokens[0].starts_with('.') || statement.form == Statement::Form::Label;
    for (const std::string_view token : statement.tokens) {
      const auto name = declares ? visible.find(token) : visible.end();
      if (name != visible.end()) hidden.emplace_back(statement.depth, visible.extract(name));
    }
    changed.append(with_addresses_in(statement.text, bank, visible)).append("\n");

    if (statement.form != Statement::Form::Close) continue;
    while (!hidden.empty() && hidden.back().first == statement.depth) {
      visible.insert(std::move(hidden.back().second));
      hidden.pop_back();
    }
  }
  return changed;
}

}  // namespace

Constants constants_of(const Program& program) {
  std::set<std::string_view> in_initialisers;
  for (const Definition& definition : program.definitions) {
    if (!definition.is_code()) in_initialisers.insert(definition.mentions.begin(), definition.mentions.end());
  }

  Constants constants;
  Program movable{program.version, program.target, {}, {}, {}, {}};
  for (const Definition& definition : program.definitions) {
    if (definition.kind != Kind::Constant) continue;
    const bool is_tied = !definition.mentions.empty() || in_initialisers.contains(definition.name);
    constants.names.push_back(definition.name);
    constants.has_extern |= definition.is_extern();
    constants.is_tied |= is_tied;
    if (!is_tied && !definition.is_extern()) movable.definitions.push_back(definition);
  }

  if (!movable.definitions.empty()) constants.movable = write(movable);
  return constants;
}

void declare_constants(Program& program, const std::vector<BankPlace>& places) {
  Renames names;
  for (const BankPlace& place : places) names[place.name] = place.name_in_bank;
  for (Definition& definition : program.definitions) {
    if (names.contains(definition.name)) definition.make_extern();
  }
  program.rename(names);
}

void address_constants(Program& program, const std::vector<BankPlace>& places) {
  if (places.empty()) return;

  const BankPlace& first = places[0];
  Addresses addresses;
  for (const BankPlace& place : places) addresses[place.name].offset = place.offset;
  for (const Definition& definition : program.definitions) {
    if (definition.kind == Kind::Constant) addresses[definition.name].element_bytes = definition.element_bytes();
  }

  std::erase_if(program.definitions, [&first](const Definition& definition) {
    return definition.kind == Kind::Constant && definition.name != first.name;
  });
  for (Definition& definition : program.definitions) {
    const auto is_constant = [&addresses](const std::string& name) { return addresses.contains(name); };
    if (definition.is_code() && std::ranges::any_of(definition.mentions, is_constant))
      definition.body = with_addresses(definition.body, first.name_in_bank, addresses);
    if (definition.kind != Kind::Constant) continue;
    definition.make_extern();
    definition.signature = fmt::format(".const .align 16 .b8 {}[{}]", first.name_in_bank, definition.bytes);
  }
}

}  // namespace autordc::ptx
