// A symbol that a link lacks, and the explanations that are tried for it. Each gives a note only on evidence.
//
// To add one, write a function of the type Explanation, declare it below, and list it in why_undefined_on_*() of
// host_link.cpp, of device_link.cpp, or of both. The first that fits is the only one shown, so the surer ones come
// first. Most need only look through `namesakes`, and word their result with note(). other_signature() is a short
// example.
#pragma once

#include "autordc/advice/advice.hpp"
#include "autordc/advice/name.hpp"
#include "autordc/advice/note.hpp"

namespace autordc::advice {

// Each missing symbol costs a search of the whole link.
constexpr size_t kMostSearches = 40;

enum class Side { Host, Device };

struct Definition {
  const File* file;
  Name name;
  Side side;
};

struct Missing {
  Missing(const Link& whole_link, const File& needing_file, std::string_view symbol, Side needed_side);

  // A note that reads "`name` `problem`", then says who needs the symbol, and then what was `found`, if anything.
  [[nodiscard]] Note note(std::string_view problem, const std::string& found, std::string fix) const;

  const Link& link;
  const File& user;
  Name name;
  Side side;
  std::vector<Definition> namesakes;  // The definitions with the same unqualified name, outside system libraries.
};

using Explanation = std::optional<Note> (*)(const Missing&);

std::optional<Note> first_that_fits(const Missing& missing, std::initializer_list<Explanation> explanations);

// near_miss.cpp
std::optional<Note> c_linkage_on_one_side(const Missing& missing);
std::optional<Note> c_linkage_in_namespace(const Missing& missing);
std::optional<Note> defined_privately(const Missing& missing);
std::optional<Note> never_instantiated(const Missing& missing);
std::optional<Note> other_signature(const Missing& missing);
std::optional<Note> other_namespace(const Missing& missing);

// provider.cpp
std::optional<Note> in_shared_library(const Missing& missing);
std::optional<Note> built_by_plain_nvcc(const Missing& missing);
std::optional<Note> defined_for_host_only(const Missing& missing);
std::optional<Note> file_left_out(const Missing& missing);

// thrust.cpp
std::optional<Note> other_thrust_namespace(const Missing& missing);

// runtimes.cpp
std::optional<Note> runtime_not_linked(const Missing& missing);

}  // namespace autordc::advice
