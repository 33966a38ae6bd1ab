// nvlink, ptxas and fatbinary, run in a scratch folder.
#pragma once

#include "autordc/codegen/job.hpp"
#include "autordc/support/blob.hpp"

namespace autordc::codegen {

// The names of the kernels or the variables that nvlink is to keep, as patterns.
struct Selection {
  Strings kernels;
  Strings variables;
};

struct LtoRun {
  Architecture architecture;
  Strings files;
  Strings nvvm_options{};

  // An open run keeps every function that another file could call, and so assumes nothing of their callers.
  bool is_open = false;
  std::optional<Selection> selection{};
};

struct LinkRun {
  Architecture architecture;
  Strings files;
  std::optional<Selection> selection;
  bool has_debug_code;
  bool has_ir;  // If so, libcudadevrt is added here, and must not be among the files.
  std::optional<fs::path> device_runtime{};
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
  DeviceTools(const Context& context, const LinkRequest& request, std::string subject);
  DeviceTools(const DeviceTools&) = delete;
  DeviceTools& operator=(const DeviceTools&) = delete;
  ~DeviceTools();

  // Returns the file's name.
  std::string add_file(std::string_view bytes, std::string_view extension, const std::string& stands_for);

  // The same of a file's IR. Only the one that leads a piece keeps its options for kernels.
  std::string add_ir(const plan::Unit& member, const Architecture& architecture, bool leads);

  // Returns PTX.
  std::string optimise(const LtoRun& run);

  // Its messages always have the resource usage.
  std::string assemble(std::string_view ptx, const Architecture& architecture, const Strings& options);
  std::string link(const LinkRun& run);

  // The driver assembles PTX with the options that the fatbin holds.
  std::string pack(const std::vector<PackedImage>& images, Packing packing, const Strings& ptxas_options,
                   bool has_debug_code);

  // What the tools printed when they succeeded.
  [[nodiscard]] const std::string& messages() const { return messages_; }

 private:
  std::string new_name(std::string_view extension, const std::string& stands_for);
  std::string with_users_names(std::string_view text) const;
  void run_tool(const Strings& words);
  std::string run_nvlink(const Architecture& architecture, const Strings& files,
                         const std::optional<Selection>& selection, const Strings& options, std::string_view extension);

  const Context& context_;
  const LinkRequest& request_;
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

// The value under `key`, from the job or the cache. If neither has it, `make` supplies it.
template <class Make>
auto remember(const ModuleJob& job, const std::string& key, const Make& make) {
  return job.memo->get(key, [&] { return job.context.cache().remember(key, make); });
}

// The same for the file that `run` makes with tools of its own. In messages their outputs go by `subject`.
ToolResult remember_tool_result(const ModuleJob& job, const std::string& key, const std::string& subject,
                                const std::function<std::string(DeviceTools&)>& run);

bool is_verbose_among(const Strings& options);
bool has_warnings_as_errors(const Strings& nvlink_options);

// What the user's -Xnvlink options mean for ptxas, which does a part of nvlink's work here.
Strings ptxas_options_among(const Strings& nvlink_options);

}  // namespace autordc::codegen
