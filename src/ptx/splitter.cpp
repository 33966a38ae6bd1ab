#include "autordc/ptx/splitter.hpp"

#include <set>
#include <unordered_map>
#include <utility>

#include "autordc/binary/symbol_names.hpp"

namespace autordc::ptx {
namespace {

// For each file, the definitions that it names and does not have. A declaration belongs to no file.
std::map<size_t, std::set<size_t>> imports_by_file(const Program& program) {
  const std::vector<Definition>& definitions = program.definitions;
  std::unordered_map<std::string_view, size_t> indices;
  for (size_t index = 0; index < definitions.size(); ++index) indices[definitions[index].name] = index;

  std::map<size_t, std::set<size_t>> imports;
  for (const Definition& user : definitions) {
    for (const std::string& name : user.uses()) {
      const Definition& used = definitions[indices.at(name)];
      if (used.is_extern() || used.origin != user.origin) imports[user.origin].insert(indices.at(name));
    }
  }
  return imports;
}

void expose_across_files(Program& program, const std::optional<std::string>& scope) {
  Renames renames;
  for (const auto& [file, imports] : imports_by_file(program)) {
    for (const size_t index : imports) {
      Definition& definition = program.definitions[index];
      if (definition.linkage != Linkage::Private) continue;
      definition.linkage = Linkage::Visible;
      if (scope) renames[definition.name] = name_in_scope(*scope, definition.name);
    }
  }
  program.rename(renames);
}

}  // namespace

std::vector<Program> split_by_file(Program program, const std::optional<std::string>& scope) {
  expose_across_files(program, scope);
  const std::map<size_t, std::set<size_t>> imports = imports_by_file(program);
  std::vector<Definition> definitions = std::exchange(program.definitions, {});

  std::map<size_t, Program> by_file;
  for (const auto& [file, indices] : imports) {
    Program& own = by_file.try_emplace(file, program).first->second;
    for (const size_t index : indices) own.definitions.emplace_back(definitions[index]).make_extern();
  }
  for (Definition& definition : definitions) {
    if (definition.is_extern()) continue;
    by_file.try_emplace(definition.origin, program).first->second.definitions.push_back(std::move(definition));
  }

  std::vector<Program> programs;
  for (auto& [file, own] : by_file) programs.push_back(std::move(own));
  if (programs.empty()) programs.push_back(std::move(program));
  return programs;
}

}  // namespace autordc::ptx
