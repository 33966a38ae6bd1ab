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

bool is_whole_stub(std::string_view stub) {
  // The constructor is declared at the start, and defined at the end.
  return stub.ends_with(" diagnostic pop\n") && count_word(stub, kRegistrationConstructor) == 2;
}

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

std::map<std::string, size_t> count_in_host_code(std::string_view text, std::string_view identifier) {
  std::map<std::string, size_t> counts;
  bool in_device_code = false;  // The front end leaves it between "#if 0" and "#endif".
  for_each_source_line(text, [&](std::string_view file, std::string_view line) {
    if (line.starts_with("#if 0") || line.starts_with("#endif")) in_device_code = line.starts_with("#if 0");
    if (const size_t count = in_device_code ? 0 : count_word(line, identifier)) counts[std::string(file)] += count;
  });
  return counts;
}

}  // namespace autordc
