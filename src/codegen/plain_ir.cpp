#include "autordc/codegen/plain_ir.hpp"

#include <span>

#include "autordc/ptx/fingerprints.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/twin/recall.hpp"

namespace autordc::codegen {
namespace {

using Fingerprints = std::map<std::string, std::string>;

using Files = std::span<const std::pair<size_t, Architecture>>;

// The IR cannot be read, so libnvvm links it and writes it out as PTX, without optimising it.
Fingerprints fingerprints_of(const ModuleJob& job, Files files, const Architecture& architecture) {
  std::vector<plan::Unit> plain;
  Hasher key;
  key.add("fingerprints of IR").add(job.context.toolkit().identity).add(architecture.text);
  for (const auto& [unit, offered] : files) {
    plain.push_back(with_plain_ir(job.context, job.units.at(unit)));
    key.add(key_of(offered.text, plain.back().fatbins));
  }

  return remember(job, key.digest(), [&] {
    DeviceTools tools(job.context, {}, plain[0].name);
    NvlinkRun run{.architecture = architecture, .is_partial = true};
    for (size_t file = 0; file < files.size(); ++file)
      run.files.push_back(tools.add_ir(plain[file], files[file].second, false));
    return ptx::fingerprints_with_callees(tools.optimise(run, {"-opt=0"}));
  });
}

}  // namespace

plan::Unit with_plain_ir(const Context& context, const plan::Unit& member) {
  if (!member.record || member.origin) return {.name = member.name, .fatbins = member.fatbins};
  if (!member.record->recipe) throw Error("{} has no plain IR, as its compile cannot be repeated", member.name);

  try {
    const auto recall = [&] {
      return recall_plain_ir(context, *member.record, member.object_path, member.code()->id, member.digest);
    };
    return {.name = member.name, .fatbins = {member.memo->get("plain IR", recall).bytes()}};
  } catch (const Error& error) {
    std::string_view cause = error.what();
    throw Error("{} has no plain IR, as {}", member.name, take_line(cause));
  }
}

// A __forceinline__ function is gone even from that PTX, and shows only in its callers.
void check_plain_ir(const ModuleJob& job, const Inputs& inputs, const Architecture& architecture) {
  if (!job.context.toolkit().lto_takes_options) throw Error("plain IR needs CUDA 12.2 or later");

  const Files files = inputs.files;
  std::vector<Fingerprints> alone(files.size());
  for_each_in_parallel(files.size(),
                       [&](size_t file) { alone[file] = fingerprints_of(job, files.subspan(file, 1), architecture); });

  const Fingerprints together = fingerprints_of(job, files, architecture);
  for (size_t file = 0; file < files.size(); ++file) {
    for (const auto& [name, fingerprint] : alone[file]) {
      if (!together.contains(name) || together.at(name) == fingerprint) continue;
      throw Error("plain IR could change {} of {}, as another file has other IR for an inline function in it",
                  name_in_source(name), job.units.at(files[file].first).name);
    }
  }
}

std::string digest_of_plain_ir(const ModuleJob& job, const plan::Piece& piece) {
  Hasher digest;
  for (const size_t unit : piece.files) {
    const std::optional<Record>& record = job.units.at(unit).record;
    digest.add(record && record->recipe ? record->recipe->code_digest : "");
  }
  return digest.digest();
}

}  // namespace autordc::codegen
