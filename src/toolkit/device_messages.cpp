#include "autordc/toolkit/device_messages.hpp"

#include <set>

#include "autordc/binary/symbol_names.hpp"

namespace autordc {
namespace {

constexpr std::string_view kUndefinedReference = "Undefined reference to '";

// The names that follow any of `leads`, up to the closing quote, each once.
Strings quoted_after(std::string_view errors, std::initializer_list<std::string_view> leads) {
  Strings names;
  std::set<std::string_view> seen;
  for (const std::string_view lead : leads) {
    for (size_t at = errors.find(lead); at != std::string_view::npos; at = errors.find(lead, at)) {
      at += lead.size();
      const std::string_view name = errors.substr(at, errors.find('\'', at) - at);
      if (seen.insert(name).second) names.emplace_back(name);
    }
  }
  return names;
}

}  // namespace

// These notes have three causes: nvlink is told to leave things out, twins leave the register cap to ptxas, and pieces
// of different kinds are linked together.
std::string without_notes_on_our_doing(std::string_view text) {
  std::string kept;
  std::set<std::string_view> warnings;
  for (const std::string_view line : lines_of(text)) {
    const bool is_about_our_doing =
        contains(line, "Info: no reference to") || contains(line, "Some objects do not have '-maxrregcount'") ||
        contains(line, "so doing partial LTO") || contains(line, "-ewp compiled objects should only link with");
    const bool is_repeated = has_nvlink_warning(line) && !warnings.insert(line).second;
    if (!line.empty() && !is_about_our_doing && !is_repeated) kept += fmt::format("{}\n", line);
  }
  return kept;
}

bool has_nvlink_warning(std::string_view text) { return contains(text, "nvlink warning"); }

bool has_undefined_reference(std::string_view errors) { return contains(errors, kUndefinedReference); }

Strings missing_symbols(std::string_view errors) {
  return quoted_after(errors, {kUndefinedReference, "Unresolved extern function '", "Unresolved extern variable '"});
}

Strings duplicate_symbols(std::string_view errors) { return quoted_after(errors, {"Multiple definition of '"}); }

bool names_user(std::string_view errors, std::string_view symbol, std::string_view file) {
  return contains(errors, fmt::format("{}' in '{}'", symbol, file));
}

bool has_constant_overflow(std::string_view errors) { return contains(errors, "too much global constant data"); }

bool has_clash(std::string_view errors) { return !duplicate_symbols(errors).empty() || has_constant_overflow(errors); }

bool leaves_out_code(std::string_view errors) { return contains(errors, "SM Arch ('"); }

bool has_elflink_error(std::string_view errors) { return contains(errors, "elfLink"); }

bool has_ptxas_error(std::string_view errors) {
  return contains(errors, "ptxas error") || contains(errors, "ptxas fatal");
}

bool lacks_function_for_address(std::string_view errors) { return contains(errors, "Cannot take address of function"); }

CodeOrigin origin_of_refused_code(std::string_view errors) {
  if (contains(errors, "newer than toolkit") || contains(errors, "Unsupported .version"))
    return CodeOrigin::NewerToolkit;

  // CUDA 12.0 misreads a newer cubin's header as that of a 32-bit one.
  const bool is_other =
      contains(errors, "is incompatible with target ABI version") || contains(errors, "size does not match target");
  return is_other ? CodeOrigin::OtherToolkit : CodeOrigin::NoComplaint;
}

std::string with_names_demangled(std::string_view errors) {
  std::string text;
  for (size_t open = errors.find("'_Z"); open != std::string_view::npos; open = errors.find("'_Z")) {
    const size_t close = std::min(errors.size(), errors.find('\'', open + 1));
    text += fmt::format("{}{}", errors.substr(0, open + 1), demangle(errors.substr(open + 1, close - open - 1)));
    errors.remove_prefix(close);
  }
  return text.append(errors);
}

// Such as "entry function 'k' with max regcount of 32 calls function 'f' with regcount of 78".
std::vector<RegisterShortage> register_shortages(std::string_view errors) {
  std::vector<RegisterShortage> shortages;
  for (const std::string_view line : lines_of(errors)) {
    const Strings names = quoted_after(line, {"function '"});
    constexpr std::string_view kCount = "regcount of ";
    if (names.size() != 2 || line.find(kCount) == line.rfind(kCount)) continue;

    const auto count_at = [&](size_t at) { return leading_number(line.substr(at + kCount.size())); };
    shortages.push_back({names[0], count_at(line.find(kCount)), names[1], count_at(line.rfind(kCount))});
  }
  return shortages;
}

}  // namespace autordc
