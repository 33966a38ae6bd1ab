// Tries the candidates of a module's groups of kernels on one target, until each keeps within its limits.
//
// All groups are made at once, each with the first candidate that is open to it (candidates.hpp). Whatever then shows
// a candidate to be unfit is noted as a refusal, and the module is made again. Only the parts that have changed cost
// anything, and most modules are made once. A piece gets a baseline only if one of its kernels could be past a limit.
#pragma once

#include "autordc/codegen/target_code.hpp"

namespace autordc::codegen {

class Chooser {
 public:
  // The two targets differ where PTX is judged by its assembly for a newer GPU.
  Chooser(const ModuleJob& job, Target target, Target assembled_for);

  // Starts from what was chosen for another target, whose machine code stands for this one's PTX.
  void follow(const Chooser& other);

  // The first goes only as far as the PTX. Both throw DeviceLinkError if no candidate is left.
  void make_ptx();
  void make_machine_code() { make(true); }

  // Makes the baselines that the choice did not need, for a report.
  void measure_all_baselines();

  [[nodiscard]] const TargetCode& code() const { return code_; }
  [[nodiscard]] bool has_changed_since_ptx() const { return has_changed_since_ptx_; }
  [[nodiscard]] bool had_failure() const;

  // Whether some kernel has needed a baseline for its choice.
  [[nodiscard]] bool had_doubts() const { return !pieces_with_baseline_.empty(); }

  // The errors with which a baseline failed, so that its limits are unknown.
  [[nodiscard]] const std::optional<std::string>& baseline_errors() const { return baseline_errors_; }

  // What the tools said of the code that was kept, and of a stack that only the baseline's link can judge.
  [[nodiscard]] Strings messages() const;

  void add_reports(std::vector<PieceReport>& pieces) const;

 private:
  using Groups = std::set<std::pair<size_t, size_t>>;  // Each with its piece, which comes first.

  [[nodiscard]] Ways chosen_ways() const;
  [[nodiscard]] Groups groups_short_of_registers(const std::string& errors) const;
  void make(bool assembles);
  void link_baselines(const std::set<size_t>& pieces, const Groups& without_baseline);
  void measure_baselines(const std::set<size_t>& pieces);

  // These are true if some group has another candidate afterwards.
  bool refuse(size_t piece, size_t group, std::vector<Refusal> refusals);
  bool refuse_by_ptx();
  bool refuse_by_limits();
  bool avoid_register_shortage(const std::string& errors);
  bool refuse_failed(const PieceError& error);

  const ModuleJob& job_;
  Target target_;
  Target assembled_for_;
  std::vector<std::vector<Choice>> choices_;  // By piece and group.
  TargetCode code_;
  bool has_changed_since_ptx_ = false;

  // By kernel.
  std::map<std::string, Usage> usages_;
  std::map<std::string, Usage> baselines_;
  std::map<std::string, std::string> stack_warnings_;

  std::set<size_t> pieces_with_baseline_;
  std::optional<std::string> baseline_errors_;
};

}  // namespace autordc::codegen
