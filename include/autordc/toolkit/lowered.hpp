// Reads *.cudafe1.gpu: a file's device code as C, before anything unused is dropped.
//
// Whole-program PTX has lost the functions that no kernel calls, and those are just the ones that another file may
// want. This file still has them. The device front end writes it after it has instantiated templates, mangled names,
// and turned classes into structs. Its form is regular enough to be read line by line, with no C parser:
//
//     # 7 "/toolkit/include/cuda_mine.h"
//     static __device__ __var_used__ int (*const handler)(int) = target;
//     ___device__(static __no_sc__) int target(int x){ return x; }
//
// A line marker names the file that the next lines come from. `__var_used__` marks a variable. `___device__(` or
// `__global__` starts a function, whose text runs to the start of the next one. There is no call graph: one thing leads
// to another if its text holds the other's name, as `handler` leads to `target`.
#pragma once

#include <set>
#include <unordered_set>

#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

constexpr std::string_view kWeakAttribute = "__attribute__((__weak__))";

struct LoweredFunction {
  std::string_view name;
  std::string_view text;
  bool is_kernel = false;
  bool is_inline = false;
  bool from_toolkit = false;
  std::string_view file{};

  // What stands before its name.
  [[nodiscard]] std::string_view head() const { return text.substr(0, text.find(name)); }
  [[nodiscard]] bool is_never_inlined() const { return contains(head(), "__noinline__"); }
  [[nodiscard]] bool is_weak() const { return contains(head(), kWeakAttribute); }
  [[nodiscard]] bool is_static_kernel() const { return is_kernel && count_word(head(), "static") > 0; }
};

struct LoweredVariable {
  std::string_view text;
  bool is_const = false;
  bool from_toolkit = false;
  std::string_view file{};
  bool is_blank = false;  // It has no initialiser.
  bool is_shared = false;
  bool is_managed = false;

  [[nodiscard]] bool is_weak() const { return contains(text, kWeakAttribute); }
};

enum class From { Kernels, AnyUserCode };

// It holds views of `text`, which must outlive it.
class LoweredCode {
 public:
  LoweredCode(std::string_view text, ToolkitHeaders& headers);

  // Those with a body.
  [[nodiscard]] const std::vector<LoweredFunction>& functions() const { return functions_; }
  [[nodiscard]] const LoweredVariable* variable(std::string_view name) const;

  // The user's global and constant variables that are not private, and have no initialiser.
  [[nodiscard]] Strings uninitialised_variables() const;

  // The __shared__ variables that are outside any function, and may have external linkage.
  [[nodiscard]] Strings shared_variables() const;

  // Whether the code that `from` chooses, or any variable's initialiser, leads to one of `names`.
  [[nodiscard]] bool reaches(const std::set<std::string_view>& names, From from = From::Kernels) const;

  // Every word in the kernels but their own names, and in the functions and variables that they lead to.
  [[nodiscard]] std::unordered_set<std::string_view> reached_by_kernels() const;

  // The names in `ends`, and the user's functions without a body, that `function` leads to through other functions.
  [[nodiscard]] Strings ends_reached(const LoweredFunction& function, const std::set<std::string_view>& ends) const;

  // The classes that brought a vtable pointer into the class of this vtable; all such classes for an unknown one.
  [[nodiscard]] Strings polymorphic_roots(std::string_view vtable) const;

  // Those of the classes that `text` names.
  [[nodiscard]] Strings polymorphic_roots_in(std::string_view text) const;

  // The user's constants that point at a string, which the optimiser puts in their place.
  [[nodiscard]] std::set<std::string_view> string_pointers() const;

 private:
  struct Class {
    bool has_vtable_pointer = false;
    Strings bases;
  };

  [[nodiscard]] std::unordered_set<std::string_view> words_used_by(From from) const;
  [[nodiscard]] Strings roots_of(Strings classes) const;
  void read_variable(std::string_view file, std::string_view line, ToolkitHeaders& headers);
  void read_members(std::string_view line, Class& type);

  std::vector<LoweredFunction> functions_;
  std::map<std::string_view, std::optional<size_t>> users_functions_;  // The place of each one's body, if it has one.
  std::map<std::string, LoweredVariable, std::less<>> variables_;
  std::map<std::string, Class, std::less<>> classes_;  // By mangled type name.
  std::set<std::string_view> const_types_;
  mutable std::map<From, std::unordered_set<std::string_view>> used_words_;
};

}  // namespace autordc
