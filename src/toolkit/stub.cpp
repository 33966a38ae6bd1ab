#include "autordc/toolkit/stub.hpp"

#include "autordc/support/error.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

// `arguments` is such as "_ZN2ns5tableE,::ns::table), 1, 16UL, 1, 0". The first of the four numbers is 1 for an extern
// variable. They are found from the end, as a template's name may hold commas.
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

bool is_whole_stub(std::string_view stub) {
  // The constructor is declared at the start, and defined at the end.
  return stub.ends_with(" diagnostic pop\n") && count_word(stub, kRegistrationConstructor) == 2;
}

std::string without_count_of_temporaries(std::string_view stub) {
  constexpr std::string_view kHead = "__nv_cudaEntityRegisterCallback( void **__T";
  const size_t head = stub.find(kHead);
  if (head == std::string_view::npos) return std::string(stub);

  const std::string name = fmt::format("__T{}", leading_number(stub.substr(head + kHead.size())));
  const std::string body = replace_all(stub.substr(head), name + ')', "handle)");
  return fmt::format("{}{}", stub.substr(0, head), replace_all(body, name + ',', "handle,"));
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

}  // namespace autordc
