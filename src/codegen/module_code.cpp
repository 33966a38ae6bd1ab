#include "autordc/codegen/module_code.hpp"

#include <malloc.h>

#include <atomic>
#include <deque>

#include "autordc/codegen/chooser.hpp"
#include "autordc/codegen/driver_code.hpp"
#include "autordc/codegen/plain_ir.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc::codegen {
namespace {

// The part's texts move into files.
std::vector<PackedImage> take_texts(const ModuleJob& job, DriverPart& part, DeviceTools& tools) {
  std::vector<PackedImage> images;
  for (const auto& [target, text] : std::exchange(part.texts, {}))
    images.push_back({target, tools.add_file(text.bytes(), ".ptx", job.name())});
  return images;
}

// Compressing PTX is the slow part of packing. fatbinary writes each image by itself, unless an option such as
// --concat ties them together, so the PTX can be packed beside the assembly, and appended with the same bytes.
// Nothing if it must wait, as a large text does to keep down the link's peak of memory.
std::optional<std::string> pack_ptx_ahead(const ModuleJob& job, DriverCode& driver) {
  constexpr size_t kMostBytes = size_t{32} << 20U;
  if (!driver.is_whole_program || !job.request.fatbinary.empty() || std::ranges::all_of(job.targets, &Target::is_ptx))
    return std::nullopt;

  DriverPart& part = driver.parts[0];
  size_t bytes = 0;
  for (const auto& [target, text] : part.texts) bytes += text.bytes().size();
  if (bytes == 0 || bytes > kMostBytes) return std::nullopt;

  DeviceTools tools(job.context, job.request, job.name());
  return tools.pack(take_texts(job, part, tools), Packing::WholeProgram, part.ptxas_options, false);
}

// The driver must not take an optimised part for debug code, as ptxas refuses -g beside an optimisation level. So a
// module is marked only if all of it is debug code. Its machine code keeps the debug sections either way.
bool is_all_debug_code(const ModuleJob& job) {
  return std::ranges::all_of(job.module.pieces, [&job](const plan::Piece& piece) {
    return has_debug_code(job.first_file_of(piece)) || job.first_file_of(piece).build == plan::Build::DeviceRuntime;
  });
}

Strings pack_relocatable_parts(const ModuleJob& job, std::vector<DriverPart> parts) {
  Strings fatbins(parts.size());
  for_each_in_parallel(parts.size(), [&](size_t index) {
    DriverPart& part = parts[index];
    DeviceTools tools(job.context, job.request, job.name());
    fatbins[index] =
        tools.pack(take_texts(job, part, tools), Packing::Relocatable, part.ptxas_options, part.has_debug_code);
  });
  return fatbins;
}

// fatbinary takes several times its input in memory, so this process gives its own back before that runs.
void pack(const ModuleJob& job, std::vector<Blob> cubins, DriverCode driver, ModuleCode& code) {
  DeviceTools tools(job.context, job.request, job.name());
  std::vector<PackedImage> images;
  for (size_t target = 0; target < job.targets.size(); ++target) {
    const Blob cubin = std::exchange(cubins[target], {});
    if (!job.targets[target].is_ptx())
      images.push_back({job.targets[target], tools.add_file(cubin.bytes(), ".cubin", job.name())});
  }

  code.is_linked = !driver.is_whole_program;
  if (driver.is_whole_program) append(images, take_texts(job, driver.parts[0], tools));
  malloc_trim(0);

  if (driver.is_whole_program) {
    code.fatbin = tools.pack(images, Packing::WholeProgram, driver.parts[0].ptxas_options, false);
  } else {
    code.fatbin = tools.pack(images, Packing::Linked, {}, is_all_debug_code(job));
    code.own_parts = pack_relocatable_parts(job, std::move(driver.parts));
  }
  code.messages.push_back(tools.messages());
}

bool is_slow(const plan::Piece& piece) { return std::ranges::any_of(piece.groups, &plan::KernelGroup::is_slow); }

void make_baseline(const ModuleJob& job, size_t piece, const Target& target, const std::atomic<bool>& is_done) {
  if (is_done) return;
  log("{}: making its baseline on an idle core", job.first_file_of(job.module.pieces[piece]).name);
  std::vector<Part> parts = make_parts(job, piece, target, {job.module.pieces[piece].groups.size(), Way{kBaseline}});

  // Where its constants lie depends on the code of the other pieces.
  const auto has_constants = [](const Object& object) { return !object.constants.names.empty(); };
  for (Part& part : parts) {
    const bool is_final = job.module.pieces.size() == 1 || std::ranges::none_of(part.ptx.objects, has_constants);
    if (is_final && !is_done) assemble_part(job, target, part);
  }
}

void make_baselines_early(const ModuleJob& job, const std::atomic<bool>& is_done) {
  ModuleJob uncapped = job;
  uncapped.caps_for_guess.clear();

  const size_t target_count = job.targets.size();
  for_each_in_parallel(job.module.pieces.size() * target_count, [&](size_t index) {
    const size_t piece = index / target_count;
    const size_t target = index % target_count;
    try {
      if (job.is_assembled[target] && is_slow(job.module.pieces[piece]))
        make_baseline(uncapped, piece, job.targets[target], is_done);
    } catch (const Error& error) {
      log("an early baseline has failed: {}", error.what());
    }
  });
}

// Calls `choose`, and until that returns makes the baselines of slow pieces on cores that have nothing else to do. A
// failure of theirs is left for the chooser to meet.
//
// A piece is made in a chain of LTO, ptxas, the PTX of its baseline, ptxas for that, and perhaps ptxas for a cap. At
// the end of a link, a slow one runs alone. It nearly always turns out to need its baseline, which does not depend on
// the first two, so that can be made beside them. The chooser then finds the results in the job's memo.
//
// ptxas could use threads itself, with -split-compile. But its relocatable code then differs, and a cubin names the
// option, so the program would depend on how busy the machine was.
void with_early_baselines(const ModuleJob& job, const std::function<void()>& choose) {
  if (std::ranges::none_of(job.module.pieces, is_slow)) return choose();

  std::atomic<bool> is_done = false;
  for_each_in_parallel(2, [&](size_t half) {
    if (half == 1) return make_baselines_early(job, is_done);

    const auto set = [](std::atomic<bool>* flag) { *flag = true; };
    const std::unique_ptr<std::atomic<bool>, decltype(set)> at_the_end(&is_done, set);
    choose();
  });
}

using Choosers = std::deque<Chooser>;  // One for each target.

// The targets of one virtual architecture have the same PTX. Side by side, all but one would hold a core only to wait.
void make_first_ptx(const ModuleJob& job, Choosers& choosers) {
  std::vector<Architecture> architectures;
  for (const Target& target : job.targets) architectures.push_back(target.virtual_architecture);
  sort_unique(architectures);

  for_each_in_parallel(architectures.size(), [&](size_t index) {
    for (size_t target = 0; target < choosers.size(); ++target) {
      if (job.targets[target].virtual_architecture == architectures[index]) choosers[target].make_ptx();
    }
  });
}

// A copy of each PTX target's parts.
PartsByTarget parts_of_ptx_targets(const ModuleJob& job, const Choosers& choosers) {
  PartsByTarget parts(choosers.size());
  for (size_t target = 0; target < choosers.size(); ++target) {
    if (job.targets[target].is_ptx()) parts[target] = choosers[target].code().parts;
  }
  return parts;
}

// Old PTX mostly runs on much newer GPUs, where a kernel and its baseline take other counts of registers. nvcc's
// default target is such PTX. So it is judged by its assembly for this one, if the older machine code has raised a
// doubt.
std::optional<Chooser> choose_for_newer_gpu(const ModuleJob& job, const Target& ptx, const Chooser& older) {
  const Architecture newer{"90"};
  const auto is_as_new = [&newer](const Target& target) { return !is_older(target.architecture(), newer); };
  if (!older.had_doubts() || std::ranges::any_of(job.targets, is_as_new)) return std::nullopt;

  try {
    Chooser chooser(job, ptx, {ptx.architecture(), newer});
    chooser.make_machine_code();
    if (!chooser.had_failure()) return chooser;
  } catch (const DeviceLinkError& error) {
    log("{}: its PTX cannot be judged for {}: {}", job.name(), newer.real_name(), error.what());
  }
  return std::nullopt;
}

// True if the PTX may no longer be the first.
bool choose_ptx(const ModuleJob& job, size_t target, Choosers& choosers) {
  const size_t assembled =
      job.is_assembled[target] ? target : job.machine_code_for(job.targets[target]).value_or(target);
  const Chooser& judge = choosers[assembled];
  const std::optional<Chooser> newer = choose_for_newer_gpu(job, job.targets[target], judge);
  if (newer) {
    choosers[target].follow(*newer);
    if (job.is_assembled[target]) choosers[target].make_machine_code();
    return true;
  }
  if (judge.has_changed_since_ptx() && !job.is_assembled[target]) choosers[target].follow(judge);
  return judge.has_changed_since_ptx();
}

// The same of any target.
bool make_machine_code(const ModuleJob& job, Choosers& choosers) {
  for_each_in_parallel(choosers.size(), [&](size_t target) {
    if (job.is_assembled[target]) choosers[target].make_machine_code();
  });

  bool has_changed = false;
  for (size_t target = 0; target < choosers.size(); ++target) {
    if (job.targets[target].is_ptx()) has_changed |= choose_ptx(job, target, choosers);
  }

  for_each_in_parallel(choosers.size(), [&](size_t target) {
    if (job.is_assembled[target] && job.measures_all_baselines) choosers[target].measure_all_baselines();
  });
  return has_changed;
}

ModuleCode describe(const ModuleJob& job, const Choosers& choosers) {
  ModuleCode code;
  code.pieces.resize(job.module.pieces.size());
  for (const Chooser& chooser : choosers) {
    chooser.add_reports(code.pieces);
    code.kernels.push_back(chooser.code().kernels);
    append(code.messages, chooser.messages());
    code.had_failure |= chooser.had_failure();
    if (chooser.baseline_errors()) code.baseline_errors = chooser.baseline_errors();
  }

  const std::string said = join(code.messages, "");
  const bool is_strict = std::ranges::any_of(job.request.nvlink, makes_warnings_errors);
  if (is_strict && has_nvlink_warning(said)) throw DeviceLinkError(said);
  return code;
}

ModuleCode make_anew(ModuleJob job) {
  job.memo = std::make_shared<Memo>();
  Choosers choosers;
  for (const Target& target : job.targets) choosers.emplace_back(job, target, target);

  DriverCode driver;
  std::optional<std::string> packed_ptx;
  bool has_changed = false;
  with_early_baselines(job, [&] {
    make_first_ptx(job, choosers);

    // The first candidates are nearly always kept, so the PTX for the driver does not wait for the machine code.
    PartsByTarget first_parts = parts_of_ptx_targets(job, choosers);
    for_each_in_parallel(2, [&](size_t half) {
      if (half == 0) {
        has_changed = make_machine_code(job, choosers);
      } else {
        driver = code_for_driver(job, std::exchange(first_parts, {}));
        packed_ptx = pack_ptx_ahead(job, driver);
      }
    });
  });
  if (has_changed) {
    driver = code_for_driver(job, parts_of_ptx_targets(job, choosers));
    packed_ptx.reset();
  }

  ModuleCode code = describe(job, choosers);
  std::vector<Blob> cubins;
  for (const Chooser& chooser : std::exchange(choosers, {})) cubins.push_back(chooser.code().cubin.file);
  job.memo.reset();

  pack(job, std::move(cubins), std::move(driver), code);
  if (packed_ptx) code.fatbin = fatbin::with_more_images(code.fatbin, fatbin::images(*packed_ptx));
  return code;
}

}  // namespace

