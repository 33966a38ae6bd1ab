#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {

Strings relocatable_names(std::string_view name, const std::string& whole_program_id,
                          const std::string& relocatable_id) {
  std::string renamed(name);
  for (const std::string_view scope : {"_INTERNAL", "_GLOBAL__N_"}) {
    const auto component = [scope](const std::string& id) { return cat(scope.size() + id.size(), scope, id); };
    renamed = replace_all(renamed, component(whole_program_id), component(relocatable_id));
  }
  return {cat("__nv_static_", relocatable_id.size(), '_', relocatable_id, '_', renamed), renamed};
}

std::string_view without_static_prefix(std::string_view name) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!name.starts_with(kPrefix)) return name;
  const size_t id_length = leading_number(name.substr(kPrefix.size()));
  return name.substr(std::min(name.size(), cat(kPrefix, id_length, "__").size() + id_length));
}

bool is_same_function(std::string_view device_name, std::string_view host_name) {
  const size_t scope = device_name.find("sr");
  return device_name == host_name ||
         (scope != std::string_view::npos && host_name.starts_with(device_name.substr(0, scope + 2)) &&
          demangle(device_name) == demangle(host_name));
}

bool is_symbol_function(std::string_view name) { return name.starts_with("cuda") && contains(name, "Symbol"); }

// A user's name may have _INTERNAL_ in it too, but not followed by a module ID, which starts with eight hex digits.
bool is_private_name(std::string_view name) {
  constexpr std::string_view kScope = "_INTERNAL_";
  constexpr size_t kDigits = 8;
  for (size_t at = name.find(kScope); at != std::string_view::npos; at = name.find(kScope, at + 1)) {
    if (name.substr(at + kScope.size()).find_first_not_of("0123456789abcdef") == kDigits) return true;
  }
  return contains(name, "_GLOBAL__N_");
}

std::string name_in_source(std::string_view name) {
  const std::string readable = demangle(without_static_prefix(name));
  return readable.starts_with("_INTERNAL_") && is_private_name(readable) ? readable.substr(readable.find("::") + 2)
                                                                         : readable;
}

bool is_driver_function(std::string_view name) {
  return is_one_of(name, {"vprintf", "malloc", "free", "__assertfail"});
}

bool may_be_supplied_by_toolkit(std::string_view name) {
  return is_driver_function(name) || starts_with_any(name, {"cuda", "cnp", "__"});
}

bool is_device_launch(std::string_view name) { return contains(name, "cuda") && contains(name, "LaunchDevice"); }

bool is_stubbed_runtime_function(std::string_view name) {
  const size_t prefix = name.starts_with("__cudaCDP2") ? 10 : 4;
  return (prefix == 10 || name.starts_with("cuda")) &&
         is_one_of(name.substr(prefix),
                   {"Malloc", "FuncGetAttributes", "DeviceGetAttribute", "GetDevice",
                    "OccupancyMaxActiveBlocksPerMultiprocessor", "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags"});
}

}  // namespace autordc
