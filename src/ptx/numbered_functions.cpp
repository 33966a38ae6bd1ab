#include "autordc/ptx/numbered_functions.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/ptx/call_site.hpp"
#include "autordc/ptx/direct_calls.hpp"
#include "autordc/support/edits.hpp"
#include "autordc/support/graph.hpp"
#include "autordc/support/hash.hpp"

namespace autordc::ptx {
namespace {

struct NumberedTarget {
  uint64_t number;
  std::string name;
};

// What must agree between a call and its function: the prototype, and the alignments.
using CallShape = std::pair<std::string, Strings>;

// A vtable may name __cxa_pure_virtual or __cxa_deleted_virtual, which nothing defines.
bool is_placeholder(const Definition& function) { return function.is_extern() && function.name.starts_with("__cxa_"); }

// Instructions that return the address of the function with the number in %number.
std::string binary_search_among(std::span<const NumberedTarget> targets) {
  if (targets.empty()) return "bra $autordc_missed;\n";
  if (targets.size() == 1) {
    return fmt::format(
        "setp.ne.u64 %test, %number, {};\n"
        "@%test bra $autordc_missed;\n"
        "mov.u64 %address, {};\n"
        "bra $autordc_found;\n",
        targets[0].number, targets[0].name);
  }
  const size_t half = targets.size() / 2;
  const std::string upper = fmt::format("$autordc_from_{}", targets[half].number);
  return fmt::format("setp.ge.u64 %test, %number, {};\n@%test bra {};\n{}{}:\n{}", targets[half].number, upper,
                     binary_search_among(targets.first(half)), upper, binary_search_among(targets.subspan(half)));
}

std::string call_of_search(std::string_view search, std::string_view number, std::string_view address) {
  return fmt::format(
      "{{\n"
      ".param .b64 $sought;\n"
      "st.param.b64 [$sought], {};\n"
      ".param .b64 $found;\n"
      "call ($found), {}, ($sought);\n"
      "ld.param.b64 {}, [$found];\n"
      "}}\n",
      number, search, address);
}

Definition search_declaration(const std::string& name) {
  Definition search;
  search.name = name;
  search.linkage = Linkage::Extern;
  search.signature = fmt::format(".func (.param .b64 $address) {}(.param .b64 $number)", name);
  search.prototype = "(64)(64)";
  return search;
}

// It traps for any other number, unless there is a next search to ask.
Definition search_function(const std::string& name, std::span<const NumberedTarget> targets,
                           const std::optional<std::string>& next = {}) {
  Definition search = search_declaration(name);
  search.linkage = Linkage::Private;
  search.body = fmt::format(
      "{{\n"
      ".reg .pred %test;\n"
      ".reg .b64 %number, %address;\n"
      "ld.param.u64 %number, [$number];\n"
      "{}$autordc_missed:\n"
      "{}$autordc_found:\n"
      "st.param.b64 [$address], %address;\n"
      "ret;\n"
      "}}",
      binary_search_among(targets), next ? call_of_search(*next, "%number", "%address") : "trap;\n");
  search.bytes = search.body.size();
  for (const NumberedTarget& target : targets) search.mentions.push_back(target.name);
  if (next) search.callees.push_back(*next);
  return search;
}

std::string search_in_row(size_t index) { return fmt::format("autordc_find_function_{}", index); }

class Numberer {
 public:
  Numberer(Program& program, const Strings& more_targets) : definitions_(program.definitions) {
    Strings named = more_targets;
    for (const Definition& user : definitions_) append(named, user.mentions);
    sort_unique(named);

    std::map<uint64_t, const Definition*> by_number;
    for (const Definition& function : definitions_) {
      if (function.kind != Kind::Function || !std::ranges::binary_search(named, function.name)) continue;
      const auto [known, is_new] = by_number.try_emplace(function_number(function.name), &function);
      if (!is_new) {
        throw Error(
            "a pointer that a shared library may use cannot tell {} from {}\n"
            "Such a pointer holds a number made from the name, so rename one.",
            demangle(known->second->name), demangle(function.name));
      }
    }

    for (const auto& [number, function] : by_number) {
      numbers_[function->name] = std::to_string(number);
      if (is_placeholder(*function)) continue;
      all_targets_.push_back({number, function->name});
      targets_[{function->prototype, alignments_in(function->signature)}].push_back(all_targets_.back());
    }
  }

