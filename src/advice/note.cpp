#include "autordc/advice/note.hpp"

#include <map>

namespace autordc::advice {

std::string Note::text() const { return fmt::format("{}\n{}\nfix: {}", problem, join(evidence, "\n"), fix); }

Strings messages_of(const std::vector<Note>& notes) {
  constexpr size_t kMostNotes = 5;
  constexpr size_t kMostAlike = 3;
  constexpr size_t kMostListed = 20;

  std::vector<Note> shown;
  Strings left_out;
  std::map<std::string_view, Strings> others_by_fix;
  for (const Note& note : notes) {
    const auto [others, is_new] = others_by_fix.try_emplace(note.fix);
    if (!is_new) {
      others->second.push_back(note.subject);
    } else if (shown.size() < kMostNotes) {
      shown.push_back(note);
    } else {
      left_out.push_back(note.subject);
    }
  }
  if (!left_out.empty()) {
    shown.push_back({"", "this link has " + counted(left_out.size(), "more problem"), abridged(left_out, kMostListed),
                     "mend those above, and link again for advice on these"});
  }

  Strings messages;
  for (Note& note : shown) {
    const Strings& others = others_by_fix[note.fix];
    if (!others.empty()) note.evidence.push_back("likewise: " + some_of(others, kMostAlike));
    messages.push_back(note.text());
  }
  return messages;
}

std::string some_of(Strings items, size_t most) {
  if (items.size() <= most) return join(items, ", ");
  const size_t rest = items.size() - most;
  items.resize(most);
  return fmt::format("{} and {} more", join(items, ", "), rest);
}

Strings abridged(Strings items, size_t most) {
  if (items.size() <= most) return items;
  items[most] = fmt::format("and {} more", items.size() - most);
  items.resize(most + 1);
  return items;
}

std::string counted(size_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}s", count, noun);
}

Strings target_names(const std::vector<Target>& targets) {
  Strings names;
  for (const Target& target : targets) names.push_back(target.name());
  sort_unique(names);
  return names;
}

}  // namespace autordc::advice
