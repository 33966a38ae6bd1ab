// What the attempts on one source have in common: the cores, the way of compiling, and the places for their files.
#pragma once

#include "autordc/compile/steps/scheduler.hpp"
#include "autordc/options/nvcc_command.hpp"
#include "autordc/support/guardian.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

class Workshop {
 public:
  Workshop(const Context& context, const NvccCommand& command, fs::path output);
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop();

  [[nodiscard]] const Context& context() const { return context_; }
  Scheduler& scheduler() { return scheduler_; }

  [[nodiscard]] bool runs_nvcc_whole() const { return runs_nvcc_whole_; }

  // From now on, new attempts leave the steps to nvcc. `reason` follows "because" in the log.
  void run_nvcc_whole(std::string_view reason);

  // The user has done what makes nvcc's object the same each time. It may then be so in another folder too.
  [[nodiscard]] bool is_reproducible() const { return is_reproducible_; }

  // Hexadecimal digits that stand in for the random part of a module ID, so that all front ends choose the same.
  [[nodiscard]] const std::string& seed() const { return seed_; }

  // The user's own, without what the attempts add.
  [[nodiscard]] const NvccCommand& command() const { return command_; }

  // For an attempt's intermediate files.
  fs::path scratch_folder();

  // For an attempt whose product goes inside the object. Debug information holds the folder's name.
  fs::path side_folder(std::string_view purpose);

  // A tool is about to write `product`. If that is the user's object, it is removed unless some attempt delivers it.
  void guard(const fs::path& product);
  void note_delivery();

  void remove_at_the_end(fs::path path) { leftovers_.push_back(std::move(path)); }

 private:
  const Context& context_;
  NvccCommand command_;
  std::string source_;
  fs::path output_;
  bool is_reproducible_;
  bool has_debug_information_;
  std::string seed_;
  Scheduler scheduler_;
  bool runs_nvcc_whole_ = false;
  std::vector<fs::path> leftovers_;
  size_t folder_count_ = 0;
  std::optional<UnfinishedFile> unfinished_;
};

// With -keep or -objtemp, nvcc's intermediate files have names that the user has chosen.
bool keeps_files(const NvccCommand& command);
bool names_its_files(const NvccCommand& command);

}  // namespace autordc