  // Every call then starts at the first search of the row.
  void join_row(size_t index, size_t count) {
    const std::optional<std::string> next = index + 1 < count ? std::optional(search_in_row(index + 1)) : std::nullopt;
    first_in_row_ = search_in_row(0);
    searches_[*first_in_row_] = search_declaration(*first_in_row_);
    if (next) searches_[*next] = search_declaration(*next);

    Definition& own = searches_[search_in_row(index)] = search_function(search_in_row(index), all_targets_, next);
    own.linkage = Linkage::Visible;
  }

  void run() {
    find_recursive_functions();
    for (Definition& user : definitions_) {
      replace_addresses(user);
      if (user.calls_through_pointers) replace_calls(user);
    }
    for (auto& [name, search] : searches_) definitions_.push_back(std::move(search));
  }

 private:
  // The nodes are the definitions, and then one for each shape of call.
  void find_recursive_functions() {
    std::map<std::string_view, size_t> functions;
    for (size_t index = 0; index < definitions_.size(); ++index) functions[definitions_[index].name] = index;
    Edges edges(definitions_.size());
    std::map<CallShape, size_t> shapes;
    for (const auto& [shape, targets] : targets_) {
      shapes[shape] = edges.size();
      std::vector<size_t>& callees = edges.emplace_back();
      for (const NumberedTarget& target : targets) callees.push_back(functions.at(target.name));
    }

    for (size_t index = 0; index < definitions_.size(); ++index) {
      const Definition& caller = definitions_[index];
      for (const std::string& callee : caller.callees) edges[index].push_back(functions.at(callee));
      if (!caller.calls_through_pointers) continue;
      for (const PointerCall& call : pointer_calls(split_body(caller.body))) {
        const auto shape = shapes.find({call.prototype, call.alignments});
        if (shape != shapes.end()) edges[index].push_back(shape->second);
      }
    }

    for (const std::vector<size_t>& component : strong_components(edges)) {
      for (const auto& [shape, node] : component.size() > 1 ? shapes : std::map<CallShape, size_t>()) {
        if (has(component, node)) recursive_shapes_.insert(shape);
      }
    }
  }

  // A byte of an address, as in 0xFF00(name), needs no care: PTX takes a byte of a number in the same way.
  void replace_addresses(Definition& user) const {
    const auto has_number = [this](const std::string& name) { return numbers_.contains(name); };
    if (std::erase_if(user.mentions, has_number) > 0) user.rename_addresses(numbers_);
  }

  void replace_calls(Definition& caller) {
    const std::vector<Statement> statements = split_body(caller.body);
    const std::vector<PointerCall> calls = pointer_calls(statements);

    // Inline PTX may have a pointer in a register whose name lacks the %.
    const auto has_unknown_callee = [&caller](const Statement& statement) {
      const std::optional<std::string_view> callee = statement.callee();
      return callee && !callee->starts_with('%') && !has(caller.callees, *callee);
    };
    const auto has_no_block = [](const PointerCall& call) { return !call.block; };
    if (std::ranges::any_of(statements, has_unknown_callee) || std::ranges::any_of(calls, has_no_block))
      throw Error("{} calls through a pointer in a way that does not work with a shared library",
                  demangle(caller.name));

    caller.calls_through_pointers = false;
    Edits edits(caller.body);
    for (const auto& [prototype, alignments, block] : calls)
      edits.replace(block->text(), block->prologue() + numbered_call(*block, {prototype, alignments}, caller));
    caller.body = edits.result();
    sort_unique(caller.callees);
    sort_unique(caller.mentions);
  }

