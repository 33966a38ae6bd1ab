#include "autordc/ptx/library_variables.hpp"

#include <unordered_set>
#include <utility>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/ptx/parser.hpp"
#include "autordc/support/edits.hpp"

namespace autordc::ptx {
namespace {

// What a name stands for, as far as it matters here.
struct Meaning {
  bool is_constant = false;
  std::optional<uint64_t> slot{};  // Of a library's variable.
};

using Meanings = std::unordered_map<std::string_view, Meaning>;

bool has_const_qualifier(std::string_view opcode) { return contains(opcode, ".const."); }

std::string address_register(uint64_t slot) { return fmt::format("%autordc_variable_{}", slot); }

// A function's statements, and what each name in them means.
struct ScopedBody {
  ScopedBody(std::string_view body, const Meanings& all_variables)
      : statements(split_body(body)), locals(local_declarations(statements)), variables(all_variables) {}

  // `token` must be a view of the body, as its place decides.
  [[nodiscard]] Meaning meaning_of(std::string_view token) const {
    if (const auto* declaration = find_in(locals, token.data())) return {(*declaration)->keyword == ".const"};
    return variables.contains(token) ? variables.at(token) : Meaning{};
  }

  std::vector<Statement> statements;
  std::unordered_map<const char*, const Statement*> locals;
  const Meanings& variables;
};

// Follows the addresses of the library's constants through the registers of one function.
class ConstantFlow {
 public:
  ConstantFlow(std::string_view text, const ScopedBody& body) : body_(body), instructions_(text) {
    // The distance between two addresses is none itself. Only a first pass can tell which subtractions those are.
    follow({});
    follow(std::exchange(registers_, {}));
  }

  [[nodiscard]] const std::unordered_set<std::string_view>& registers() const { return registers_; }

  // Whether those registers hold nothing else, and the addresses go nowhere else.
  [[nodiscard]] bool is_closed() const {
    return std::ranges::all_of(instructions_.all(), [this](const Instruction& step) { return keeps_apart(step); });
  }

  [[nodiscard]] bool makes_generic_address() const {
    return std::ranges::any_of(instructions_.all(), [this](const Instruction& step) {
      return step.kind() == "cvta" && holds_address(step, 1);
    });
  }

 private:
  [[nodiscard]] bool holds_address(const Instruction& step, size_t operand) const {
    return operand < step.operands.size() && std::ranges::any_of(step.operands[operand], [this](std::string_view name) {
             const Meaning meaning = body_.meaning_of(name);
             return meaning.slot ? meaning.is_constant : registers_.contains(name);
           });
  }

  // The compiler adds with `or` where it knows the alignment.
  static bool is_arithmetic(const Instruction& step) {
    return is_one_of(step.kind(), {"mov", "selp", "add", "or", "sub", "mad"}) && step.operands.size() > 1 &&
           std::ranges::all_of(step.operands, [](const Operand& operand) { return operand.size() <= 1; }) &&
           !step.operands[0].empty();
  }

  void follow(const std::unordered_set<std::string_view>& subtracted_addresses) {
    std::vector<const Instruction*> pending;
    for (const Instruction& step : instructions_.all()) pending.push_back(&step);
    while (!pending.empty()) {
      const Instruction& step = *pending.back();
      pending.pop_back();
      if (!is_arithmetic(step) || !(holds_address(step, 1) || holds_address(step, 2) || holds_address(step, 3)))
        continue;

      const Operand& last = step.operands.back();
      if (step.kind() == "sub" && !last.empty() && subtracted_addresses.contains(last[0])) continue;
      if (!registers_.insert(step.operands[0][0]).second) continue;
      for (const Occurrence& use : instructions_.occurrences(step.operands[0][0]))
        pending.push_back(&instructions_.all()[use.instruction]);
    }
  }

  [[nodiscard]] bool keeps_apart(const Instruction& step) const {
    const auto count = [&](size_t operand) { return static_cast<int>(holds_address(step, operand)); };
    int total = 0;
    for (size_t operand = 0; operand < step.operands.size(); ++operand) total += count(operand);
    if (total == 0 || step.kind() == "setp") return true;

    const bool reads_constant = step.kind() == "ld" || step.opcode.starts_with("cvta.const");
    if (reads_constant) return has_const_qualifier(step.opcode) && count(0) == 0;
    if (!is_arithmetic(step)) return false;
    if (step.kind() == "sub") return count(0) == count(1) - count(2);
    if (step.kind() == "mad") return count(3) == 1 && total == 2;
    if (step.kind() == "add" || step.kind() == "or") return total == 2 && count(0) == 1;

    const auto is_address_or_number = [&](size_t operand) {
      return operand >= step.operands.size() || step.operands[operand].empty() || holds_address(step, operand);
    };
    return is_address_or_number(1) && is_address_or_number(2);
  }

