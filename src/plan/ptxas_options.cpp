#include "autordc/plan/ptxas_options.hpp"

namespace autordc::plan {
namespace {

Strings with_values_attached(const Strings& words) {
  Strings options;
  for (const std::string& word : words) {
    if (word.starts_with('-') || options.empty()) {
      options.push_back(word);
    } else {
      options.back() += ' ' + word;
    }
  }
  return options;
}

std::string_view name_of(std::string_view option) {
  option = option.substr(0, option.find_first_of("= "));
  return option.substr(std::min(option.size(), option.find_first_not_of('-')));
}

// Such an option changes only messages, line information, or the time that ptxas takes.
bool leaves_code_alone(std::string_view name) {
  return starts_with_any(name, {"warn", "suppress-"}) ||
         is_one_of(name, {"v", "verbose", "w", "disable-warnings", "Werror", "generate-line-info", "lineinfo",
                          "split-compile"});
}

bool is_about_fusing(const std::string& option) { return name_of(option) == "fmad"; }

}  // namespace

PtxasOptions::PtxasOptions(const CodeOptions& options) {
  for (const std::string& option : with_values_attached(without_fusing_ban(options))) {
    if (name_of(option) == "maxrregcount") {
      register_cap = leading_number(option.substr(option.find_first_of("= ") + 1));
    } else if (!is_one_of(option, {"-O3", "--opt-level=3", "--opt-level 3"}) && !leaves_code_alone(name_of(option))) {
      shaping.push_back(option);
    }
  }
  sort_unique(shaping);
}

// The borrower may have more options than the lender, but not one about fusing, which would change the results.
bool may_be_assembled_with(const PtxasOptions& lender, const PtxasOptions& borrower) {
  return std::ranges::includes(borrower.shaping, lender.shaping) &&
         std::ranges::count_if(borrower.shaping, is_about_fusing) ==
             std::ranges::count_if(lender.shaping, is_about_fusing);
}

bool lowers_register_cap(const Strings& options, size_t cap) {
  const size_t own = PtxasOptions({.ptxas = options}).register_cap;
  return own == 0 || cap < own;
}

Strings without_fusing_ban(const CodeOptions& options) {
  Strings words = options.ptxas;

  const auto is_ban = [](const std::string& name, const std::string& value) {
    return name == "--fmad" && value == "false";
  };
  const auto found = std::ranges::adjacent_find(words, is_ban);
  if (found != words.end() && has(options.floating_point, "-fma=0")) words.erase(found, found + 2);
  return words;
}

}  // namespace autordc::plan
