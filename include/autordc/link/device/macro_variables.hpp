// Finds the variables of which a file has a copy of its own only because it did not see __CUDACC_RDC__.
#pragma once

#include <set>

#include "autordc/link/device/macro_objects.hpp"

namespace autordc {

class MacroVariables {
 public:
  MacroVariables(LinkContext& context, MacroObjects& objects, MacroCauses& causes)
      : context_(context), objects_(objects), causes_(causes) {}

  // For a variable that another object really owns.
  void check_owned_elsewhere(size_t unit);

  // For a variable that a lent function uses. A header that gives each file a copy counts on a kernel seeing only its
  // own file's, and lending breaks that.
  void check_lent(size_t lender);

  // For a variable that nothing sets, once all that could own it have had their turn. A finished library cannot share
  // one, and else its owner may be missing.
  void check_unset(size_t unit);

 private:
  [[nodiscard]] const Module& code_in_use(size_t unit) const;
  void check_owner(size_t unit, size_t index, const std::string& name, bool is_left_alone);
  bool is_external_in_twin(DeviceUnit& owner, const std::string& name) const;
  const DeviceSymbol* external_with_macro(size_t unit, const std::string& name);
  void share_with_macro(size_t lender, const std::string& name);

  LinkContext& context_;
  MacroObjects& objects_;
  MacroCauses& causes_;
  std::set<std::string> tried_;
};

}  // namespace autordc
