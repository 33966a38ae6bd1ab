#include "autordc/ptx/addresses.hpp"

#include <map>
#include <utility>

#include "autordc/support/graph.hpp"

namespace autordc::ptx {
namespace {

bool is_arithmetic(const Instruction& instruction) {
  return is_one_of(instruction.kind(), {"mov", "cvta", "cvt", "add", "sub", "mul", "mad", "fma", "min", "max", "selp",
                                        "and", "or", "xor", "shl", "shr"});
}

// A text's functions, which are read only when an address gets there.
class Code {
 public:
  Code(const std::vector<Symbol>& all_symbols, Callers outside_callers)
      : symbols(all_symbols), users(symbols.size()), callers(symbols.size()), outside_callers_(outside_callers) {
    for (const uint32_t user : live_symbols()) {
      indices_[symbols[user].name] = user;
      for (const uint32_t mentioned : symbols[user].mentions) users[mentioned].push_back(user);
      for (const Call& call : symbols[user].calls) {
        if (call.callee) callers[*call.callee].insert(user);
      }
    }
  }

  const Instructions& body(uint32_t function) {
    return bodies_.try_emplace(function, symbols[function].body).first->second;
  }

  bool has_live_function(bool (*is_wanted)(const Instructions&)) {
    return std::ranges::any_of(
        indices_, [&](const auto& live) { return symbols[live.second].is_code() && is_wanted(body(live.second)); });
  }

  // Nothing for a call through a pointer, or of another text's function.
  [[nodiscard]] std::optional<uint32_t> callee(const Instruction& call) const {
    const auto found = call.operands[1].empty() ? indices_.end() : indices_.find(call.operands[1][0]);
    if (found == indices_.end() || symbols[found->second].body.empty()) return std::nullopt;
    return found->second;
  }

  [[nodiscard]] bool has_unknown_callers(uint32_t function) const {
    const bool is_exported = outside_callers_ == Callers::AnyFile && symbols[function].linkage == Linkage::Visible;
    return is_exported || !users[function].empty();
  }

  const std::vector<Symbol>& symbols;
  std::vector<std::vector<uint32_t>> users;  // By symbol: those that name it other than in a call.
  std::vector<std::set<uint32_t>> callers;

 private:
  // With -G, a whole program keeps functions that nothing leads to.
  [[nodiscard]] std::set<uint32_t> live_symbols() const {
    std::vector<uint32_t> roots;
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (outside_callers_ == Callers::AnyFile || symbols[index].kind != Kind::Function) roots.push_back(index);
    }
    return reachable(roots, [this](uint32_t user) { return symbols[user].uses(); });
  }

  Callers outside_callers_;
  std::unordered_map<std::string_view, uint32_t> indices_;
  std::map<uint32_t, Instructions> bodies_;
};

// A name in one function.
using Holder = std::pair<uint32_t, std::string_view>;

// Follows one value to all that is computed from it.
class Trace {
 public:
  // `origin` is the trace of the address from which the value was loaded, if it was.
  Trace(Code& code, std::vector<Holder> starts, const Trace* origin = nullptr)
      : code_(code), origin_(origin), pending_(std::move(starts)) {
    while (!pending_.empty()) {
      follow_pending();
      // The distance between two places in one array is no address.
      for (const auto& [function, difference] : std::exchange(differences_, {})) {
        const bool is_index =
            is_held_by(function, difference->operands[1]) && is_held_by(function, difference->operands[2]);
        if (!is_index) hand_to(function, difference->operands[0], pending_);
      }
    }
    for (const auto& [function, comparison] : comparisons_) access.compares |= has_other_value(function, *comparison);
  }

  [[nodiscard]] bool is_tested() const { return !comparisons_.empty(); }

  Access access;
  std::vector<Holder> loaded;  // What gets a value that is loaded through it.
  bool leaks_beyond_frame = false;

 private:
  void follow_pending() {
    while (!pending_.empty()) {
      const auto [function, name] = pending_.back();
      pending_.pop_back();
      if (!holders_.emplace(function, name).second) continue;
      for (const Occurrence& place : code_.body(function).occurrences(name)) visit(function, place, name);
    }
  }

  [[nodiscard]] bool is_held_by(uint32_t function, const Operand& operand) const {
    return std::ranges::any_of(operand, [&](std::string_view name) { return holders_.contains({function, name}); });
  }

