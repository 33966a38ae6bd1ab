// Carries out a plan: device-links each island, and changes copies of the objects to match.
#pragma once

#include <set>

#include "autordc/link/analysis.hpp"

namespace autordc {

struct Glue {
  std::string bytes;
  size_t first_object;  // It stands before this member on the link line.
};

struct JoinedObjects {
  std::map<size_t, std::string> copies;   // By object.
  std::map<size_t, std::string> markers;  // For the copies of archive members, a symbol that pulls each in.
  std::set<size_t> dropped;               // The user's own device links that an island has taken over.
  std::vector<Glue> glue;
};

// Nothing if a device link failed, which it has then reported.
std::optional<JoinedObjects> join_islands(Analysis& analysis);

}  // namespace autordc
