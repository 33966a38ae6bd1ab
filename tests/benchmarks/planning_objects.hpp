// Synthetic objects with records, which a link can plan without running a tool.
#pragma once

#include <string>

namespace autordc::benchmark {

constexpr size_t kSymbolsPerObject = 10;

// Of every four, the first is a relocatable importer, the next two are its providers, and the last is a bystander.
// Every provider calls into the next group as well, so `count` objects form one island.
std::string synthetic_object(size_t number, size_t count);

}  // namespace autordc::benchmark
