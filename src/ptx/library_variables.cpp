#include "autordc/ptx/library_variables.hpp"

#include <unordered_set>
#include <utility>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/ptx/body.hpp"
#include "autordc/ptx/instructions.hpp"
#include "autordc/ptx/lexer.hpp"
#include "autordc/ptx/parser.hpp"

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

// A function's statements, and what each name in them means. Inline PTX may declare a constant, or a register with the
// name of a variable, and the name then means that until its block ends.
class ScopedBody {
 public:
  ScopedBody(std::string_view body, const Meanings& variables) : statements_(split_body(body)) {
    std::unordered_map<std::string_view, std::vector<Meaning>> locals;
    std::vector<std::vector<std::string_view>> blocks;  // The names that each open one declares.
    for (const Statement& statement : statements_) {
      if (statement.form == Statement::Form::Open) blocks.emplace_back();
      const bool declares = statement.tokens[0].starts_with('.');
      const bool names_label = statement.form == Statement::Form::Label || statement.is("bra");
      for (const std::string_view token : std::span(statement.tokens).subspan(statement.keyword_at() + 1)) {
        const bool is_qualifier = *(token.data() - 1) == ':';  // As in shared::cta.
        if (!is_name(token) || names_label || is_qualifier) continue;
        if (declares) {
          locals[blocks.back().emplace_back(token)].push_back({statement.tokens[0] == ".const"});
        } else if (!locals[token].empty()) {
          meanings_[token.data()] = locals[token].back();
        } else if (variables.contains(token)) {
          meanings_[token.data()] = variables.at(token);
        }
      }

      if (statement.form != Statement::Form::Close) continue;
      for (const std::string_view name : blocks.back()) locals[name].pop_back();
      blocks.pop_back();
    }
  }

  [[nodiscard]] const std::vector<Statement>& statements() const { return statements_; }

  // `token` must be a view of the body, as its place decides.
  [[nodiscard]] Meaning meaning_of(std::string_view token) const {
    const auto found = meanings_.find(token.data());
    return found == meanings_.end() ? Meaning{} : found->second;
  }

 private:
  std::vector<Statement> statements_;
  std::unordered_map<const char*, Meaning> meanings_;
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
      : text_(text), parsed_(parse_statements(text)) {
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
    insert(head.substr(head.size()),
           fmt::format("\n.weak .const .align 8 .u64 {}[{}];\n", kAddressTable, std::max<uint64_t>(table_size, 1)));
    return edited_text();
  }

 private:
  struct Edit {
    size_t offset;
    size_t length;
    std::string text;
  };

  static bool is_function(const Symbol& symbol) {
    return (symbol.kind == Kind::Function || symbol.kind == Kind::Kernel) && !symbol.body.empty();
  }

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
  void replace(std::string_view part, std::string text) {
    edits_.push_back({offset_of(part), part.size(), std::move(text)});
  }
  void insert(std::string_view before, std::string text) { replace(before.substr(0, 0), std::move(text)); }

  std::string edited_text() {
    std::ranges::sort(edits_, {}, [](const Edit& edit) { return std::pair(edit.offset, edit.length); });
    std::string edited;
    size_t copied = 0;
    for (const Edit& edit : edits_) {
      edited.append(text_.substr(copied, edit.offset - copied)).append(edit.text);
      copied = edit.offset + edit.length;
    }
    return edited.append(text_.substr(copied));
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
    for (const Statement& statement : body.statements()) {
      if (statement.form == Statement::Form::Other && !statement.tokens[0].starts_with('.'))
        edit_instruction(statement, body, library_registers_[text.data()], slots);
    }
    if (slots.empty()) return;

    // A debugger wants the loads after the function's first line and label. The closing brace ends the search.
    const auto start = std::find_if(body.statements().begin() + 1, body.statements().end(), [](const Statement& next) {
      return !starts_with_any(next.tokens[0], {".", "$L__func_begin"});
    });
    sort_unique(slots);
    insert(start->text, address_loads(slots));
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
    const std::string_view opcode = statement.tokens[statement.keyword_at()];
    const bool is_conversion = starts_with_any(opcode, {"cvta.const.", "cvta.to.const."});
    bool is_in_library = false;
    bool names_own_constant = false;
    for (size_t at = statement.keyword_at() + 1; at + 1 < statement.tokens.size(); ++at) {
      const std::string_view token = statement.tokens[at];
      const Meaning meaning = body.meaning_of(token);
      is_in_library |= meaning.slot || (!all_generic_ && library_registers.contains(token));
      names_own_constant |= meaning.is_constant && !meaning.slot;

      const bool is_value = statement.tokens[at - 1] != "[" && !opcode.starts_with("ld");
      if (!meaning.slot && !(all_generic_ && meaning.is_constant && is_value && !is_conversion)) continue;
      if (is_value && !opcode.ends_with("64"))
        throw Error("the address of {} is taken in 32 bits, but a shared library's variables need 64", demangle(token));
      if (meaning.slot ? statement.tokens[at + 1] == "[" : !opcode.starts_with("mov."))
        throw Error("inline PTX names {} in a way that does not work with a shared library's variables",
                    demangle(token));

      // ptxas takes an offset after a register wherever it takes one after a name, in mov and cvta too.
      if (meaning.slot) {
        replace(token, address_register(slots.emplace_back(*meaning.slot)));
      } else {
        replace(opcode, "cvta.const.u64");
      }
    }

    const bool changes_space = is_in_library || (all_generic_ && !names_own_constant);
    if (!changes_space || !has_const_qualifier(opcode) || opcode.starts_with("isspacep")) return;
    if (is_conversion) {
      replace(opcode, all_generic_ ? "mov.u64" : "cvta.global.u64");
    } else {
      replace(opcode, replace_all(opcode, ".const.", is_in_library && opcode.starts_with("ld.") ? ".global.nc." : "."));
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
    if (meaning_of(*name).slot) return replace(lexer.since(start), "");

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
        replace(*token, fmt::format("generic({})", *token));
    }
  }

  // Debug information gives each variable's address.
  void edit_section(std::string_view section) {
    for (Lexer lexer(section); !lexer.at_end();) {
      if (const std::string_view token = lexer.next(); is_name(token) && meaning_of(token).slot) replace(token, "0");
    }
  }

  std::string_view text_;
  Statements parsed_;
  Meanings variables_;
  std::unordered_map<const char*, std::unordered_set<std::string_view>> library_registers_;  // By function's body.
  bool makes_generic_address_ = false;                                                       // Of a library's constant.
  bool all_generic_ = false;
  std::vector<Edit> edits_;
};

}  // namespace

std::string with_addresses_from_table(std::string_view text, const std::map<std::string, uint64_t>& slots,
                                      uint64_t table_size) {
  return TableRewriter(text, slots).run(table_size);
}

}  // namespace autordc::ptx
