#include "autordc/codegen/ptx/constants.hpp"

#include <set>

#include "autordc/codegen/ptx/body.hpp"

namespace autordc::ptx {
namespace {

// Replaces each constant's name with its address. Inline PTX may declare a register with the name of a constant, which
// then means the register until its block ends, so such a name is set aside for that long.
std::string with_addresses(std::string_view body, const Renames& addresses) {
  std::string changed;
  Renames visible = addresses;
  std::vector<std::pair<size_t, Renames::node_type>> hidden;  // Each with the depth of its block.
  for (const Statement& statement : split_body(body)) {
    const bool declares = statement.tokens[0].starts_with('.') || statement.form == Statement::Form::Label;
    for (const std::string_view token : statement.tokens) {
      const auto name = declares ? visible.find(token) : visible.end();
      if (name != visible.end()) hidden.emplace_back(statement.depth, visible.extract(name));
    }
    changed.append(with_names(statement.text, visible)).append("\n");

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
  Renames addresses;
  for (const BankPlace& place : places) addresses[place.name] = cat(first.name_in_bank, '+', place.offset);

  std::erase_if(program.definitions, [&first](const Definition& definition) {
    return definition.kind == Kind::Constant && definition.name != first.name;
  });
  for (Definition& definition : program.definitions) {
    const auto is_constant = [&addresses](const std::string& name) { return addresses.contains(name); };
    if (definition.is_code() && std::ranges::any_of(definition.mentions, is_constant))
      definition.body = with_addresses(definition.body, addresses);
    if (definition.kind != Kind::Constant) continue;
    definition.make_extern();
    definition.signature = with_names(definition.signature, {{first.name, first.name_in_bank}});
  }
}

}  // namespace autordc::ptx
