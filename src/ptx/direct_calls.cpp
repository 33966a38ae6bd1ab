#include "autordc/ptx/direct_calls.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/ptx/call_site.hpp"
#include "autordc/support/edits.hpp"
#include "autordc/support/graph.hpp"

namespace autordc::ptx {
namespace {

std::string copy_name(std::string_view function) { return name_in_scope("by_pointer", function); }

// Whether it declares a variable that all calls of the function share. Registers and .local ones belong to a single
// call.
bool declares_lasting_variable(const Statement& statement) {
  return is_one_of(statement.keyword, {".shared", ".global", ".const", ".extern"});
}

// Such a variable must move out of a function that is copied. That is done only for a plain __shared__ one.
bool can_be_copied(const Definition& function) {
  return std::ranges::none_of(split_body(function.body), [](const Statement& statement) {
    const bool is_simple = statement.depth == 1 && statement.keyword == ".shared" && !has(statement.tokens, ",");
    return declares_lasting_variable(statement) && !is_simple;
  });
}

// The compiler declares a __shared__ variable inside the one function that uses it. A copy of the function must
// have the same variable, so it moves out, under a name that no other function's can have.
std::vector<Definition> move_variables_out(Definition& function) {
  std::string declarations;
  std::string body;
  for (const Statement& statement : split_body(function.body)) {
    std::string& place = declares_lasting_variable(statement) ? declarations : body;
    place.append(statement.text).append("\n");
  }
  if (declarations.empty()) return {};

  Program moved = read(".version 1.0\n.target any\n" + declarations);

  Renames renames;
  for (const Definition& variable : moved.definitions) {
    renames[variable.name] = variable.name + "$of$" + function.name;
    function.mentions.push_back(renames[variable.name]);
  }
  moved.rename(renames);
  function.body = with_names(trim(body), renames);
  return std::move(moved.definitions);
}

// How one call through a pointer is to be made.
struct Dispatch {
  std::vector<size_t> direct;               // The targets that it calls by name.
  std::optional<WhyIndirect> why_indirect;  // If set, some target is called through the pointer.
  bool may_be_cast = false;                 // The pointer may hold a function of another prototype.
};

class Rewriter {
 public:
  Rewriter(Program& program, bool has_all_targets)
      : definitions_(program.definitions), has_all_targets_(has_all_targets), called_prototypes_(definitions_.size()) {
    for (size_t index = 0; index < definitions_.size(); ++index) indices_[definitions_[index].name] = index;
    find_targets();
  }

  CallReport run() {
    for (Definition& caller : definitions_) {
      if (caller.calls_through_pointers) rewrite_pointer_calls(caller);
    }
    take_addresses_of_copies();
    add_copies();
    sort_unique(report_.indirect);
    return std::move(report_);
  }

 private:
  // A pointer's possible targets are the functions of its prototype whose address is taken anywhere in the program.
  void find_targets() {
    std::set<size_t> address_taken;
    for (size_t index = 0; index < definitions_.size(); ++index) {
      const Definition& user = definitions_[index];
      for (const std::string& name : user.mentions) {
        const Definition& mentioned = definitions_[indices_.at(name)];
        if (mentioned.kind != Kind::Function) continue;
        address_taken.insert(indices_.at(name));
        if (!is_vtable(user.name)) castable_prototypes_.insert(mentioned.prototype);
      }

      callees_.emplace_back();
      for (const std::string& name : user.callees) callees_.back().push_back(indices_.at(name));
      if (!user.calls_through_pointers) continue;
      for (const PointerCall& call : pointer_calls(split_body(user.body)))
        called_prototypes_[index].insert(call.prototype);
    }

    for (const size_t index : address_taken) targets_[definitions_[index].prototype].push_back(index);
  }

  // Whether it may be recursive, through calls by name or through pointers.
  bool can_reach_itself(size_t function) {
    const auto callees_of = [this](size_t caller) {
      std::vector<size_t> callees = callees_[caller];
      for (const std::string& prototype : called_prototypes_[caller]) append(callees, targets_[prototype]);
      return callees;
    };
    return reachable(callees_of(function), callees_of).contains(function);
  }

  std::optional<WhyIndirect> obstacle_to_copying(size_t target) {
    const auto [known, is_new] = obstacles_.try_emplace(target);
    if (!is_new) return known->second;

    if (definitions_[target].is_extern()) return known->second = WhyIndirect::OutsideCode;
    if (can_reach_itself(target)) return known->second = WhyIndirect::Recursion;
    if (!can_be_copied(definitions_[target]) || indices_.contains(copy_name(definitions_[target].name)))
      return known->second = WhyIndirect::UnknownForm;
    return std::nullopt;
  }