  // A test for null, or for the end of the same array, tells nothing of which copy an address belongs to.
  [[nodiscard]] bool has_other_value(uint32_t function, const Instruction& comparison) const {
    const auto is_other = [&](const Operand& operand) { return !operand.empty() && !is_held_by(function, operand); };
    return std::ranges::any_of(comparison.sources(), is_other);
  }

  static void hand_to(uint32_t function, const Operand& names, std::vector<Holder>& holders) {
    for (const std::string_view name : names) holders.emplace_back(function, name);
  }

  void leak(bool is_beyond_frame = true) {
    access.leaks = true;
    leaks_beyond_frame |= is_beyond_frame;
  }

  void visit(uint32_t function, Occurrence place, std::string_view name) {
    const Instruction& instruction = code_.body(function).all()[place.instruction];
    const std::string_view kind = instruction.kind();
    if (kind == "call") {
      access.loads |= place.operand == 1;
      if (place.operand == 2) pass_argument(instruction, name);
    } else if (instruction.opcode.starts_with("st.param")) {
      pass_on(function, place.instruction);
    } else if (is_one_of(kind, {"st", "red", "atom"})) {
      visit_store(function, instruction, place.operand);
    } else if (kind == "sub" && origin_ == nullptr && instruction.operands.size() > 2) {
      if (place.operand > 0) differences_.emplace_back(function, &instruction);
    } else if (is_arithmetic(instruction)) {
      if (place.operand > 0) hand_to(function, instruction.operands[0], pending_);
    } else if (is_one_of(kind, {"ld", "ldu"})) {
      access.loads |= place.operand > 0;
      if (place.operand > 0) hand_to(function, instruction.operands[0], loaded);
    } else if (is_one_of(kind, {"setp", "set"})) {
      comparisons_.emplace_back(function, &instruction);
    } else if (!is_one_of(kind, {"prefetch", "isspacep"})) {
      leak();
    }
  }

  void visit_store(uint32_t function, const Instruction& store, size_t operand) {
    const size_t address = store.kind() == "atom" ? 1 : 0;
    if (operand == address) {
      access.stores = true;
      if (address > 0) hand_to(function, store.operands[0], loaded);
    } else if (operand > address) {
      const bool goes_back = origin_ != nullptr && origin_->is_held_by(function, store.operands[address]);
      if (!goes_back) leak(!store.opcode.starts_with("st.local"));
    }
  }

  // A parameter is stored for the next call, or else it is the function's own result.
  void pass_on(uint32_t function, size_t store) {
    const std::span<const Instruction> rest = code_.body(function).all().subspan(store);
    for (const std::string_view parameter : rest[0].operands[0]) {
      if (count_word(code_.symbols[function].signature, parameter) > 0) return pass_result(function);
      const auto call = std::ranges::find(rest, "call", &Instruction::kind);
      if (call != rest.end()) pass_argument(*call, parameter);
    }
  }

  void pass_argument(const Instruction& call, std::string_view argument) {
    const Operand& arguments = call.operands[2];
    const auto position = static_cast<size_t>(std::ranges::find(arguments, argument) - arguments.begin());
    if (has(call.operands[1], "vprintf") || has(call.operands[1], "__assertfail")) {
      access.loads = true;
      return;
    }
    const std::optional<uint32_t> callee = code_.callee(call);
    if (!callee) return leak();
    const Symbol& function = code_.symbols[*callee];
    const Operand parameters = parameters_of(function.signature, function.name);
    if (position >= parameters.size()) return leak();

    const Instructions& body = code_.body(*callee);
    for (const Occurrence& place : body.occurrences(parameters[position])) {
      const Instruction& instruction = body.all()[place.instruction];
      if (!instruction.opcode.starts_with("ld.param")) return leak();
      hand_to(*callee, instruction.operands[0], pending_);
    }
  }

  // Each caller loads the result right after its call.
  void pass_result(uint32_t function) {
    if (code_.has_unknown_callers(function)) leak();
    for (const uint32_t caller : code_.callers[function]) {
      const Instructions& body = code_.body(caller);
      for (const Occurrence& call : body.occurrences(code_.symbols[function].name)) {
        for (const Instruction& next : body.all().subspan(call.instruction + 1)) {
          if (!next.opcode.starts_with("ld.param")) break;
          hand_to(caller, next.operands[0], pending_);
        }
      }
    }
  }

