// An nvcc command line, taken apart so that it can be changed and put together again in the same order.
#pragma once

#include <functional>

#include "autordc/options/nvcc_table.hpp"
#include "autordc/options/words.hpp"
#include "autordc/support/process.hpp"
#include "autordc/support/scratch.hpp"

namespace autordc {

// nvcc reads quotes differently in each of these places, so an argument goes back to where it came from.
enum class Origin { Prepended, CommandLine, OptionsFile, Appended };

struct Argument {
  const NvccOption* option = nullptr;  // Null for an input, and for an option that is not in the table.
  std::string value;                   // An input's path; all of an unknown option.
  bool is_input = false;
  Origin origin = Origin::CommandLine;
  Strings spelling;

  [[nodiscard]] bool is(OptionName name) const { return option != nullptr && option->name == name.text(); }
  [[nodiscard]] bool has_role(Role role) const { return option != nullptr && option->role == role; }
  [[nodiscard]] bool has_route(Route route) const { return option != nullptr && option->route == route; }
};

class NvccCommand {
 public:
  // `prepended` and `appended` are NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS. Options files are read.
  explicit NvccCommand(const Strings& words, std::string_view prepended = {}, std::string_view appended = {});

  [[nodiscard]] const std::vector<Argument>& arguments() const { return arguments_; }

  // False if a value or an options file is missing, which is nvcc's to report.
  [[nodiscard]] bool is_complete() const { return complete_; }

  [[nodiscard]] bool has(OptionName name) const;
  [[nodiscard]] bool has_role(Role role) const;
  [[nodiscard]] Strings values(OptionName name) const;
  [[nodiscard]] std::optional<std::string> value(OptionName name) const;  // The last one.
  [[nodiscard]] Strings inputs() const;
  [[nodiscard]] bool is_cuda_source(const std::string& input) const;

  NvccCommand& remove(std::initializer_list<OptionName> names);
  NvccCommand& remove_if(const std::function<bool(const Argument&)>& unwanted);
  NvccCommand& add(const Strings& words);
  NvccCommand& add_first(const Strings& words);
  NvccCommand& add_last(const Strings& words);  // Even after NVCC_APPEND_FLAGS. The words must need no quotes.
  void replace_input(size_t argument, const std::string& path);
  void move_inputs_to_options_file();

  // The command that runs `nvcc` on these arguments. It may write options files to `scratch`.
  [[nodiscard]] Command invocation(const fs::path& nvcc, Scratch& scratch) const;

 private:
  void parse(const std::vector<Word>& words, Origin origin, int depth = 0);
  Argument read_argument(const std::vector<Word>& words, size_t& at);

  OptionsFileReader files_;
  std::vector<Argument> arguments_;
  bool complete_ = true;
};

}  // namespace autordc
