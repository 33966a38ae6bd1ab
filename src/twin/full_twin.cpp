#include "autordc/twin/full_twin.hpp"

#include "autordc/support/hash.hpp"
#include "autordc/twin/recall.hpp"

namespace autordc {
namespace {

// The record names the very bytes, so it does not matter which tools made them.
std::string key_of(const Record& record) {
  return digest_of("full twin", record.full_twin->digest, serialize(record.twin->summary));
}

}  // namespace

void withhold_twin(const Cache& cache, Record& record, Twin machine_code) {
  const Twin full = *std::exchange(record.twin, std::move(machine_code));
  record.full_twin = {record.options, full.digest};
  record = in_form(std::move(record), CodeForm::MachineCodeOnly);
  cache.store(key_of(record), serialize(full));
}

Twin recall_full_twin(const Context& context, const Record& record, const fs::path& object) {
  if (std::optional<Twin> known = context.cache().recall<Twin>(key_of(record))) return std::move(*known);
  return recall_twin(context, in_form(record, CodeForm::Full), object);
}

}  // namespace autordc
