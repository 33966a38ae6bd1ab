// What goes into the making of one module's code, and what comes out.
#pragma once

#include <mutex>
#include <set>

#include "autordc/binary/cubin.hpp"
#include "autordc/codegen/member.hpp"
#include "autordc/codegen/ptx/direct_calls.hpp"
#include "autordc/options/link_request.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc::codegen {

// Where the tools' warnings and statistics go. Safe to use from several threads.
class ToolMessages {
 public:
  explicit ToolMessages(bool are_shown) : are_shown_(are_shown) {}

  // A result is cached only once the user has seen what came with it.
  [[nodiscard]] bool are_shown() const { return are_shown_; }

  // Shows each text once.
  void show(const std::string& text);

 private:
  bool are_shown_;
  std::mutex mutex_;
  std::set<std::string> shown_;
};

struct ModuleJob {
  const Context& context;
  const plan::DeviceModule& module;
  const Members& members;
  std::vector<Target> targets;

  // For each target. PTX is assembled too, and the result thrown away, where no machine code shows that it links.
  std::vector<bool> is_assembled;

  LinkRequest request;  // The link line's options, with those that the owners were compiled with.
  ToolMessages& messages;
  std::function<void()> on_piece_done = [] {};
  std::map<std::string, size_t> register_caps{};  // By kernel, beyond what the files' own options say.

  [[nodiscard]] std::string digest_of_caps() const;
  [[nodiscard]] const Member& lead_of(const plan::Piece& piece) const { return members.at(piece.files[0]); }
  [[nodiscard]] std::vector<Target> targets_lacked_by(size_t unit) const;
};

ModuleJob describe_job(const Context& context, const plan::DeviceModule& module, const Members& members,
                       LinkRequest request, ToolMessages& messages);

enum class Assembly : uint8_t {
  WholeProgram,
  Extensible,  // Whole-program code that nvlink can still join to variables, kernels and libcudadevrt.
  Relocatable,
};

struct PieceReport {
  Assembly assembly = Assembly::Relocatable;
  ptx::CallReport calls{};

  static auto fields(auto& self) { return std::tie(self.assembly, self.calls); }
};

struct ModuleCode {
  std::string fatbin;
  bool is_linked = false;  // On a newer GPU, the driver links it from relocatable parts.
  Strings own_parts{};     // Fatbins that stand for our files among those.
  std::vector<PieceReport> pieces{};
  std::vector<std::vector<cubin::Kernel>> kernels{};  // For each of the job's targets that is assembled.
  bool was_cached = false;

  static auto fields(auto& self) {
    return std::tie(self.fatbin, self.is_linked, self.own_parts, self.pieces, self.kernels);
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
  PieceError(std::string_view errors, std::vector<size_t> failed)
      : DeviceLinkError(errors), pieces(std::move(failed)) {}

  std::vector<size_t> pieces;
};

}  // namespace autordc::codegen
