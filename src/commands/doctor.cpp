#include "autordc/commands/commands.hpp"
namespace autordc::commands {
int doctor(const Strings&) { return 1; }
}  // namespace autordc::commands
