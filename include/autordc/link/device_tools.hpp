// nvlink, ptxas and fatbinary, run in one scratch folder on one island's files.
#pragma once

#include <mutex>

#include "autordc/link/island.hpp"

namespace autordc {

struct PackedImage {
  Target target;
  std::string file;
};

enum class Packing { WholeProgram, Relocatable, Linked };

// Files go by names in the folder. A tool's failure is a DeviceLinkError. Safe to use from several threads.
class DeviceTools {
 public:
  explicit DeviceTools(const IslandJob& job);

  [[nodiscard]] Strings fatbin_files(const Member& member) const;

  // Returns the name of the optimised PTX.
  std::string optimise(const std::vector<const Member*>& members, const std::string& architecture);

  // The name of a file with the member's PTX, if it has PTX and no machine code for `target`.
  std::optional<std::string> extract_ptx(const Member& member, const Target& target);

  std::string assemble(const std::string& ptx, const std::string& architecture, Strings options, const std::string& of);
  std::string link(const Strings& files, const std::string& architecture, bool selects_kernels);

  // Returns the fatbin's bytes.
  std::string pack(const std::vector<PackedImage>& images, Packing packing, const Strings& ptxas_options);

  [[nodiscard]] std::string read(const std::string& file) const { return read_file(folder_ / file); }

  // What the tools printed when they succeeded.
  [[nodiscard]] const std::string& messages() const { return messages_; }

 private:
  std::string new_name(std::string_view extension, const std::string& stands_for);
  void run_tool(const Strings& words);
  [[nodiscard]] Strings nvlink_words(const std::string& architecture, const Strings& files, bool selects_kernels);

  const IslandJob& job_;
  fs::path folder_;
  std::string island_name_;
  std::string selection_options_;
  bool has_debug_code_;
  bool foreign_code_needs_lto_;
  std::map<size_t, Strings> fatbin_files_;
  std::mutex mutex_;
  std::map<std::string, std::string> user_names_;
  std::string messages_;
};

}  // namespace autordc
