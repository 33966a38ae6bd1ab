// Reads the types of functions, and of pointers to them, from the front end's lowered code. See lowered.hpp.
//
// PTX has only the sizes of a call. The lowered code is C that the front end has written, with a line for each
// declaration, so the types can be read there with no parser:
//
//     typedef float real;
//     ___device__(static __no_sc__) real _Z4halfRKf(const float *);       of the function    float(float *)
//     struct Step { real (*apply)(const float *); };                      of a pointer       float(float *)
//
// Two spellings of one type must agree, and it does no harm if two types do. So qualifiers are left out, a reference
// is a pointer, and every pointer to a function or an array among the parameters is just "function".
#pragma once

#include <map>
#include <set>

#include "autordc/toolkit/tokens.hpp"

namespace autordc {

class FunctionTypes {
 public:
  // Only the types of `functions` are read, beside those of the pointers.
  FunctionTypes(std::string_view lowered, const std::set<std::string_view>& functions);

  // Each type of function to which the code has a pointer.
  [[nodiscard]] const Strings& of_pointers() const { return pointers_; }

  // Nothing if the code does not declare it.
  [[nodiscard]] std::optional<std::string> of_function(std::string_view name) const;

  // Whether its address is cast, as for a C callback or a pointer to a member. A call of any type may then mean it.
  [[nodiscard]] bool is_cast(std::string_view name) const { return cast_functions_.contains(name); }

  // A call through one may be virtual, on a class that the code does not define.
  [[nodiscard]] bool has_member_pointers() const { return has_member_pointers_; }

 private:
  [[nodiscard]] std::string plain_type(Tokens tokens) const;
  [[nodiscard]] std::optional<std::string> function_type(Tokens before, Tokens parameters) const;
  void add_pointer(Tokens before, Tokens parameters);
  void read_typedef(Tokens tokens);
  void read_casts(std::string_view line, const std::set<std::string_view>& functions);
  void read_pointers(Tokens tokens);

  std::map<std::string_view, std::string> typedefs_;
  std::map<std::string_view, std::optional<std::string>> functions_;
  std::set<std::string_view> cast_functions_;
  Strings pointers_;
  bool has_member_pointers_ = false;
};

}  // namespace autordc