  const ScopedBody& body_;
  Instructions instructions_;
  std::unordered_set<std::string_view> registers_;
};

class TableRewriter {
 public:
  TableRewriter(std::string_view text, const std::map<std::string, uint64_t>& slots)
      : text_(text), parsed_(parse_statements(text)), edits_(text) {
    for (const Symbol& symbol : parsed_.symbols) {
      if (symbol.kind != Kind::Global && symbol.kind != Kind::Constant) continue;
      Meaning& meaning = variables_[symbol.name] = {symbol.kind == Kind::Constant};
      if (const auto slot = slots.find(std::string(symbol.name)); slot != slots.end()) meaning.slot = slot->second;
    }
  }

  std::string run(uint64_t table_size) {
    for (const Symbol& symbol : parsed_.symbols) {
      if (is_function(symbol) && names_library_variable(symbol)) follow_constants(symbol.body);
    }
    // The compiler may know that a function gets only constants, and turn its generic pointer back.
    all_generic_ |= makes_generic_address_ && contains(text_, "cvta.to.const");

    for (const Symbol& symbol : parsed_.symbols) {
      if (is_function(symbol) && (all_generic_ || names_library_variable(symbol))) edit_function(symbol.body);
    }
    edit_outside_functions();

    std::string_view head;
    for (const std::string_view other : parsed_.others) {
      if (starts_with_any(other, {".version", ".target", ".address_size"})) head = other;
    }
    edits_.insert_after(
        head, fmt::format("\n.weak .const .align 8 .u64 {}[{}];\n", kAddressTable, std::max<uint64_t>(table_size, 1)));
    return edits_.result();
  }

 private:
  static bool is_function(const Symbol& symbol) { return symbol.is_code() && !symbol.body.empty(); }

  [[nodiscard]] Meaning meaning_of(std::string_view name) const {
    const auto found = variables_.find(name);
    return found == variables_.end() ? Meaning{} : found->second;
  }

  [[nodiscard]] bool names_library_variable(const Symbol& user) const {
    return std::ranges::any_of(
        user.mentions, [this](uint32_t used) { return meaning_of(parsed_.symbols[used].name).slot.has_value(); });
  }

  [[nodiscard]] size_t offset_of(std::string_view part) const {
    return static_cast<size_t>(part.data() - text_.data());
  }
  void follow_constants(std::string_view text) {
    const ScopedBody body(text, variables_);
    const ConstantFlow flow(text, body);
    all_generic_ |= !flow.is_closed();
    makes_generic_address_ |= flow.makes_generic_address();
    library_registers_[text.data()] = flow.registers();
  }

  void edit_function(std::string_view text) {
    const ScopedBody body(text, variables_);
    std::vector<uint64_t> slots;
    for (const Statement& statement : body.statements) {
      if (statement.form == Statement::Form::Instruction)
        edit_instruction(statement, body, library_registers_[text.data()], slots);
    }
    if (slots.empty()) return;

    // A debugger wants the loads after the function's first line and label. The closing brace ends the search.
    const auto start = std::find_if(body.statements.begin() + 1, body.statements.end(), [](const Statement& next) {
      return !starts_with_any(next.keyword, {".", "$L__func_begin"});
    });
    sort_unique(slots);
    edits_.insert_before(start->text, address_loads(slots));
  }

  // The table is filled whole or not at all, so one test is enough.
  static std::string address_loads(const std::vector<uint64_t>& slots) {
    std::string text;
    for (const uint64_t slot : slots) {
      text += fmt::format(".reg .b64 {};\n\tld.const.u64 {}, [{}+{}];\n\t", address_register(slot),
                          address_register(slot), kAddressTable, slot * sizeof(uint64_t));
    }
    return fmt::format(
        "{}.reg .pred %autordc_unfilled;\n"
        "\tsetp.eq.u64 %autordc_unfilled, {}, 0;\n"
        "\t@%autordc_unfilled trap;\n"
        "\t",
        text, address_register(slots[0]));
  }

