#include "autordc/commands/commands.hpp"
namespace autordc::commands {
int explain(const Strings&) { return 1; }
}  // namespace autordc::commands
