// Looks in source text for what left no symbol. It only words advice: no decision about a build rests on it.
#pragma once

#include "autordc/advice/advice.hpp"
#include "autordc/advice/source_text.hpp"

namespace autordc::advice {

// In the sources of the link's own files.
std::vector<SourceDefinition> definitions_in_link(const Link& link, const Name& name);

// In the CUDA files that lie near those sources and are not in the link, those nearest to `user` first.
std::vector<SourceDefinition> definitions_nearby(const Link& link, const File& user, const Name& name);

// Where the source of `file`, or a header near it, has an #include of the source of `other`, as "path:line".
std::optional<std::string> inclusion(const File& file, const File& other);

}  // namespace autordc::advice