  void edit_instruction(const Statement& statement, const ScopedBody& body,
                        const std::unordered_set<std::string_view>& library_registers, std::vector<uint64_t>& slots) {
    const std::string_view opcode = statement.keyword;
    const bool is_conversion = starts_with_any(opcode, {"cvta.const.", "cvta.to.const."});
    bool is_in_library = false;
    bool names_own_constant = false;
    for (size_t at = 0; at < statement.tokens.size(); ++at) {
      const std::string_view token = statement.tokens[at];
      const Meaning meaning = body.meaning_of(token);
      is_in_library |= meaning.slot || (!all_generic_ && library_registers.contains(token));
      names_own_constant |= meaning.is_constant && !meaning.slot;

      const bool is_in_brackets = at > 0 && statement.tokens[at - 1] == "[";
      const bool has_index = at + 1 < statement.tokens.size() && statement.tokens[at + 1] == "[";
      const bool is_value = !is_in_brackets && !opcode.starts_with("ld");
      if (!meaning.slot && !(all_generic_ && meaning.is_constant && is_value && !is_conversion)) continue;
      if (is_value && !opcode.ends_with("64"))
        throw Error("the address of {} is taken in 32 bits, but a shared library's variables need 64", demangle(token));
      if (meaning.slot ? has_index : !opcode.starts_with("mov."))
        throw Error("inline PTX names {} in a way that does not work with a shared library's variables",
                    demangle(token));

      // ptxas takes an offset after a register wherever it takes one after a name, in mov and cvta too.
      if (meaning.slot) {
        edits_.replace(token, address_register(slots.emplace_back(*meaning.slot)));
      } else {
        edits_.replace(opcode, "cvta.const.u64");
      }
    }

    const bool changes_space = is_in_library || (all_generic_ && !names_own_constant);
    if (!changes_space || !has_const_qualifier(opcode) || opcode.starts_with("isspacep")) return;
    if (is_conversion) {
      edits_.replace(opcode, all_generic_ ? "mov.u64" : "cvta.global.u64");
    } else {
      edits_.replace(opcode,
                     replace_all(opcode, ".const.", is_in_library && opcode.starts_with("ld.") ? ".global.nc." : "."));
    }
  }

  // The parser keeps only one declaration of each name, so all that lies between its other findings is read again.
  void edit_outside_functions() {
    std::vector<std::string_view> parts = parsed_.others;
    for (const Symbol& symbol : parsed_.symbols) {
      if (is_function(symbol)) parts.push_back(symbol.body);
    }
    parts.push_back(text_.substr(text_.size()));
    std::ranges::sort(parts, {}, [this](std::string_view part) { return offset_of(part); });

    size_t start = 0;
    for (const std::string_view part : parts) {
      for (Lexer lexer(text_.substr(start, offset_of(part) - start)); !lexer.at_end();) edit_declaration(lexer);
      if (part.starts_with(".section")) edit_section(part);
      start = offset_of(part) + part.size();
    }
  }

  void edit_declaration(Lexer& lexer) {
    const size_t start = lexer.offset();
    std::vector<std::string_view> tokens{lexer.next()};
    while (tokens.back() != ";" && !lexer.at_end()) tokens.push_back(lexer.next());
    const auto name = std::ranges::find_if(tokens, is_name);
    if (name == tokens.end() || has(tokens, ".func") || has(tokens, ".entry")) return;
    if (meaning_of(*name).slot) return edits_.replace(lexer.since(start), "");

    for (auto token = name + 1; token + 1 < tokens.end(); ++token) {
      const Meaning meaning = token[1] == "(" ? Meaning{} : meaning_of(*token);
      if (meaning.slot) {
        throw Error(
            "the initialiser of {} holds the address of {}, which is in a shared library\n"
            "That address is known only at run time, so assign it in code.",
            demangle(*name), demangle(*token));
      }
      // From here an address gets into a register.
      if (all_generic_ && meaning.is_constant && !(token[-1] == "(" && token[-2] == "generic"))
        edits_.replace(*token, fmt::format("generic({})", *token));
    }
  }

  // Debug information gives each variable's address.
  void edit_section(std::string_view section) {
    for (Lexer lexer(section); !lexer.at_end();) {
      if (const std::string_view token = lexer.next(); is_name(token) && meaning_of(token).slot)
        edits_.replace(token, "0");
    }
  }

  std::string_view text_;
  Statements parsed_;
  Edits edits_;
  Meanings variables_;
  std::unordered_map<const char*, std::unordered_set<std::string_view>> library_registers_;  // By function's body.
  bool makes_generic_address_ = false;                                                       // Of a library's constant.
  bool all_generic_ = false;
};

}  // namespace

std::string with_addresses_from_table(std::string_view text, const std::map<std::string, uint64_t>& slots,
                                      uint64_t table_size) {
  return TableRewriter(text, slots).run(table_size);
}

}  // namespace autordc::ptx