  // The address gets a register of its own, as the number may be an argument too, or be needed after the call.
  std::string numbered_call(const CallBlock& block, const CallShape& shape, Definition& caller) {
    const bool needs_search = first_in_row_ || targets_[shape].size() > kMostDirectTargets;
    if (!needs_search && !recursive_shapes_.contains(shape)) return calls_by_name(block, targets_[shape], caller);

    caller.calls_through_pointers = true;
    const std::string finding =
        needs_search ? search_for(block, shape, caller) : choice_of_address(block, shape, caller);
    return "{\n.reg .b64 %autordc_function;\n" + finding + block.calling_through("%autordc_function") + '}';
  }

  static std::string calls_by_name(const CallBlock& block, std::span<const NumberedTarget> targets,
                                   Definition& caller) {
    const std::string done = fmt::format("$autordc_called_{}", block.first());
    std::string text = "{\n.reg .pred %autordc_differs;\n";
    for (const auto& [number, name] : targets) {
      caller.callees.push_back(name);
      const std::string next = fmt::format("$autordc_not_{}_{}", number, block.first());
      text += fmt::format("setp.ne.u64 %autordc_differs, {}, {};\n@%autordc_differs bra {};\n{}bra {};\n{}:\n",
                          block.pointer(), number, next, block.calling(name), done, next);
    }
    return text + "trap;\n" + done + ":\n}";
  }

  // This and the next give instructions that put the address into %autordc_function.
  std::string search_for(const CallBlock& block, const CallShape& shape, Definition& caller) {
    const std::string search =
        first_in_row_.value_or(fmt::format("autordc_find_function_{}", digest_of(shape.first, shape.second)));
    if (!searches_.contains(search)) {
      searches_[search] = search_function(search, targets_[shape]);
      searches_[search].origin = caller.origin;
    }
    caller.callees.push_back(search);
    return call_of_search(search, block.pointer(), "%autordc_function");
  }

  std::string choice_of_address(const CallBlock& block, const CallShape& shape, Definition& caller) {
    std::string text =
        ".reg .pred %autordc_is_it, %autordc_is_known;\nmov.pred %autordc_is_known, 0;\nmov.u64 %autordc_function, "
        "0;\n";
    for (const auto& [number, name] : targets_[shape]) {
      caller.mentions.push_back(name);
      text += fmt::format(
          "setp.eq.u64 %autordc_is_it, {}, {};\n"
          "@%autordc_is_it mov.u64 %autordc_function, {};\n"
          "or.pred %autordc_is_known, %autordc_is_known, %autordc_is_it;\n",
          block.pointer(), number, name);
    }
    return text + "@!%autordc_is_known trap;\n";
  }

  std::vector<Definition>& definitions_;
  Renames numbers_;
  std::map<CallShape, std::vector<NumberedTarget>> targets_;  // Each sorted by number.
  std::vector<NumberedTarget> all_targets_;
  std::map<std::string, Definition> searches_;
  std::optional<std::string> first_in_row_;
  std::set<CallShape> recursive_shapes_;  // Such a call may lead to another like it.
};

}  // namespace

// The low bits are clear, as an odd pointer to a member means a virtual function. Bit 62 sets a number apart from null
// and from any real address.
uint64_t function_number(std::string_view name) {
  constexpr uint64_t kFromDigest = 0x3fff'ffff'ffff'fff0;
  constexpr uint64_t kMark = uint64_t{1} << 62;
  const size_t suffix = std::min({name.find("$own"), name.find("$file"), name.find("$part")});
  return (std::stoull(digest_of(name.substr(0, suffix)).substr(0, 16), nullptr, 16) & kFromDigest) | kMark;
}

void number_functions(Program& program, const Strings& more_targets) { Numberer(program, more_targets).run(); }

std::string number_functions_in_row(Program& program, const Strings& more_targets, size_t index, size_t count) {
  Numberer numberer(program, more_targets);
  numberer.join_row(index, count);
  numberer.run();
  return search_in_row(index);
}

}  // namespace autordc::ptx