  // Nothing is cast on its way into a vtable. But in PTX a virtual call looks just like one through a C table of
  // callbacks, so any call may hold the other functions.
  [[nodiscard]] bool may_be_cast(const PointerCall& call) const {
    return castable_prototypes_.size() > castable_prototypes_.count(call.prototype);
  }

  Dispatch choose_dispatch(const PointerCall& call) {
    if (!call.block) return {{}, WhyIndirect::UnknownForm};

    const std::vector<size_t>& targets = targets_[call.prototype];
    if (targets.empty()) return {{}, has_all_targets_ ? WhyIndirect::NoTarget : WhyIndirect::OutsideCode};
    if (targets.size() > kMostDirectTargets) return {{}, WhyIndirect::ManyTargets};

    Dispatch dispatch;
    dispatch.may_be_cast = may_be_cast(call);
    if (!has_all_targets_) dispatch.why_indirect = WhyIndirect::OutsideCode;
    for (const size_t target : targets) {
      const bool fits = alignments_in(definitions_[target].signature) == call.alignments;
      if (const auto obstacle = fits ? obstacle_to_copying(target) : WhyIndirect::UnknownForm) {
        dispatch.why_indirect = obstacle;
      } else {
        dispatch.direct.push_back(target);
      }
    }
    return dispatch;
  }

  // The text that takes the place of the call's block.
  std::string branches(const CallBlock& block, const Dispatch& dispatch, Definition& caller) {
    const std::string done = fmt::format("$autordc_done_{}", labels_++);
    std::string text = block.prologue() + "{\n.reg .pred %autordc_other;\n.reg .b64 %autordc_target;\n";
    for (const size_t target : dispatch.direct) {
      const std::string& name = definitions_[target].name;
      copied_.insert(target);
      caller.callees.push_back(name);
      caller.mentions.push_back(name);

      const std::string next = fmt::format("$autordc_next_{}", labels_++);
      text += fmt::format(
          "mov.u64 %autordc_target, {};\n"
          "setp.ne.u64 %autordc_other, {}, %autordc_target;\n"
          "@%autordc_other bra {};\n"
          "{}bra {};\n"
          "{}:\n",
          name, block.pointer(), next, block.calling(name), done, next);
    }

    const bool may_hold_another = dispatch.why_indirect || dispatch.may_be_cast;
    text += may_hold_another ? block.calling_through(block.pointer()) : "trap;\n";
    return text + done + ":\n}";
  }

  void rewrite_pointer_calls(Definition& caller) {
    const std::vector<Statement> statements = split_body(caller.body);
    Edits edits(caller.body);
    for (const PointerCall& call : pointer_calls(statements)) {
      const Dispatch dispatch = choose_dispatch(call);
      if (dispatch.why_indirect) {
        report_.indirect.push_back({caller.name, call.prototype, *dispatch.why_indirect,
                                    targets_[call.prototype].size(), dispatch.direct.size()});
      } else {
        ++report_.made_direct;
        if (dispatch.may_be_cast) ++report_.open_to_casts;
      }
      if (!dispatch.direct.empty()) edits.replace(call.block->text(), branches(*call.block, dispatch, caller));
    }
    caller.body = edits.result();
  }

  // Calls by name keep the original, so they too are spared the standard convention.
  void take_addresses_of_copies() {
    for (Definition& user : definitions_) {
      Renames copies;
      for (std::string& name : user.mentions) {
        if (!copied_.contains(indices_.at(name))) continue;
        copies[name] = copy_name(name);
        name = copy_name(name);
      }
      if (!copies.empty()) user.rename_addresses(copies);
    }
  }

  void add_copies() {
    std::vector<Definition> added;
    for (const size_t target : copied_) {
      append(added, move_variables_out(definitions_[target]));
      Definition& copy = added.emplace_back(definitions_[target]);
      copy.linkage = Linkage::Private;
      copy.signature = with_names(copy.signature, {{copy.name, copy_name(copy.name)}});
      copy.name = copy_name(copy.name);
    }
    std::ranges::move(added, std::back_inserter(definitions_));
  }

  std::vector<Definition>& definitions_;
  bool has_all_targets_;
  std::unordered_map<std::string, size_t> indices_;

  // The calls as they were before any change.
  std::vector<std::vector<size_t>> callees_;
  std::vector<std::set<std::string>> called_prototypes_;

  std::map<std::string, std::vector<size_t>> targets_;  // By prototype.
  std::set<std::string> castable_prototypes_;           // Of the functions whose address is taken outside vtables.
  std::map<size_t, std::optional<WhyIndirect>> obstacles_;
  std::set<size_t> copied_;
  size_t labels_ = 0;
  CallReport report_;
};

}  // namespace

CallReport make_calls_direct(Program& program, bool has_all_targets) {
  if (std::ranges::none_of(program.definitions, &Definition::calls_through_pointers)) return {};
  return Rewriter(program, has_all_targets).run();
}

}  // namespace autordc::ptx
