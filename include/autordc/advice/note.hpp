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

Strings target_names(const std::vector<Target>& targets);

}  // namespace autordc::advice
