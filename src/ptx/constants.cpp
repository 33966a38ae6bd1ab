#include "autordc/ptx/constants.hpp"

#include <set>

#include "autordc/support/edits.hpp"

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
void add_offset(std::span<const std::string_view> from_name, const Address& address, Edits& edits) {
  const auto close = std::ranges::find(from_name, "]");
  const bool has_index = close != from_name.end() && from_name[1] == "[";
  const std::string offset = fmt::format("+{}", address.offset);
  if (!has_index) return edits.insert_after(from_name[0], offset);
  if (address.element_bytes == 1) return edits.insert_before(*close, offset);

  edits.insert_after(from_name[1], "(");
  edits.insert_before(*close, fmt::format(")*{}{}", address.element_bytes, offset));
}

// Replaces each constant's name with its address.
std::string with_addresses(std::string_view body, std::string_view bank, const Addresses& addresses) {
  const std::vector<Statement> statements = split_body(body);
  const auto locals = local_declarations(statements);

  Edits edits(body);
  for (const Statement& statement : statements) {
    for (std::span rest(statement.tokens); !rest.empty(); rest = rest.subspan(1)) {
      const Address* address = find_in(addresses, rest[0]);
      if (address == nullptr || locals.contains(rest[0].data())) continue;
      edits.replace(rest[0], bank);
      add_offset(rest, *address, edits);
    }
  }
  return edits.result();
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
