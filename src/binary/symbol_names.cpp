#include "autordc/binary/symbol_names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace autordc {

Strings relocatable_names(std::string_view name, const std::string& whole_program_id,
                          const std::string& relocatable_id) {
  std::string renamed(name);
  for (const std::string_view scope : {"_INTERNAL", "_GLOBAL__N_"}) {
    const auto component = [scope](const std::string& id) {
      return fmt::format("{}{}{}", scope.size() + id.size(), scope, id);
    };
    renamed = replace_all(renamed, component(whole_program_id), component(relocatable_id));
  }
  return {fmt::format("__nv_static_{}_{}_{}", relocatable_id.size(), relocatable_id, renamed), renamed};
}

std::string_view without_static_prefix(std::string_view name) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!name.starts_with(kPrefix)) return name;

  const size_t id_length = leading_number(name.substr(kPrefix.size()));
  if (id_length >= name.size()) return name;
  return name.substr(std::min(name.size(), fmt::format("{}{}__", kPrefix, id_length).size() + id_length));
}

std::string demangle(std::string_view name) {
  std::string mangled(without_static_prefix(name));
  if (!mangled.starts_with("_Z")) return mangled;

  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
  return readable ? std::string(readable.get()) : mangled;
}

std::string demangle_type(std::string_view type) {
  const std::string readable = demangle(fmt::format("_ZTS{}", type));
  return readable.starts_with("_Z") ? std::string(type) : replace_all(readable, "typeinfo name for ", "");
}

// The name follows a hash and its own length. All its punctuation has become underscores.
std::string source_in_module_id(std::string_view id) {
  const size_t length_at = id.find('_', 1) + 1;
  const size_t name_at = id.find('_', length_at) + 1;
  const size_t length = leading_number(id.substr(length_at));
  if (length_at == 0 || name_at == 0 || length == 0) return std::string(id);

  std::string name(id.substr(name_at, length));
  if (const size_t dot = name.rfind('_'); dot != std::string::npos) name[dot] = '.';
  return name;
}

std::string_view without_parameters(std::string_view readable) {
  // From the last parenthesis back to the one that opens it.
  size_t end = readable.rfind(')');
  for (size_t depth = 0; end != std::string::npos; --end) {
    depth += static_cast<size_t>(readable[end] == ')');
    if (readable[end] == '(' && --depth == 0) break;
  }
  return readable.substr(0, end);
}

bool is_template_instance(std::string_view name) {
  std::string readable(without_parameters(demangle(name)));
  for (const char* spelling : {"operator<=>", "operator<<", "operator<"})
    readable = replace_all(readable, spelling, "");
  return contains(readable, "<");
}

bool is_same_function(std::string_view device_name, std::string_view host_name) {
  // "sr" starts a dependent name in a mangled one.
  const size_t scope = device_name.find("sr");
  if (scope == std::string_view::npos) return device_name == host_name;
  return host_name.starts_with(device_name.substr(0, scope + 2)) && demangle(device_name) == demangle(host_name);
}

bool is_symbol_function(std::string_view name) {
  return starts_with_any(name,
                         {"cudaMemcpyToSymbol", "cudaMemcpyFromSymbol", "cudaGetSymbol", "cudaGetFuncBySymbol"}) ||
         (name.starts_with("cudaGraph") && name.ends_with("Symbol"));
}

bool is_vtable(std::string_view name) { return starts_with_any(without_static_prefix(name), {"_ZTV", "_ZTC"}); }

bool is_class_data(std::string_view name) { return without_static_prefix(name).starts_with("_ZT"); }

std::string template_identifier(std::string_view name) {
  const std::string readable = demangle(name);
  const std::string scoped = readable.substr(0, readable.find('<'));
  return scoped.substr(scoped.find_last_of(": ") + 1);
}

// PTX allows no dot in a name, so the suffix with which compilers mark a clone cannot be used. The copy is mangled as
// if it were local to a C function, which leaves the back references in the rest of the name as they are. A thunk's
// name has its offsets and then its function's name.
std::string name_in_scope(std::string_view scope, std::string_view name) {
  const std::string local = fmt::format("Z{}{}E", scope.size(), scope);
  if (!name.starts_with("_Z")) return fmt::format("_Z{}{}{}", local, name.size(), name);

  const bool is_thunk = starts_with_any(name, {"_ZTh", "_ZTv", "_ZTc"}) && contains(name, "_N");
  const size_t start = is_thunk ? name.find("_N") + 1 : 2;
  return fmt::format("{}{}{}", name.substr(0, start), local, name.substr(start));
}

// A private name has one of these two scopes, which the front end makes. They start with an underscore and a capital,
// as no user's name may. The same letters may stand in the midst of a user's name, but there no length precedes them.
bool is_private_name(std::string_view name) {
  constexpr size_t kHashDigits = 8;  // A module ID starts with a hash.
  for (const std::string_view scope : {"_INTERNAL_", "_GLOBAL__N_"}) {
    for (size_t at = name.find(scope); at != std::string_view::npos; at = name.find(scope, at + 1)) {
      const bool starts_component = at == 0 || (is_digit(name[at - 1]) && contains(name.substr(0, at), "_Z"));
      const bool has_id = name.substr(at + scope.size()).find_first_not_of("0123456789abcdef") == kHashDigits;
      if (starts_component && (has_id || scope != "_INTERNAL_")) return true;
    }
  }
  return false;
}

std::string name_in_source(std::string_view name) {
  std::string readable = demangle(name);
  for (size_t at = readable.find("_INTERNAL_"); at != std::string::npos; at = readable.find("_INTERNAL_", at)) {
    const size_t end = readable.find("::", at);
    const bool starts_word = at == 0 || !is_word_character(readable[at - 1]);
    if (starts_word && end != std::string::npos && is_private_name(readable.substr(at, end - at))) {
      readable.erase(at, end + 2 - at);
    } else {
      ++at;
    }
  }
  return readable;
}

bool is_toolkits_name(std::string_view name) {
  return starts_with_any(
      name, {"__cuda", "__nv", "_ZN4cuda", "_ZZN4cuda", "_ZN3cub", "_ZN6thrust", "_ZN18cooperative_groups"});
}

bool is_driver_function(std::string_view name) {
  return is_one_of(name, {"vprintf", "malloc", "free", "__assertfail"});
}

bool may_be_supplied_by_toolkit(std::string_view name) {
  return is_driver_function(name) || starts_with_any(name, {"cuda", "cnp", "__"});
}

bool is_graph_function(std::string_view name) {
  return is_one_of(
      name, {"cudaGraphLaunch", "cudaGraphSetConditional", "cudaGraphKernelNodeSetParam",
             "cudaGraphKernelNodeSetEnabled", "cudaGraphKernelNodeSetGridDim", "cudaGraphKernelNodeUpdatesApply"});
}

bool is_device_launch(std::string_view name) {
  if (name.ends_with("_ptsz")) name.remove_suffix(5);
  return is_one_of(name,
                   {"cudaLaunchDevice", "cudaLaunchDeviceV2", "__cudaCDP2LaunchDevice", "__cudaCDP2LaunchDeviceV2"});
}

bool is_stubbed_runtime_function(std::string_view name) {
  const std::string_view prefix = name.starts_with("cuda") ? "cuda" : "__cudaCDP2";
  return name.starts_with(prefix) &&
         is_one_of(name.substr(prefix.size()),
                   {"Malloc", "FuncGetAttributes", "DeviceGetAttribute", "GetDevice",
                    "OccupancyMaxActiveBlocksPerMultiprocessor", "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags"});
}

}  // namespace autordc
