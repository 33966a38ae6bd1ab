// What goes into the making of one module's code, and what comes out.
#pragma once

#include "autordc/binary/cubin.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/codegen/report.hpp"
#include "autordc/options/link_request.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc::codegen {

struct TunedGroup {
  std::string target;
  size_t piece = 0;
  size_t group = 0;
  Way way{};

  static auto fields(auto& self) { return std::tie(self.target, self.piece, self.group, self.way); }
};

struct ModuleJob {
  const Context& context;
  const plan::DeviceModule& module;
  const plan::Units& units;
  std::vector<Target> targets;

  // For each target. PTX is assembled too, and the result thrown away, where no machine code shows that it links.
  std::vector<bool> is_assembled;

  LinkRequest request;  // The link line's options, with those that the owners were compiled with.
  std::optional<fs::path> device_runtime{};
  bool insists_on_lto = false;
  bool measures_all_baselines = false;
  std::function<void(size_t)> on_piece_assembled = [](size_t) {};  // Each time that it is.
  std::map<std::string, size_t> caps_for_guess{};                  // By kernel. See link/device/launch_limits.hpp.
  std::vector<TunedGroup> tuning{};

  // Keeps the tools' results while the module is made, as several candidates and targets may need the same.
  std::shared_ptr<Memo> memo = std::make_shared<Memo>();

  // The newest machine code that is made from the same virtual architecture as this PTX, or for its GPU.
  [[nodiscard]] std::optional<size_t> machine_code_for(const Target& ptx) const;

  // PTX that is not tuned itself follows its machine code.
  [[nodiscard]] std::vector<TunedGroup> tuning_for(const Target& target) const;

  // PTX that is tuned is assembled, so that it is held to the limits by itself.
  void tune(std::vector<TunedGroup> groups);

  [[nodiscard]] std::string name() const { return "the module of " + first_file_of(module.pieces[0]).name; }
  [[nodiscard]] const plan::Unit& first_file_of(const plan::Piece& piece) const { return units.at(piece.files[0]); }
  [[nodiscard]] std::vector<Target> targets_lacked_by(size_t unit) const;
};

ModuleJob describe_job(const Context& context, const plan::DeviceModule& module, const plan::Units& units,
                       LinkRequest request);

struct ModuleCode {
  std::string fatbin;
  bool is_linked = false;  // On a newer GPU, the driver links it from relocatable parts.
  Strings own_parts{};     // Fatbins that stand for our files among those.
  std::vector<PieceReport> pieces{};
  std::vector<std::vector<cubin::Kernel>> kernels{};  // For each of the job's targets that is assembled.
  Strings messages{};                                 // The tools' warnings and statistics.

  // These are not cached.
  bool was_cached = false;
  bool had_failure = false;
  std::optional<std::string> baseline_errors{};  // If one failed.

  static auto fields(auto& self) {
    return std::tie(self.fatbin, self.is_linked, self.own_parts, self.pieces, self.kernels, self.messages);
  }
};

// what() is the tool's own output, with the user's files in place of scratch ones.
class DeviceLinkError : public Error {
 public:
  using Error::Error;
};

// The code of some pieces could not be made. what() tells of the first.
class PieceError : public DeviceLinkError {
 public:
  PieceError(std::string_view errors, std::vector<size_t> failed, std::vector<size_t> failed_groups)
      : DeviceLinkError(errors), pieces(std::move(failed)), groups(std::move(failed_groups)) {}

  std::vector<size_t> pieces;
  std::vector<size_t> groups;  // Those of the first piece's that have failed, if that is known.
};

}  // namespace autordc::codegen
