#include "autordc/link/tuning/saved_module.hpp"

#include "autordc/link/tuning/file.hpp"
#include "autordc/support/hash.hpp"

namespace autordc {
namespace {

// What src/codegen reads of a unit.
struct StoredUnit {
  plan::Unit unit;  // Its views are in the next two.
  std::vector<Blob> fatbins{};
  Blob object{};
  bool is_from_library = false;

  static auto fields(auto& self) {
    auto& own = self.unit;
    return std::tie(own.name, own.object_path, own.build, own.record, own.foreign, own.recalled_twin, own.options,
                    own.targets, own.own_names, own.weakened, own.digest, self.fatbins, self.object,
                    self.is_from_library);
  }
};

struct StoredModule {
  std::string program;
  std::string toolkit_identity;
  std::string nvcc;
  plan::DeviceModule module;
  std::map<size_t, std::string> unit_keys;
  std::vector<Target> targets;
  LinkRequest request;
  std::optional<std::string> device_runtime;
  bool insists_on_lto = false;
  std::map<std::string, size_t> caps_for_guess;
  std::vector<OriginalKernel> originals;

  // What `unit_keys` lead to, once it is read.
  plan::Units units;
  std::vector<Blob> bytes;  // The units have views of them.

  static auto fields(auto& self) {
    return std::tie(self.program, self.toolkit_identity, self.nvcc, self.module, self.unit_keys, self.targets,
                    self.request, self.device_runtime, self.insists_on_lto, self.caps_for_guess, self.originals);
  }
};

// What a ModuleJob and a StoredModule both have as values.
auto job_options(auto& job) {
  return std::tie(job.targets, job.request, job.device_runtime, job.insists_on_lto, job.caps_for_guess);
}

std::string key_of_module(const std::string& tuning_id) { return digest_of("saved module", tuning_id); }

std::string key_of_output(const std::string& tuning_id, std::string_view program) {
  return digest_of("output with the module", tuning_id, program);
}

// Each file has an entry of its own, so that a link after an edit stores only that one.
std::string store_unit(const Cache& cache, const plan::Unit& unit) {
  const Recipe recipe = unit.record ? unit.record->recipe.value_or(Recipe()) : Recipe();
  std::string key = digest_of("saved unit", unit.digest, unit.name, recipe.folder, recipe.code_digest);
  if (cache.touch(key)) return key;

  StoredUnit stored{.unit = unit, .is_from_library = unit.origin.has_value()};
  if (unit.twin() != nullptr) stored.unit.recalled_twin = Twin{unit.twin()->summary, {}, {}};
  if (unit.record) stored.unit.record->twin.reset();
  for (const std::string_view fatbin : unit.fatbins) stored.fatbins.push_back(Blob::view_of(fatbin));
  if (codegen::has_only_ir(unit)) stored.object = Blob::view_of(unit.object_bytes);
  cache.store(key, serialize(stored));
  return key;
}

bool has_something_to_tune(const plan::Piece& piece) {
  return piece.contents.method == plan::Method::Optimised && piece.contents.has_kernels();
}

}  // namespace

void save_modules(LinkContext& context) {
  std::map<size_t, std::string> unit_keys;
  for (BuiltModule& built : context.built) {
    const codegen::ModuleJob& job = built.job;
    if (!built.code || std::ranges::none_of(job.module.pieces, has_something_to_tune)) continue;

    StoredModule stored;
    stored.program = tuning::program_name(context.command.output);
    stored.toolkit_identity = context.toolkit().identity;
    stored.nvcc = context.nvcc().path;
    stored.module = job.module;
    stored.originals = built.originals;
    job_options(stored) = job_options(job);
    for (const size_t unit : job.module.files) {
      if (!unit_keys.contains(unit)) unit_keys[unit] = store_unit(context.cache(), context.units[unit]);
      stored.unit_keys[unit] = unit_keys[unit];
    }

    // It depends on nothing but the code, so that the program is the same wherever it is built.
    built.tuning_id = digest_of(built.code->fatbin, built.code->own_parts);
    context.cache().store(key_of_module(*built.tuning_id), serialize(stored));
    context.cache().store(key_of_output(*built.tuning_id, stored.program), "");
  }
}

std::optional<SavedModule> find_saved_module(const Context& context, const std::string& tuning_id,
                                             const Strings& command) {
  std::optional<StoredModule> recalled = context.cache().recall<StoredModule>(key_of_module(tuning_id));
  if (!recalled) return std::nullopt;
  const auto stored = std::make_shared<StoredModule>(std::move(*recalled));
  if (stored->toolkit_identity != context.toolkit().identity) {
    throw Error(
        "{} was linked with another toolkit than that of {}\n"
        "fix: set AUTORDC_NVCC={}, or link it again if that toolkit has changed",
        stored->program, context.nvcc().path.native(), stored->nvcc);
  }

  for (const std::string& word : command) {
    const std::string name = tuning::program_name(word);
    if (context.cache().touch(key_of_output(tuning_id, name))) stored->program = name;
  }
  stored->units.resize(stored->unit_keys.rbegin()->first + 1);
  for (const auto& [index, key] : stored->unit_keys) {
    std::optional<StoredUnit> found = context.cache().recall<StoredUnit>(key);
    if (!found) return std::nullopt;

    plan::Unit& unit = found->unit;
    for (const Blob& fatbin : found->fatbins) unit.fatbins.push_back(stored->bytes.emplace_back(fatbin).bytes());
    unit.object_bytes = stored->bytes.emplace_back(found->object).bytes();
    if (found->is_from_library) unit.origin = plan::Origin();
    stored->units[index] = std::move(unit);
  }

  codegen::ModuleJob job{context, stored->module, stored->units, {}, std::vector(stored->targets.size(), true), {}};
  job_options(job) = job_options(*stored);
  return SavedModule{stored->program, stored, {.job = job, .originals = stored->originals, .tuning_id = tuning_id}};
}

}  // namespace autordc
