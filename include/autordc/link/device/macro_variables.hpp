// Finds the variables of which a file has a copy of its own only because it did not see __CUDACC_RDC__.
//
// A library's header may declare its state `extern` under that macro, and `static` without it:
//
//     state.h   static __constant__ State state;     (extern with the macro)
//     lib.o     built with -dc: defines the one `state`, and sets it
//     app.cu    built without the macro: its kernels read a static `state`, which stays zero
//
// Nothing is undefined, so the link would succeed and the program be wrong. Each check below starts from a variable
// that looks suspect, and then consults the object that the file gives with the macro. All but the last add the files
// that need the macro to `causes`. See rdc_macro.hpp for what becomes of those.
#pragma once

#include <set>

#include "autordc/link/device/macro_objects.hpp"

namespace autordc {

class MacroVariables {
 public:
  MacroVariables(LinkContext& context, MacroObjects& objects, MacroCauses& causes)
      : context_(context), objects_(objects), causes_(causes) {}

  // For the copies that must be one, by the rule of plan/copies.hpp.
  void check_copies();

  // For a variable that another object really owns.
  void check_owned_elsewhere(size_t unit);

  // For a variable that a lent function uses. A header that gives each file a copy counts on a kernel seeing only its
  // own file's, and lending breaks that.
  void check_lent(size_t lender);
  void check_lent_variable(size_t lender, const DeviceSymbol& symbol);

  // For a variable that nothing sets, once all that could own it have had their turn. If it would be extern with the
  // macro, it is either in a library whose device code is linked already, which is an error, or its owner is missing
  // from the link, which is noted for a warning.
  void check_unset(size_t unit);

 private:
  [[nodiscard]] const Summary& code_in_use(size_t unit) const;
  void check_owner(size_t unit, size_t index, const std::string& name, bool is_left_alone);
  bool is_external_in_twin(plan::Unit& owner, const std::string& name) const;
  const DeviceSymbol* external_with_macro(size_t unit, const std::string& name);
  void share_with_macro(size_t user, const std::string& name);

  LinkContext& context_;
  MacroObjects& objects_;
  MacroCauses& causes_;
  std::set<std::string> tried_;  // The variables that share_with_macro() has dealt with.
};

}  // namespace autordc
