#include "autordc/codegen/module_code.hpp"

#include <malloc.h>

#include <numeric>

#include "autordc/codegen/constant_bank.hpp"
#include "autordc/codegen/device_tools.hpp"
#include "autordc/codegen/driver_code.hpp"
#include "autordc/codegen/name_patterns.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc::codegen {
namespace {

using plan::Method;

constexpr size_t kMostPtxPackedAhead = size_t{32} << 20U;

std::string module_key(const ModuleJob& job) {
  Hasher key;
  key.add("module").add(job.context.toolkit().identity).add(serialize(job.targets));
  key.add(job.request.nvlink).add(job.request.fatbinary).add(job.digest_of_caps());
  for (const plan::Piece& piece : job.module.pieces) {
    key.add(serialize(piece.contents));
    for (const size_t unit : piece.files)
      key.add(job.members.at(unit).digest).add(cat(has(piece.owners, unit), has(piece.without_lto, unit)));
  }
  return key.digest();
}

std::string name_of(const ModuleJob& job) { return cat("the module of ", job.lead_of(job.module.pieces[0]).name); }

template <class Test>
bool any_given_file(const ModuleJob& job, const Test& test) {
  return std::ranges::any_of(job.module.pieces, [&](const plan::Piece& piece) {
    return piece.contents.method == Method::Given && std::invoke(test, job.lead_of(piece));
  });
}

// The largest start first, so that none is left to run alone at the end.
void for_each_piece(const ModuleJob& job, const std::function<void(size_t)>& work) {
  const std::vector<plan::Piece>& pieces = job.module.pieces;
  std::vector<size_t> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&pieces](size_t piece) { return pieces[piece].code_bytes; });

  std::vector<std::optional<std::string>> errors(pieces.size());
  for_each_in_parallel(order.size(), [&](size_t turn) {
    try {
      work(order[turn]);
    } catch (const Error& error) {
      errors[order[turn]] = error.what();
    }
  });

  std::vector<size_t> failed;
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    if (errors[piece]) failed.push_back(piece);
  }
  if (!failed.empty()) throw PieceError(*errors[failed[0]], failed);
}

// Given code brings all its kernels and variables, also where it only lends. Nothing if all of them are wanted, or if
// some file's are not known.
std::optional<Selection> select_symbols(const ModuleJob& job, const ConstantBank& bank) {
  if (any_given_file(job, [](const Member& member) { return !member.has_record && member.code->symbols.empty(); }))
    return std::nullopt;

  Selection wanted{{}, bank.names};
  Selection unwanted;
  for (const plan::Piece& piece : job.module.pieces) {
    for (const plan::SharedSymbol& symbol : piece.contents.symbols)
      (symbol.is_kernel ? wanted.kernels : wanted.variables).push_back(symbol.name_in_module);
    if (piece.contents.method != Method::Given) continue;

    const Member& member = job.lead_of(piece);
    append(unwanted.kernels, member.dropped_kernels);
    for (const DeviceSymbol& symbol : member.code->symbols) {
      if (symbol.registered && piece.owners.empty())
        (symbol.kind == SymbolKind::Kernel ? unwanted.kernels : unwanted.variables).push_back(symbol.name);
    }
  }
  if (unwanted.kernels.empty() && unwanted.variables.empty()) return std::nullopt;

  // A dropped kernel that stayed would fail the link.
  const bool must_be_exact = any_given_file(job, [](const Member& member) { return !member.dropped_kernels.empty(); });
  return Selection{name_patterns(wanted.kernels, unwanted.kernels, must_be_exact ? SIZE_MAX : kMostPatterns),
                   name_patterns(wanted.variables, unwanted.variables)};
}

// Given bare fatbins of IR, nvlink drops the functions that only machine code calls. It keeps those of an object.
Strings add_files(const Member& lead, const TargetCode& code, DeviceTools& tools) {
  if (!code.cubin.bytes().empty()) return {tools.add_file(code.cubin.bytes(), ".cubin", lead.name)};
  if (lead.has_only_ir()) return {tools.add_file(lead.object, ".o", lead.name)};
  Strings files;
  for (const std::string_view bytes : lead.fatbins) files.push_back(tools.add_file(bytes, ".fatbin", lead.name));
  return files;
}