  Code& code_;
  const Trace* origin_;
  std::vector<Holder> pending_;
  std::set<Holder> holders_;
  std::vector<std::pair<uint32_t, const Instruction*>> comparisons_;
  std::vector<std::pair<uint32_t, const Instruction*>> differences_;
};

Access access_of(Code& code, uint32_t index) {
  const Symbol& symbol = code.symbols[index];
  std::vector<Holder> starts;
  bool is_in_initialiser = false;
  for (const uint32_t user : code.users[index]) {
    if (code.symbols[user].is_code()) starts.emplace_back(user, symbol.name);
    is_in_initialiser |= !code.symbols[user].is_code();
  }

  const Trace address(code, starts);
  Access access = address.access;
  access.is_named = !code.users[index].empty();
  // printf takes its strings from the frame. The table that holds a function tells what becomes of that.
  if (symbol.name.starts_with("$str")) access.leaks = address.leaks_beyond_frame;
  if (symbol.is_code()) return access;
  access.leaks |= is_in_initialiser;
  if (!access.stores && symbol.mentions.empty()) return access;

  const Trace contents(code, address.loaded, &address);
  access.compares_contents = contents.access.compares;
  access.leaks_contents = contents.access.leaks;
  access.loads = contents.access.loads || contents.access.stores || contents.access.leaks || contents.is_tested();
  return access;
}

// Such as "object->type == wanted". Either side may be any address that has been let out.
bool compares_loaded_pointers(const Instructions& body) {
  const auto is_loaded = [&body](const Operand& operand) {
    return std::ranges::any_of(body.occurrences(operand[0]), [&body](Occurrence place) {
      const Instruction& instruction = body.all()[place.instruction];
      return place.operand == 0 && instruction.kind() == "ld" && !instruction.opcode.starts_with("ld.param");
    });
  };
  return std::ranges::any_of(body.all(), [&](const Instruction& test) {
    if (!starts_with_any(test.opcode, {"setp.eq.", "setp.ne."}) || !test.opcode.ends_with("64")) return false;
    return std::ranges::none_of(test.sources(), &Operand::empty) && std::ranges::any_of(test.sources(), is_loaded);
  });
}

// Whether the register only ever gets the address of a symbol.
bool holds_only_symbols(const Instructions& body, std::string_view pointer) {
  bool has_other_source = false;
  reachable(Operand{pointer}, [&](std::string_view name) {
    Operand sources;
    for (const Occurrence& place : body.occurrences(name)) {
      if (place.operand > 0) continue;
      const Instruction& instruction = body.all()[place.instruction];
      const bool is_copy = is_one_of(instruction.kind(), {"mov", "selp"});
      has_other_source |= !is_copy;
      if (!is_copy) continue;
      for (const Operand& source : instruction.sources()) append(sources, source);
    }
    return sources;
  });
  return !has_other_source;
}

}  // namespace

void Access::add(const Access& other) {
  is_named |= other.is_named;
  loads |= other.loads;
  stores |= other.stores;
  compares |= other.compares;
  leaks |= other.leaks;
  may_be_tag |= other.may_be_tag;
  compares_contents |= other.compares_contents;
  leaks_contents |= other.leaks_contents;
}

std::vector<Access> accesses(const std::vector<Symbol>& symbols, Callers callers) {
  Code code(symbols, callers);
  std::vector<Access> all(symbols.size());
  for (uint32_t index = 0; index < symbols.size(); ++index) {
    if (symbols[index].kind != Kind::Shared) all[index] = access_of(code, index);
  }

  std::optional<bool> compares_pointers;
  for (uint32_t index = 0; index < symbols.size(); ++index) {
    if (symbols[index].is_code() || !all[index].leaks || all[index].loads || all[index].stores) continue;
    if (!compares_pointers) compares_pointers = code.has_live_function(compares_loaded_pointers);
    all[index].may_be_tag = *compares_pointers;
  }
  return all;
}

Strings open_prototypes(const Symbol& function) {
  if (function.called_prototypes.empty()) return {};
  const Instructions body(function.body);
  Strings prototypes;
  auto call = function.calls.begin();
  for (const Instruction& instruction : body.all()) {
    if (instruction.kind() != "call" || call == function.calls.end()) continue;
    const Operand& pointer = instruction.operands[1];
    if (!call->prototype.empty() && !pointer.empty() && !holds_only_symbols(body, pointer[0]))
      prototypes.push_back(call->prototype);
    ++call;
  }
  return prototypes;
}

}  // namespace autordc::ptx
