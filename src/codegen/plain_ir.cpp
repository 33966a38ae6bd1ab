#include "autordc/codegen/plain_ir.hpp"

#include "autordc/codegen/device_tools.hpp"
#include "autordc/codegen/ptx/fingerprints.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/toolkit/symbol_names.hpp"
#include "autordc/twin/recall.hpp"

namespace autordc::codegen {
namespace {

using Fingerprints = std::map<std::string, std::string>;

// The IR cannot be read, so libnvvm writes it out as PTX, without optimising it.
Fingerprints fingerprints_of(const Context& context, const plan::Unit& member, const Architecture& architecture) {
  const plan::Unit plain = with_plain_ir(context, member);
  Hasher key;
  key.add("fingerprints of IR").add(context.toolkit().identity).add(architecture.text);
  for (const std::string_view fatbin : plain.fatbins) key.add(fatbin);

  return context.cache().remember(key.digest(), [&] {
    const LinkRequest none;
    DeviceTools tools(context, none, member.name);
    const std::string text = tools.optimise({.architecture = architecture,
                                             .files = {tools.add_ir(plain, architecture, true)},
                                             .nvvm_options = {"-opt=0"},
                                             .is_open = true});
    return ptx::fingerprints_with_callees(text);
  });
}

}  // namespace

plan::Unit with_plain_ir(const Context& context, const plan::Unit& member) {
  if (!member.record || member.origin) return {.name = member.name, .fatbins = member.fatbins};
  if (!member.record->recipe) throw Error(member.name, " has no plain IR, as its compile cannot be repeated");

  try {
    const auto recall = [&] {
      return recall_plain_ir(context, *member.record, member.object_path, member.code()->id, member.digest);
    };
    return {.name = member.name, .fatbins = {member.memo->get("plain IR", recall).bytes()}};
  } catch (const Error& error) {
    std::string_view cause = error.what();
    throw Error(member.name, " has no plain IR, as ", take_line(cause));
  }
}

void check_plain_ir(const ModuleJob& job, const Sources& sources) {
  std::vector<Fingerprints> by_file(sources.files.size());
  for_each_in_parallel(by_file.size(), [&](size_t file) {
    const auto& [unit, architecture] = sources.files[file];
    by_file[file] = fingerprints_of(job.context, job.units.at(unit), architecture);
  });

  const auto name_of_file = [&](size_t file) { return job.units.at(sources.files[file].first).name; };
  std::map<std::string_view, size_t> first_files;
  for (size_t file = 0; file < by_file.size(); ++file) {
    for (const auto& [name, fingerprint] : by_file[file]) {
      const size_t first = first_files.try_emplace(name, file).first->second;
      if (by_file[first].at(name) != fingerprint)
        throw Error(name_of_file(first), " and ", name_of_file(file), " each have their own ", demangle(name));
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
