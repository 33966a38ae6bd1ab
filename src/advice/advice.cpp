#include "autordc/advice/advice.hpp"

namespace autordc::advice {

Strings for_host_compile(const std::string&, std::string_view) { return {}; }
Strings for_host_link(const Link&, std::string_view) { return {}; }
Strings for_device_link(const Link&, const DeviceFailure&) { return {}; }

}  // namespace autordc::advice
