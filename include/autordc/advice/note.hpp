// One piece of advice, and the rules for how much of it is shown.
#pragma once

#include "autordc/binary/target.hpp"

namespace autordc::advice {

struct Note {
  std::string subject;  // Stands for the note where it is folded into another.
  std::string problem;
  Strings evidence;
  std::string fix;

  [[nodiscard]] std::string text() const;
};

// Notes with one fix become one message, and those past the first few are only listed.
Strings messages_of(const std::vector<Note>& notes);

// Such as "a, b and 3 more".
std::string some_of(Strings items, size_t most);

// The same as a list, whose last item is "and 3 more".
Strings abridged(Strings items, size_t most);

// Such as "1 file" or "2 files".
std::string counted(size_t count, std::string_view noun);

Strings target_names(const std::vector<Target>& targets);
inline std::string target_list(const std::vector<Target>& targets) { return join(target_names(targets), ", "); }

}  // namespace autordc::advice
