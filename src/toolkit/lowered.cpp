#include "autordc/toolkit/lowered.hpp"

#include <unordered_map>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/support/graph.hpp"

namespace autordc {
namespace {

// Attributes may stand before a declaration's keyword. In a statement, the same text is inside a string.
bool has_keyword(std::string_view line, std::string_view keyword) {
  const size_t at = find_part(line, keyword);
  return at != std::string_view::npos && std::ranges::count(line.substr(0, at), '"') % 2 == 0;
}

// As take_word, but attributes and their arguments are passed over.
std::optional<std::string_view> take_identifier(std::string_view& text) {
  while (const std::optional<std::string_view> word = take_word(text)) {
    if (!text.starts_with('(') || !is_one_of(*word, {"___device__", "__attribute__", "__launch_bounds__", "__align__"}))
      return word;

    int depth = 0;
    while (const std::optional<Token> token = take_token(text)) {
      if (token == "(") ++depth;
      if (token == ")" && --depth == 0) break;
    }
  }
  return std::nullopt;
}

std::vector<std::string_view> identifiers_in(std::string_view text) {
  std::vector<std::string_view> words;
  while (const std::optional<std::string_view> word = take_identifier(text)) words.push_back(*word);
  return words;
}

// The text of each function or variable, by name.
using TextsByName = std::unordered_multimap<std::string_view, std::string_view>;

// Every word in `starts`, and in the `others` that those lead to. A definition's own name is no use of it.
std::unordered_set<std::string_view> words_reached(const TextsByName& starts, const TextsByName& others) {
  std::unordered_set<std::string_view> reached;
  std::vector<std::pair<std::string_view, std::string_view>> pending(starts.begin(), starts.end());
  while (!pending.empty()) {
    const auto [name, text] = pending.back();
    pending.pop_back();
    for (const std::string_view word : identifiers_in(text)) {
      if (word == name || !reached.insert(word).second) continue;
      const auto [first, last] = others.equal_range(word);
      pending.insert(pending.end(), first, last);
    }
  }
  return reached;
}

// The first identifier that one of `followers` follows.
std::optional<std::string_view> declared_name(std::string_view line, std::string_view followers) {
  while (const std::optional<std::string_view> word = take_identifier(line)) {
    if (!line.empty() && has(followers, line[0])) return word;
    if (followers != "(" && starts_with_any(line, {" =", " __attribute__"})) return word;
  }
  return std::nullopt;
}

bool declares_const(std::string_view before_name, const std::set<std::string_view>& const_types) {
  const size_t star = before_name.rfind('*');
  const std::string_view qualifiers = before_name.substr(star == std::string_view::npos ? 0 : star);

  const auto is_const = [&](std::string_view word) { return word == "const" || const_types.contains(word); };
  return std::ranges::any_of(identifiers_in(qualifiers), is_const) && count_word(qualifiers, "volatile") == 0;
}

// "__SO__" marks a class as it is laid out inside a derived one.
std::string mangled_type(std::string_view name) {
  if (name.starts_with("__SO__")) return std::string(name.substr(6));
  return name.starts_with("_Z") ? std::string(name.substr(2)) : fmt::format("{}{}", name.size(), name);
}

// The front end's own variables have reserved names.
bool may_be_external(std::string_view name, const LoweredVariable& variable) {
  const bool is_temporary =
      name.starts_with("__T") && name.find_first_not_of("0123456789", 3) == std::string_view::npos;
  return !is_temporary && !starts_with_any(name, {"_ZZ", "_ZT", "_ZG", "__nv_"}) && !is_private_name(name) &&
         !variable.from_toolkit;
}

}  // namespace

LoweredCode::LoweredCode(std::string_view text, ToolkitHeaders& headers) {
  Class* open_class = nullptr;
  bool in_function = false;

  for_each_source_line(text, [&](std::string_view file, std::string_view line) {
    const bool is_kernel = has_keyword(line, "__global__ ");
    if (is_kernel || has_keyword(line, "___device__(")) {
      // The start of a function, or only its declaration.
      in_function = !line.ends_with(';') || contains(line, "{");
      const bool from_toolkit = headers.contains(file);
      if (from_toolkit && !in_function) return;

      const std::string_view name = declared_name(line, "(").value_or("");
      if (!from_toolkit) users_functions_.try_emplace(name);
      if (!from_toolkit && in_function) users_functions_[name] = functions_.size();
      if (in_function)
        functions_.push_back({name, line, is_kernel, contains(line, " __inline__ "), from_toolkit, file});
    } else if (in_function) {
      functions_.back().text = {functions_.back().text.begin(), line.end()};
    } else if (find_part(line, " __var_used__ ") != std::string_view::npos) {
      read_variable(file, line, headers);
    } else if (open_class == nullptr && line.starts_with("typedef ")) {
      const std::optional<std::string_view> name = declared_name(line, "[;");
      if (name && declares_const({line.begin(), name->begin()}, const_types_)) const_types_.insert(*name);
    } else if (open_class != nullptr || (line.starts_with("struct ") && contains(line, "{"))) {
      std::string_view rest = line.substr(std::min<size_t>(line.size(), 6));
      if (open_class == nullptr) open_class = &classes_[mangled_type(take_identifier(rest).value_or(""))];
      read_members(line, *open_class);
      if (contains(line, "}")) open_class = nullptr;
    }
  });
}

void LoweredCode::read_variable(std::string_view file, std::string_view line, ToolkitHeaders& headers) {
  const std::optional<std::string_view> name = declared_name(line.substr(line.find(" __var_used__ ") + 14), "[;)");
  if (!name) return;

  const std::string_view head(line.begin(), name->begin());
  variables_[std::string(*name)] = {.text = line,
                                    .is_const = declares_const(head, const_types_),
                                    .from_toolkit = headers.contains(file),
                                    .file = file,
                                    .is_blank = !contains(line, "="),
                                    .is_shared = count_word(head, "__shared__") > 0,
                                    .is_managed = count_word(head, "__managed__") > 0};
}

// A base is a member, __b_BASE, or __v_BASE if it is virtual. Or its own members stand in its place, with that before
// their names, as in __b_5Outer___b_5Inner___vptr.
void LoweredCode::read_members(std::string_view line, Class& type) {
  constexpr std::string_view kPointer = "___vptr";
  for (std::string_view word : identifiers_in(line)) {
    if (word == "__vptr") type.has_vtable_pointer = true;
    if (!starts_with_any(word, {"__b_", "__v_"})) continue;

    const bool is_pointer = word.ends_with(kPointer);
    if (is_pointer) word.remove_suffix(kPointer.size());
    for (const std::string_view separator : {"___b_", "___v_"}) {
      if (const size_t inner = word.rfind(separator); inner != std::string_view::npos) word.remove_prefix(inner + 1);
    }

    type.bases.emplace_back(word.substr(std::min<size_t>(word.size(), 4)));
    if (is_pointer) classes_[type.bases.back()].has_vtable_pointer = true;
  }
}

const LoweredVariable* LoweredCode::variable(std::string_view name) const { return find_in(variables_, name); }

Strings LoweredCode::uninitialised_variables() const {
  Strings names;
  for (const auto& [name, variable] : variables_) {
    if (may_be_external(name, variable) && variable.is_blank && !variable.is_shared) names.push_back(name);
  }
  return names;
}

Strings LoweredCode::shared_variables() const {
  Strings names;
  for (const auto& [name, variable] : variables_) {
    if (may_be_external(name, variable) && variable.is_shared) names.push_back(name);
  }
  return names;
}

bool LoweredCode::reaches(const std::set<std::string_view>& names, From from) const {
  if (names.empty()) return false;

  const auto [known, is_new] = used_words_.try_emplace(from);
  if (is_new) known->second = words_used_by(from);
  return std::ranges::any_of(names, [&used = known->second](std::string_view name) { return used.contains(name); });
}

std::unordered_set<std::string_view> LoweredCode::words_used_by(From from) const {
  TextsByName starts;
  TextsByName others;
  for (const auto& [name, variable] : variables_) starts.emplace(name, variable.text);
  for (const LoweredFunction& function : functions_) {
    const bool is_start = function.is_kernel || (from == From::AnyUserCode && !function.from_toolkit);
    (is_start ? starts : others).emplace(function.name, function.text);
  }
  return words_reached(starts, others);
}

std::unordered_set<std::string_view> LoweredCode::reached_by_kernels() const {
  TextsByName kernels;
  TextsByName others;
  for (const auto& [name, variable] : variables_) others.emplace(name, variable.text);
  for (const LoweredFunction& function : functions_)
    (function.is_kernel ? kernels : others).emplace(function.name, function.text);
  return words_reached(kernels, others);
}

Strings LoweredCode::ends_reached(const LoweredFunction& function, const std::set<std::string_view>& ends) const {
  Strings reached;
  std::set<std::string_view> seen{function.name};
  for (std::vector<std::string_view> pending{function.text}; !pending.empty();) {
    const std::string_view text = pending.back();
    pending.pop_back();

    for (const std::string_view word : identifiers_in(text)) {
      const auto callee = users_functions_.find(word);
      const bool is_end = ends.contains(word);
      if ((!is_end && callee == users_functions_.end()) || !seen.insert(word).second) continue;

      if (is_end || !callee->second) {
        reached.emplace_back(word);
      } else {
        pending.push_back(functions_[*callee->second].text);
      }
    }
  }
  return reached;
}

Strings LoweredCode::roots_of(Strings classes) const {
  Strings roots;
  reachable(std::move(classes), [&](const std::string& name) {
    const Class* type = find_in(classes_, name);
    if (type == nullptr) return Strings();
    if (type->has_vtable_pointer) roots.push_back(name);
    return type->bases;
  });
  sort_unique(roots);
  return roots;
}

// A vtable's name is "_ZTV" and then its class's.
Strings LoweredCode::polymorphic_roots(std::string_view vtable) const {
  Strings roots = roots_of({std::string(vtable.substr(std::min<size_t>(vtable.size(), 4)))});
  if (!roots.empty()) return roots;
  for (const auto& [name, type] : classes_) {
    if (type.has_vtable_pointer) roots.push_back(name);
  }
  return roots;
}

Strings LoweredCode::polymorphic_roots_in(std::string_view text) const {
  Strings classes;
  for (const std::string_view word : identifiers_in(text)) classes.push_back(mangled_type(word));
  return roots_of(classes);
}

std::set<std::string_view> LoweredCode::string_pointers() const {
  std::set<std::string_view> names;
  for (const auto& [name, variable] : variables_) {
    if (variable.is_const && !variable.from_toolkit && contains(variable.text, "*)\"")) names.insert(name);
  }
  return names;
}

}  // namespace autordc
