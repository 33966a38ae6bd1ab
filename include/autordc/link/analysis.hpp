// Works out what a link needs: reads, plans, makes twins and plans again, until nothing changes.
#pragma once

#include "autordc/link/selection.hpp"
#include "autordc/link/units.hpp"

namespace autordc {

// A kernel's stub or a variable's shadow that host code elsewhere refers to, and that its object keeps local.
struct Export {
  size_t unit;
  std::string_view name;
};

class Analysis {
 public:
  Analysis(LinkInputs& inputs, const LinkerCommand& command);

  // Plans again without the joins that pointers made in `island`.
  void drop_pointer_joins(const plan::Island& island);

  // Plans again with providers for the dead code of the members whose imports nvlink's `errors` name.
  // False if there are no such members left.
  bool provide_for_dead_code(const plan::Island& island, std::string_view errors);

  [[nodiscard]] LinkInputs& inputs() const { return inputs_; }
  [[nodiscard]] const LinkerCommand& command() const { return command_; }
  [[nodiscard]] const std::deque<DeviceUnit>& units() const { return units_; }
  [[nodiscard]] const Selection& selection() const { return *selection_; }
  [[nodiscard]] const plan::Plan& plan() const { return plan_; }
  [[nodiscard]] const std::vector<Export>& exports() const { return exports_; }

  // Archive members that only device code, or an export, brings into the link.
  [[nodiscard]] const std::vector<size_t>& added_members() const { return added_members_; }

  // The object of the user's own device link, if one covers the unit.
  [[nodiscard]] std::optional<size_t> covering_object(size_t unit) const;

  // The object as the user knows it; the source, for one compiled into scratch.
  [[nodiscard]] std::string object_name(size_t object) const;

  // That, with the unit's source, as in "b.o (b.cu)".
  [[nodiscard]] std::string unit_name(size_t unit) const;

 private:
  void read_new_units();
  void solve();
  [[nodiscard]] std::vector<plan::Unit> facts();
  bool make_twins();
  bool widen_search();
  bool take_members();
  [[nodiscard]] bool is_stub_for_others(size_t unit, const DeviceSymbol& symbol) const;
  void find_exports();

  LinkInputs& inputs_;
  const LinkerCommand& command_;
  std::deque<DeviceUnit> units_;
  size_t objects_read_ = 0;
  std::optional<Selection> selection_;
  plan::Plan plan_;
  std::vector<Export> exports_;
  std::vector<size_t> added_members_;
  bool searches_widely_ = false;
};

}  // namespace autordc
