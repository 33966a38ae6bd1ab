#include "autordc/codegen/ptx/numbered_functions.hpp"

#include <utility>

#include "autordc/codegen/ptx/call_site.hpp"
#include "autordc/codegen/ptx/direct_calls.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/toolkit/symbol_names.hpp"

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

// Instructions that return the address of the function with the number in %number, or else trap.
std::string binary_search_among(std::span<const NumberedTarget> targets) {
  if (targets.size() == 1) {
    return cat("setp.ne.u64 %test, %number, ", targets[0].number, ";\n@%test trap;\nmov.u64 %address, ",
               targets[0].name, ";\nbra $autordc_found;\n");
  }
  const size_t half = targets.size() / 2;
  const std::string upper = cat("$autordc_from_", targets[half].number);
  return cat("setp.ge.u64 %test, %number, ", targets[half].number, ";\n@%test bra ", upper, ";\n",
             binary_search_among(targets.first(half)), upper, ":\n", binary_search_among(targets.subspan(half)));
}

Definition search_function(const std::string& name, std::span<const NumberedTarget> targets, size_t origin) {
  Definition search;
  search.name = name;
  search.signature = cat(".func (.param .b64 $address) ", name, "(.param .b64 $number)");
  search.prototype = "(64)(64)";
  search.body = cat("{\n.reg .pred %test;\n.reg .b64 %number, %address;\nld.param.u64 %number, [$number];\n",
                    binary_search_among(targets), "$autordc_found:\nst.param.b64 [$address], %address;\nret;\n}");
  search.bytes = search.body.size();
  search.origin = origin;
  for (const NumberedTarget& target : targets) search.mentions.push_back(target.name);
  return search;
}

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
        throw Error("a pointer that a shared library may use cannot tell ", demangle(known->second->name), " from ",
                    demangle(function.name), "\nSuch a pointer holds a number made from the name, so rename one.");
      }
    }

    for (const auto& [number, function] : by_number) {
      numbers_[function->name] = cat(number);
      if (!is_placeholder(*function))
        targets_[{function->prototype, alignments_in(function->signature)}].push_back({number, function->name});
    }
  }

  void run() {
    for (Definition& user : definitions_) {
      replace_addresses(user);
      if (user.calls_through_pointers) replace_calls(user);
    }
    for (auto& [name, search] : searches_) definitions_.push_back(std::move(search));
  }

 private:
  // A byte of an address, as in 0xFF00(name), needs no care: PTX takes a byte of a number in the same way.
  void replace_addresses(Definition& user) const {
    if (std::erase_if(user.mentions, [this](const std::string& name) { return numbers_.contains(name); }) == 0) return;
    if (!user.is_code()) {
      user.body = with_names(user.body, numbers_);
      return;
    }

    std::string changed;
    for (const Statement& statement : split_body(user.body))
      changed += cat(callee_of(statement) ? statement.text : with_names(statement.text, numbers_), '\n');
    user.body = trim(changed);
  }

  void replace_calls(Definition& caller) {
    const std::string old = std::exchange(caller.body, {});
    const std::vector<Statement> statements = split_body(old);
    const auto offset_of = [&](size_t statement) {
      return static_cast<size_t>(statements[statement].text.data() - old.data());
    };
    const auto unknown_form = [&] {
      return Error(demangle(caller.name), " calls through a pointer in a way that does not work with a shared library");
    };

    // Inline PTX may have a pointer in a register whose name lacks the %.
    for (const Statement& statement : statements) {
      const std::optional<std::string_view> callee = callee_of(statement);
      if (callee && !callee->starts_with('%') && !has(caller.callees, *callee)) throw unknown_form();
    }

    caller.calls_through_pointers = false;
    size_t done_up_to = 0;
    for (const PointerCall& call : pointer_calls(statements)) {
      const auto block = call.prototype.empty() ? std::nullopt : CallBlock::around(statements, call.statement);
      if (!block) throw unknown_form();

      const CallShape shape{call.prototype, call.alignments};
      caller.body.append(old, done_up_to, offset_of(block->first()) - done_up_to).append(block->prologue());
      caller.body += targets_[shape].size() > kMostDirectTargets
                         ? call_after_search(*block, statements[call.statement].text, shape, caller)
                         : calls_by_name(*block, targets_[shape], caller);
      done_up_to = offset_of(block->last()) + 1;
    }
    caller.body.append(old, done_up_to);
    sort_unique(caller.callees);
  }

  static std::string calls_by_name(const CallBlock& block, std::span<const NumberedTarget> targets,
                                   Definition& caller) {
    const std::string done = cat("$autordc_called_", block.first());
    std::string text = "{\n.reg .pred %autordc_differs;\n";
    for (const auto& [number, name] : targets) {
      caller.callees.push_back(name);
      const std::string next = cat("$autordc_not_", number, '_', block.first());
      text += cat("setp.ne.u64 %autordc_differs, ", block.pointer(), ", ", number, ";\n@%autordc_differs bra ", next,
                  ";\n", block.calling(name), "bra ", done, ";\n", next, ":\n");
    }
    return cat(text, "trap;\n", done, ":\n}");
  }

  // The address gets a register of its own, as the number may be an argument too, or be needed after the call.
  std::string call_after_search(const CallBlock& block, std::string_view call, const CallShape& shape,
                                Definition& caller) {
    const std::string search = cat("autordc_find_function_", digest_of(shape.first, shape.second));
    if (!searches_.contains(search)) searches_[search] = search_function(search, targets_[shape], caller.origin);
    caller.callees.push_back(search);
    caller.calls_through_pointers = true;

    std::string by_address(call);
    by_address.replace(static_cast<size_t>(block.pointer().data() - call.data()), block.pointer().size(),
                       "%autordc_function");
    return cat("{\n.reg .b64 %autordc_function;\n{\n.param .b64 $number;\nst.param.b64 [$number], ", block.pointer(),
               ";\n.param .b64 $address;\ncall ($address), ", search,
               ", ($number);\nld.param.b64 %autordc_function, [$address];\n}\n",
               replace_all(block.calling(""), call, by_address), '}');
  }

  std::vector<Definition>& definitions_;
  Renames numbers_;
  std::map<CallShape, std::vector<NumberedTarget>> targets_;  // Each sorted by number.
  std::map<std::string, Definition> searches_;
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

}  // namespace autordc::ptx
