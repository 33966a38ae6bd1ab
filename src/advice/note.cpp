#include "autordc/advice/note.hpp"

namespace autordc::advice {
namespace {

constexpr size_t kMostNotes = 5;
constexpr size_t kMostAlike = 3;
constexpr size_t kMostListed = 20;

struct Group {
  Note first;
  Strings others;
};

std::vector<Group> by_fix(const std::vector<Note>& notes) {
  std::vector<Group> groups;
  for (const Note& note : notes) {
    const auto same = std::ranges::find_if(groups, [&note](const Group& group) { return group.first.fix == note.fix; });
    same == groups.end() ? groups.push_back({note, {}}) : same->others.push_back(note.subject);
  }
  return groups;
}

Note summary_of(const Strings& subjects) {
  Note note{
      "", fmt::format("this link has {}{}", subjects.size(), subjects.size() == 1 ? " more problem" : " more problems"),
      subjects, "mend those above, and link again for advice on these"};
  if (subjects.size() > kMostListed) {
    note.evidence.resize(kMostListed);
    note.evidence.push_back(fmt::format("and {} more", subjects.size() - kMostListed));
  }
  return note;
}

}  // namespace

std::string Note::text() const { return fmt::format("{}\n{}\nfix: {}", problem, join(evidence, "\n"), fix); }

Strings messages_of(const std::vector<Note>& notes) {
  Strings messages;
  Strings left_out;
  for (Group& group : by_fix(notes)) {
    if (messages.size() == kMostNotes) {
      left_out.push_back(group.first.subject);
      continue;
    }

    if (!group.others.empty()) group.first.evidence.push_back("likewise: " + some_of(group.others, kMostAlike));
    messages.push_back(group.first.text());
  }

  if (!left_out.empty()) messages.push_back(summary_of(left_out).text());
  return messages;
}

std::string some_of(Strings items, size_t most) {
  if (items.size() <= most) return join(items, ", ");
  const size_t rest = items.size() - most;
  items.resize(most);
  return fmt::format("{} and {} more", join(items, ", "), rest);
}

Strings target_names(const std::vector<Target>& targets) {
  Strings names;
  for (const Target& target : targets) names.push_back(target.name());
  sort_unique(names);
  return names;
}

}  // namespace autordc::advice
