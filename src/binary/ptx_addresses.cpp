#include "autordc/binary/ptx_addresses.hpp"

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "autordc/binary/ptx_lexer.hpp"

namespace autordc::ptx {
namespace {

using Names = std::vector<std::string_view>;

// Which registers and variables each register is computed from, and which are handed to anything else.
struct Flow {
  std::unordered_map<std::string_view, Names> sources;
  Names exposed;

  void add(std::string_view instruction, const Names& results, const Names& operands) {
    const std::string_view kind = instruction.substr(0, instruction.find('.'));
    if (is_one_of(kind, {"mov", "cvta", "cvt", "add", "sub", "mad", "selp", "and", "or"})) {
      for (const std::string_view result : results) append(sources[result], operands);
    } else if (!is_one_of(kind, {"", "ld", "ldu", "prefetch"})) {
      append(exposed, results);
      append(exposed, operands);
    }
  }
};

// An instruction's first operand, which may be a vector in braces, is taken for its result.
Flow read_flow(std::string_view body) {
  Flow flow;
  std::string_view instruction;
  Names results;
  Names operands;
  bool in_vector = false;
  bool is_past_results = false;

  for (Lexer lexer(body); !lexer.at_end();) {
    const std::string_view token = lexer.next();
    if (token == ".loc") {
      lexer.skip_line();
    } else if (lexer.is_at_keyword()) {
      if (instruction.empty()) instruction = token;
    } else if (token == ";") {
      flow.add(std::exchange(instruction, {}), std::exchange(results, {}), std::exchange(operands, {}));
      is_past_results = in_vector = false;
    } else if (!instruction.empty()) {
      if (token == "{" || token == "}") in_vector = token == "{";
      is_past_results |= token == "," && !in_vector;
      if (is_name(token) || token[0] == '%') (is_past_results ? operands : results).push_back(token);
    }
  }
  return flow;
}

// If a register is exposed, so is everything that it is computed from.
std::unordered_set<std::string_view> exposed_names(Flow flow) {
  std::unordered_set<std::string_view> names;
  while (!flow.exposed.empty()) {
    const std::string_view name = flow.exposed.back();
    flow.exposed.pop_back();
    const auto sources = flow.sources.find(name);
    if (names.insert(name).second && sources != flow.sources.end()) append(flow.exposed, sources->second);
  }
  return names;
}

}  // namespace

std::vector<uint32_t> exposed_by(const Symbol& user, const std::vector<Symbol>& symbols) {
  const auto is_data = [](const Symbol& symbol) {
    return symbol.kind == Kind::Global || symbol.kind == Kind::Constant;
  };
  std::vector<uint32_t> variables = user.mentions;
  std::erase_if(variables, [&](uint32_t index) { return !is_data(symbols[index]); });
  if (variables.empty() || is_data(user)) return variables;

  const std::unordered_set<std::string_view> names = exposed_names(read_flow(user.body));
  std::erase_if(variables, [&](uint32_t index) { return !names.contains(symbols[index].name); });
  return variables;
}

}  // namespace autordc::ptx
