// What a failed link is searched for. Each function gives a note only on evidence.
//
// Most explain a symbol that the link lacks. To add one, write a function of the type Explanation, declare it below,
// and list it in why_undefined(). The first that fits is the only one shown, so the surer ones come first. Most need
// only look through `namesakes`, and word their result with note(). other_signature() is a short example.
#pragma once

#include "autordc/advice/advice.hpp"
#include "autordc/advice/name.hpp"
#include "autordc/advice/note.hpp"
#include "autordc/advice/source_text.hpp"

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
  [[nodiscard]] Note note(std::string_view problem, std::optional<std::string> found, std::string fix) const;

  const Link& link;
  const File& user;
  Name name;
  Side side;
  std::vector<Definition> namesakes;  // The definitions with the same unqualified name, outside system libraries.
};

using Explanation = std::optional<Note> (*)(const Missing&);

std::optional<Note> first_that_fits(const Missing& missing, std::initializer_list<Explanation> explanations);
std::optional<Note> why_undefined(const Missing& missing);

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

// duplicates.cpp. The first is for a file that has an #include of the other's source.
std::optional<Note> included_and_compiled(std::string_view symbol, const File& one, const File& other);
Note device_symbol_defined_twice(const DeviceSymbol& symbol, const File& one, const File& other);

// device_objects.cpp
std::vector<Note> faults_of_device_objects(const Link& link, const LinkerErrors& errors);

// sources.cpp. In the sources of the link's own files.
std::vector<SourceDefinition> definitions_in_link(const Link& link, const Name& name);

// In the CUDA files that lie near those sources and are not in the link, those nearest to `user` first.
std::vector<SourceDefinition> definitions_nearby(const Link& link, const File& user, const Name& name);

// Where the source of `file`, or a header near it, has an #include of the source of `other`, as "path:line".
std::optional<std::string> inclusion(const File& file, const File& other);

// Null if it has none of that name.
const DeviceSymbol* symbol_in(const Summary& summary, std::string_view name);

}  // namespace autordc::advice
