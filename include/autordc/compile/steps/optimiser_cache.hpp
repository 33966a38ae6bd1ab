// Spares cicc's optimiser after an edit that leaves the device code as it was.
//
// cicc reads the host code too, so any edit makes it run. But with -lto it stops before its optimiser, and writes IR.
// If the new text gives the same IR as the file's last text, the last PTX serves, and cicc makes only its other files.
// IR has the place of each statement, so the two texts are compared with all their lines numbered alike.
//
// The last text's IR is made only when an edit asks for it, so a cold compile runs nothing more. An edit runs the front
// end once or twice more, which pays only if the PTX is large for its text, and only then is it kept.
//
// The lowered code in *.cudafe1.gpu could not serve in place of IR, since it lacks attributes such as __cluster_dims__.
#pragma once

#include "autordc/toolkit/cached_step.hpp"

namespace autordc {

class OptimiserCache {
 public:
  // Whether the step is one of cicc's that writes only PTX.
  static bool can_serve(const Step& step);

  // `shell` is the step's command, which leaves its module ID in `id_file`.
  OptimiserCache(const Context& context, const Step& step, const CachedStep& cached, std::string shell,
                 fs::path id_file);

  std::string first_command();

  // For when a command has ended. Nothing if that ends the step.
  std::optional<std::string> next_command(const Outcome& outcome);

 private:
  enum class Running { Comparison, FrontEnd, All };

  struct Entry {
    std::string module_id;
    std::string ptx;                       // Compressed, as is the text.
    std::string text;                      // Until the IR is known.
    std::optional<std::string> ir_digest;  // With that module ID.

    static auto fields(auto& self) { return std::tie(self.module_id, self.ptx, self.text, self.ir_digest); }
  };

  [[nodiscard]] std::string command_for_ir(std::string_view text, const std::string& name) const;
  [[nodiscard]] bool has_last_module_id() const;
  void store_ptx() const;

  const Context& context_;
  const Step& step_;
  bool code_shows_lines_;
  std::string shell_;
  fs::path id_file_;
  fs::path folder_;
  std::string key_;
  std::optional<Entry> last_;
  std::optional<std::string> ir_digest_;
  Running running_ = Running::All;
};

}  // namespace autordc
