#include "autordc/record/host_use.hpp"

#include "autordc/support/files.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

// The toolkit's and the system's headers are left out, as they have many a `count` and `value` of their own.
std::map<std::string, size_t> HostUses::mentions(const RegisteredVariable& variable, std::string_view defining_file) {
  const bool is_among_systems = headers_.is_beside_implicit_header(defining_file);
  auto counts = count_in_host_code(MappedFile(transcript_.host_text()).bytes(), variable.identifier);
  std::erase_if(counts, [&](const auto& count) {
    return headers_.contains(count.first) || (!is_among_systems && headers_.is_beside_implicit_header(count.first));
  });
  return counts;
}

HostUse HostUses::of(const RegisteredVariable& variable, const LoweredVariable* definition, bool is_from_header) {
  const auto [known, is_new] = known_.try_emplace(variable.name, HostUse::Some);
  if (!is_new) return known->second;

  const std::optional<bool> is_shadow_used = shadows_.is_used(variable.name);
  if (is_shadow_used == false) return known->second = HostUse::None;
  const bool may_stay_in_header = is_from_header && !variable.is_extern;
  if (is_shadow_used.has_value() && !may_stay_in_header) return HostUse::Some;

  const std::string file(definition != nullptr ? definition->file : "");
  const std::map<std::string, size_t> counts = mentions(variable, file);
  size_t count = 0;
  for (const auto& [name, in_file] : counts) count += in_file;

  // Where the object cannot tell, any mention beyond the declaration counts as a use.
  const size_t declarations = definition != nullptr && definition->from_toolkit ? 0 : 1;
  if (!is_shadow_used.has_value() && count <= declarations) return known->second = HostUse::None;

  const bool stays_in_header = may_stay_in_header && counts.size() == 1 && counts.contains(file);
  return known->second = stays_in_header ? HostUse::OnlyInItsHeader : HostUse::Some;
}

}  // namespace autordc