Blob link_pieces(const ModuleJob& job, const std::vector<PieceCode>& pieces, size_t target, const ConstantBank& bank) {
  // A whole program is alone in its module, and needs no nvlink.
  const std::optional<TargetCode>& first_code = pieces[0].targets[target];
  if (first_code && first_code->assembly == Assembly::WholeProgram) return first_code->cubin;

  LinkRun run{job.targets[target].architecture(),
              {},
              select_symbols(job, bank),
              any_given_file(job, &Member::has_debug_code),
              any_given_file(job, &Member::has_only_ir)};

  DeviceTools tools(job.context, job.request, name_of(job));
  if (!bank.cubin.bytes().empty()) run.files.push_back(tools.add_file(bank.cubin.bytes(), ".cubin", name_of(job)));
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    const Member& lead = job.lead_of(job.module.pieces[piece]);
    if (!pieces[piece].targets[target] || (run.has_ir && lead.build == plan::Build::DeviceRuntime)) continue;
    const Strings files = add_files(lead, *pieces[piece].targets[target], tools);
    run.files.insert(piece == bank.first_piece ? run.files.begin() : run.files.end(), files.begin(), files.end());
  }

  const Blob cubin(tools.link(run));
  const Blob& first = bank.first_piece ? pieces[*bank.first_piece].targets[target]->cubin : bank.cubin;
  if (!first.bytes().empty()) check_constant_offsets(first.bytes(), cubin.bytes());
  job.messages.show(tools.messages());
  return cubin;
}

// The part's texts move into files.
std::vector<PackedImage> take_texts(const ModuleJob& job, DriverPart& part, DeviceTools& tools) {
  std::vector<PackedImage> images;
  for (const auto& [target, text] : std::exchange(part.texts, {}))
    images.push_back({target, tools.add_file(text.bytes(), ".ptx", name_of(job))});
  return images;
}

// Compressing PTX is the slow part of packing. fatbinary writes each image by itself, unless an option such as
// --concat ties them together, so the PTX can be packed beside the assembly, and appended with the same bytes.
// Nothing if it must wait, as a large text does to keep down the link's peak of memory.
std::optional<std::string> pack_ptx_ahead(const ModuleJob& job, DriverCode& driver) {
  if (!driver.is_whole_program || !job.request.fatbinary.empty() || std::ranges::all_of(job.targets, &Target::is_ptx))
    return std::nullopt;

  DriverPart& part = driver.parts[0];
  size_t bytes = 0;
  for (const auto& [target, text] : part.texts) bytes += text.bytes().size();
  if (bytes == 0 || bytes > kMostPtxPackedAhead) return std::nullopt;

  DeviceTools tools(job.context, job.request, name_of(job));
  std::string packed = tools.pack(take_texts(job, part, tools), Packing::WholeProgram, part.ptxas_options, false);
  job.messages.show(tools.messages());
  return packed;
}

// The driver must not take an optimised part for debug code, as ptxas refuses -g beside an optimisation level. So a
// module is marked only if all of it is debug code. Its machine code keeps the debug sections either way.
bool is_all_debug_code(const ModuleJob& job) {
  return std::ranges::all_of(job.module.pieces, [&job](const plan::Piece& piece) {
    return job.lead_of(piece).has_debug_code() || job.lead_of(piece).build == plan::Build::DeviceRuntime;
  });
}

