// nvlink, ptxas and fatbinary, run in a scratch folder.
#pragma once

#include "autordc/codegen/job.hpp"
#include "autordc/codegen/name_patterns.hpp"
#include "autordc/support/hash.hpp"

namespace autordc::codegen {

struct NvlinkRun {
  Architecture architecture;
  Strings files{};
  Selection selection{};

  // A partial link keeps every function that another file could call, and so assumes nothing of their callers.
  bool is_partial = false;
};

struct PackedImage {
  Target target;
  std::string file;
};

enum class Packing { WholeProgram, Relocatable, Linked };

// Files go by their names in the folder, and results come as bytes. A tool's failure is a DeviceLinkError.
class DeviceTools {
 public:
  // In messages, the tools' own outputs go by `subject`.
  DeviceTools(const Context& context, LinkRequest request, std::string subject);
  DeviceTools(const DeviceTools&) = delete;
  DeviceTools& operator=(const DeviceTools&) = delete;
  ~DeviceTools();

  // Returns the file's name.
  std::string add_file(std::string_view bytes, std::string_view extension, const std::string& stands_for);

  // The same of a file's IR. Only a piece's first file keeps its options for kernels.
  std::string add_ir(const plan::Unit& member, const Architecture& architecture, bool is_first);

  // Returns PTX.
  std::string optimise(const NvlinkRun& run, const Strings& nvvm_options = {});

  // Its messages always have the resource usage.
  std::string assemble(std::string_view ptx, const Architecture& architecture, const Strings& options);
  std::string link(const NvlinkRun& run, bool has_debug_code, bool has_ir);

  // The driver assembles PTX with the options that the fatbin holds.
  std::string pack(const std::vector<PackedImage>& images, Packing packing, const Strings& ptxas_options,
                   bool has_debug_code);

  // What the tools printed when they succeeded.
  [[nodiscard]] const std::string& messages() const { return messages_; }

 private:
  std::string new_name(std::string_view extension, const std::string& stands_for);
  std::string with_users_names(std::string_view text) const;
  std::string run_tool(const Strings& words, const std::string& output);
  std::string run_nvlink(const NvlinkRun& run, const Strings& options, std::string_view extension);

  const Context& context_;
  LinkRequest request_;
  std::string subject_;
  fs::path folder_;
  Strings users_names_;  // By the number in a file's name.
  std::string messages_;
};

struct ToolResult {
  Blob file{};
  std::string messages{};

  static auto fields(auto& self) { return std::tie(self.file, self.messages); }
};

template <class... Values>
std::string key_of(const Values&... values) {
  return digest_of(serialize(values)...);
}

// The value under `key`, from the job or the cache. If neither has it, `make` supplies it.
template <class Make>
auto remember(const ModuleJob& job, const std::string& key, const Make& make) {
  return job.memo->get(key, [&] { return job.context.cache().remember(key, make); });
}

// The same for the file that `run` makes with tools of its own. In messages their outputs go by `subject`.
ToolResult remember_tool_result(const ModuleJob& job, const std::string& key, const std::string& subject,
                                const std::function<std::string(DeviceTools&)>& run);

inline bool is_verbose_among(const Strings& options) { return has(options, "-v") || has(options, "--verbose"); }
inline bool makes_warnings_errors(std::string_view word) { return is_one_of(word, {"-Werror", "--warning-as-error"}); }

// What the user's -Xnvlink options mean for ptxas, which does a part of nvlink's work here.
Strings ptxas_options_among(const Strings& nvlink_options);

}  // namespace autordc::codegen
