#include "autordc/ptx/parameters.hpp"

#include <set>
#include <span>

#include "autordc/ptx/body.hpp"
#include "autordc/ptx/lexer.hpp"

namespace autordc::ptx {
namespace {

std::vector<std::string_view> parameters_of(const Definition& kernel) {
  std::vector<std::string_view> names;
  for (Lexer lexer(kernel.signature); !lexer.at_end();) {
    const std::string_view token = lexer.next();
    if (is_name(token) && token != kernel.name) names.push_back(token);
  }
  return names;
}

// Follows each parameter's name through all instructions but those that use it up, and looks for a store.
bool leaks_offset(const Definition& kernel) {
  std::multimap<std::string_view, std::string_view> flows;  // From an operand to a result.
  std::set<std::string_view> stored;
  for (const Statement& statement : split_body(kernel.body)) {
    const std::span<const std::string_view> tokens = std::span(statement.tokens).subspan(statement.keyword_at());
    if (tokens.size() < 4) continue;
    if (tokens[0].starts_with("st.")) stored.insert(tokens.begin() + 1, tokens.end());
    if (!tokens[1].starts_with('%') || starts_with_any(tokens[0], {"ld.", "cvta.param", "setp."})) continue;
    for (const std::string_view operand : tokens.subspan(3)) flows.emplace(operand, tokens[1]);
  }

  std::set<std::string_view> offsets;
  std::vector<std::string_view> pending = parameters_of(kernel);
  while (!pending.empty()) {
    const auto [first, end] = flows.equal_range(pending.back());
    pending.pop_back();
    for (auto flow = first; flow != end; ++flow) {
      if (stored.contains(flow->second)) return true;
      if (offsets.insert(flow->second).second) pending.push_back(flow->second);
    }
  }
  return false;
}

}  // namespace

Strings kernels_that_leak_offsets(const Program& program) {
  Strings kernels;
  for (const Definition& definition : program.definitions) {
    const bool makes_calls = !definition.callees.empty() || definition.calls_through_pointers;
    if (definition.kind == Kind::Kernel && makes_calls && leaks_offset(definition)) kernels.push_back(definition.name);
  }
  return kernels;
}

}  // namespace autordc::ptx