// fatbinary takes several times its input in memory, so this process gives its own back before that runs.
void pack(const ModuleJob& job, std::vector<Blob> cubins, DriverCode driver, ModuleCode& code) {
  DeviceTools tools(job.context, job.request, name_of(job));
  std::vector<PackedImage> images;
  for (size_t target = 0; target < job.targets.size(); ++target) {
    const Blob cubin = std::exchange(cubins[target], {});
    if (!job.targets[target].is_ptx())
      images.push_back({job.targets[target], tools.add_file(cubin.bytes(), ".cubin", name_of(job))});
  }

  std::vector<std::vector<PackedImage>> parts;
  parts.reserve(driver.parts.size());
  for (DriverPart& part : driver.parts) parts.push_back(take_texts(job, part, tools));
  malloc_trim(0);

  code.is_linked = !driver.is_whole_program;
  if (driver.is_whole_program) {
    append(images, parts[0]);
    code.fatbin = tools.pack(images, Packing::WholeProgram, driver.parts[0].ptxas_options, false);
  } else {
    code.fatbin = tools.pack(images, Packing::Linked, {}, is_all_debug_code(job));
    for (size_t part = 0; part < parts.size(); ++part) {
      const DriverPart& own = driver.parts[part];
      code.own_parts.push_back(tools.pack(parts[part], Packing::Relocatable, own.ptxas_options, own.has_debug_code));
    }
  }
  job.messages.show(tools.messages());
}

// The constant bank may have made the piece relocatable for some target, after its report was written.
PieceReport report_of(const PieceCode& piece) {
  PieceReport report = piece.report;
  for (const std::optional<TargetCode>& code : piece.targets) {
    if (code) report.assembly = std::max(report.assembly, code->assembly);
  }
  return report;
}

ModuleCode make_anew(const ModuleJob& job) {
  std::vector<PieceCode> pieces(job.module.pieces.size());
  for_each_piece(job, [&](size_t piece) { pieces[piece] = start_piece_code(job, job.module.pieces[piece]); });

  std::vector<ConstantBank> banks(job.targets.size());
  for_each_in_parallel(banks.size(), [&](size_t target) {
    if (job.is_assembled[target]) banks[target] = lay_out_constants(job, pieces, target);
  });

  // The PTX for the driver does not wait for the machine code.
  std::vector<Blob> cubins(job.targets.size());
  DriverCode driver;
  std::optional<std::string> packed_ptx;
  for_each_in_parallel(2, [&](size_t half) {
    if (half == 1) {
      driver = code_for_driver(job, pieces);
      packed_ptx = pack_ptx_ahead(job, driver);
      return;
    }

    for_each_piece(job, [&](size_t piece) {
      assemble_piece(job, job.module.pieces[piece], pieces[piece]);
      job.on_piece_done();
    });

    for_each_in_parallel(cubins.size(), [&](size_t target) {
      if (job.is_assembled[target]) cubins[target] = link_pieces(job, pieces, target, banks[target]);
    });
  });

  ModuleCode code;
  for (const PieceCode& piece : std::exchange(pieces, {})) code.pieces.push_back(report_of(piece));
  for (const Blob& cubin : cubins) code.kernels.push_back(cubin::kernels(cubin.bytes()));

  pack(job, std::move(cubins), std::move(driver), code);
  if (packed_ptx) code.fatbin = fatbin::with_more_images(code.fatbin, fatbin::images(*packed_ptx));
  return code;
}

}  // namespace

ModuleCode make_module_code(const ModuleJob& job) {
  const std::string key = module_key(job);
  if (std::optional<ModuleCode> known = job.context.cache().recall<ModuleCode>(key)) {
    known->was_cached = true;
    return std::move(*known);
  }

  ModuleCode code = make_anew(job);
  if (job.messages.are_shown()) job.context.cache().store(key, serialize(code));
  return code;
}

std::vector<std::string_view> parts_for_driver(const ModuleJob& job, const ModuleCode& code) {
  if (!code.is_linked || std::ranges::none_of(job.targets, &Target::is_ptx)) return {};

  std::vector<std::string_view> parts(code.own_parts.begin(), code.own_parts.end());
  for (const size_t unit : job.module.owners) {
    if (!job.members.at(unit).has_record) append(parts, job.members.at(unit).fatbins);
  }
  return parts;
}

}  // namespace autordc::codegen
