#include "autordc/record/host_use.hpp"
#include "autordc/binary/host_symbols.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {

namespace {

// Of `words`, the one that stands last in the text. Empty if none is there.
std::string_view last_of(std::string_view text, std::initializer_list<std::string_view> words) {
  const auto end_of = [text](std::string_view word) { return text.rfind(word) + 1; };
  const std::string_view last = std::ranges::max(words, {}, end_of);
  return end_of(last) > 0 ? last : "";
}

}  // namespace

RuntimeCalls::RuntimeCalls(std::string_view object) {
  for (const HostSymbol& symbol : read_host_symbols(object)) {
    if (symbol.defined) continue;
    const std::string_view name = symbol.name;
    configures_kernels |= starts_with_any(name, {"cudaFuncSet", "cudaKernelSet", "cuFuncSet", "cuKernelSet"});
    if (!is_symbol_function(name)) continue;
    to_variables.stores |= contains(name, "ToSymbol");
    to_variables.loads |= contains(name, "FromSymbol");
    to_variables.leaks |= name == "cudaGetSymbolAddress";
  }
}

// The toolkit's and the system's headers are left out, as they have many a `count` and `value` of their own.
std::vector<HostMention> HostUses::mentions(std::string_view identifier, std::string_view defining_file) {
  if (!text_) text_.emplace(transcript_.host_text());
  const bool is_among_systems = headers_.is_beside_implicit_header(defining_file);
  std::vector<HostMention> found = mentions_in_host_code(text_->bytes(), identifier);
  std::erase_if(found, [&](const HostMention& mention) {
    return headers_.contains(mention.file) || (!is_among_systems && headers_.is_beside_implicit_header(mention.file));
  });
  return found;
}

// The text tells which call has the variable, and the object whether that call was compiled. A variable that is in no
// such call goes through some function of the user's.
ptx::Access HostUses::access_to(const RegisteredVariable& variable, const LoweredVariable& definition) {
  if (definition.is_managed) return {.leaks = true};

  const ptx::Access& possible = calls_.to_variables;
  ptx::Access access;
  for (const HostMention& mention : mentions(variable.identifier, definition.file)) {
    const std::string_view call = last_of(mention.before, {"ToSymbol", "FromSymbol", "GetSymbolAddress"});
    access.stores |= possible.stores && call == "ToSymbol";
    access.loads |= possible.loads && call == "FromSymbol";
    access.leaks |= possible.leaks && call == "GetSymbolAddress";
  }
  if (access.stores || access.loads || access.leaks) return access;
  return possible.stores || possible.loads ? possible : ptx::Access{.leaks = true};
}

// A launch is lowered to "(configuration) ? (void)0 : kernel(arguments)". A kernel whose address is kept may get both.
ptx::Access HostUses::access_to_kernel(std::string_view name) {
  if (!calls_.configures_kernels) return {.loads = true};
  const auto [known, is_new] = kernels_.try_emplace(template_identifier(name));
  ptx::Access& access = known->second;
  if (!is_new) return access;

  for (const HostMention& mention : mentions(known->first, {})) {
    const std::string_view use =
        last_of(mention.before, {"cudaFuncSet", "cudaFuncGet", "cudaOccupancy", "(void)0 :", "cudaLaunch", "void "});
    access.stores |= use == "cudaFuncSet" || use.empty();
    access.loads |= use == "(void)0 :" || use == "cudaLaunch" || use.empty();
  }
  return access;
}

HostUse HostUses::of(const RegisteredVariable& variable, const LoweredVariable* definition, bool is_from_header) {
  const auto [known, is_new] = known_.try_emplace(variable.name, HostUse::Some);
  if (!is_new) return known->second;

  const std::optional<bool> is_shadow_used = shadows_.is_used(variable.name);
  if (is_shadow_used == false) return known->second = HostUse::None;
  const bool may_stay_in_header = is_from_header && !variable.is_extern;
  if (is_shadow_used.has_value() && !may_stay_in_header) return HostUse::Some;

  const std::string file(definition != nullptr ? definition->file : "");
  const std::vector<HostMention> found = mentions(variable.identifier, file);

  // Where the object cannot tell, any mention beyond the declaration counts as a use.
  const size_t declarations = definition != nullptr && definition->from_toolkit ? 0 : 1;
  if (!is_shadow_used.has_value() && found.size() <= declarations) return known->second = HostUse::None;

  const auto is_in_its_file = [&file](const HostMention& mention) { return mention.file == file; };
  const bool stays_in_header = may_stay_in_header && !found.empty() && std::ranges::all_of(found, is_in_its_file);
  return known->second = stays_in_header ? HostUse::OnlyInItsHeader : HostUse::Some;
}

}  // namespace autordc
