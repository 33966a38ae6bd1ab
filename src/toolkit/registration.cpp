#include "autordc/toolkit/registration.hpp"

#include "autordc/support/error.hpp"

namespace autordc {
namespace {

// `arguments` is such as "_ZN2ns5tableE,::ns::table), 1, 16UL, 1, 0".
RegisteredVariable read_variable(std::string_view arguments) {
  size_t end = arguments.size();
  for (int numbers = 0; numbers < 4 && end != std::string_view::npos; ++numbers) end = arguments.rfind(", ", end - 1);
  const size_t comma = arguments.find(',');
  if (end == std::string_view::npos || comma >= end) throw FormatError("a variable is registered in an unknown way");
  std::string_view spelled = arguments.substr(comma + 1, end - comma - 1);
  spelled = spelled.substr(0, spelled.find_first_of("<)"));
  return {std::string(arguments.substr(0, comma)), std::string(trim(spelled.substr(spelled.rfind(':') + 1))),
          leading_number(arguments.substr(end + 2)) == 1};
}

}  // namespace

std::vector<RegisteredVariable> registered_variables(std::string_view stub) {
  constexpr std::string_view kShadow = "__shadow_var(";
  if (!contains(stub, kRegistrationConstructor)) throw FormatError("device code is registered in an unknown way");
  std::vector<RegisteredVariable> variables;
  for (size_t at = stub.find(kShadow); at != std::string_view::npos; at = stub.find(kShadow, at)) {
    at += kShadow.size();
    variables.push_back(read_variable(stub.substr(at, stub.find(");", at) - at)));
  }
  if (variables.size() !=
      count_word(stub, "__cudaRegisterVariable") + count_word(stub, "__cudaRegisterManagedVariable")) {
    throw FormatError("a variable is registered in an unknown way");
  }
  return variables;
}

size_t count_in_host_code(std::string_view text, std::string_view identifier, ToolkitHeaders& headers) {
  size_t count = 0;
  bool in_device_code = false;  // The front end leaves it between "#if 0" and "#endif".
  for_each_source_line(text, [&](std::string_view file, std::string_view line) {
    if (line.starts_with("#if 0") || line.starts_with("#endif")) in_device_code = line.starts_with("#if 0");
    if (in_device_code || !contains(line, identifier)) return;
    const bool is_systems = contains(file, "/include/c++/") || contains(file, "/bits/") ||
                            fs::path(file).parent_path() == "/usr/include" || headers.contains(file);
    if (!is_systems) count += count_word(line, identifier);
  });
  return count;
}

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

bool is_driver_function(std::string_view name) {
  return is_one_of(name, {"vprintf", "malloc", "free", "__assertfail"});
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