std::string module_key(const ModuleJob& job) {
  Hasher key;
  key.add(key_of("module code", job.context.toolkit().identity, job.targets, job.tuning, job.caps_for_guess));
  key.add(key_of(job.request.nvlink, job.request.fatbinary, stamp_of(job.device_runtime.value_or(""))));
  key.add(key_of(job.request.shows_resource_usage, job.measures_all_baselines, job.insists_on_lto));
  for (const TunedGroup& tuned : job.tuning) {
    if (tuned.way.candidate.has_plain_ir) key.add(digest_of_plain_ir(job, job.module.pieces[tuned.piece]));
  }
  for (const plan::Piece& piece : job.module.pieces) {
    key.add(key_of(piece.contents, piece.groups));
    for (const size_t unit : piece.files)
      key.add(key_of(job.units.at(unit).digest, has(piece.owners, unit), has(piece.without_lto, unit)));
  }
  return key.digest();
}

ModuleCode make_module_code(const ModuleJob& job) {
  const std::string key = module_key(job);
  if (std::optional<ModuleCode> known = job.context.cache().recall<ModuleCode>(key)) {
    known->was_cached = true;
    return std::move(*known);
  }

  ModuleCode code = make_anew(job);

  // A failure may have come from a lack of memory, so the next link tries again.
  if (!code.had_failure) job.context.cache().store(key, serialize(code));
  return code;
}

std::vector<std::string_view> parts_for_driver(const ModuleJob& job, const ModuleCode& code) {
  if (!code.is_linked || std::ranges::none_of(job.targets, &Target::is_ptx)) return {};

  std::vector<std::string_view> parts(code.own_parts.begin(), code.own_parts.end());
  for (const size_t unit : job.module.owners) {
    if (!job.units.at(unit).record) append(parts, job.units.at(unit).fatbins);
  }
  return parts;
}

}  // namespace autordc::codegen
