// Takes the files and messages of a front end or of ptxas from the cache.
//
// A step's key is its tool, its command and its input. The preprocessor always runs, so no header is ever looked at.
//
// A comment moves the lines below it, and so changes the preprocessed text, though not the code. A front end's key
// therefore leaves the line numbers out, unless they can reach the code. Its entry still knows them. If they differ,
// the entry serves only if the step printed nothing that an object's compile would show. Its files then have old line
// markers. If any message with such lines is to be shown after all, StepRun runs the step again.
#pragma once

#include "autordc/toolkit/context.hpp"
#include "autordc/toolkit/steps.hpp"

namespace autordc {

// What the listing of the steps does not tell.
struct StepOrigin {
  fs::path folder{};   // Where they run.
  fs::path scratch{};  // For their files, unless the user has named a place.

  // It tells this compile from any other of the same text, as a module ID must if the file has no external name.
  std::string seed{};
  bool gives_seed = false;   // If not, the front ends choose at random.
  bool keeps_lines = false;  // Something other than the tools may read the line markers.
};

// What a cached tool printed.
struct StepMessages {
  int status = 0;
  std::string output;
  std::string errors;
  std::string style;  // A digest of the language and the terminal.

  static auto fields(auto& self) { return std::tie(self.status, self.output, self.errors, self.style); }

  static StepMessages of(const Outcome& outcome);

  [[nodiscard]] bool is_silent() const { return status == 0 && output.empty() && errors.empty(); }
  [[nodiscard]] bool is_silent_once_mended() const;  // See without_mended_warnings().
  [[nodiscard]] bool has_todays_style() const;
  [[nodiscard]] Outcome outcome(const StepOrigin& origin) const;
};

class CachedStep {
 public:
  // Nothing if the key could miss something. The step's input must be there.
  static std::optional<CachedStep> of(const Context& context, const StepGraph& graph, const Step& step,
                                      const StepOrigin& origin);

  // Writes the step's files, if the cache has them. A front end's module ID goes to `id_file`, unless that has one
  // already, which it must then agree with.
  std::optional<Outcome> restore(const fs::path& id_file, bool has_id);
  [[nodiscard]] bool has_old_lines() const { return has_old_lines_; }

  // From now on, only an entry with today's line numbers serves.
  void insist_on_lines() {
    insists_on_lines_ = true;
    has_old_lines_ = false;
  }

  void store(const Outcome& outcome, const fs::path& id_file);

  // A digest of all but the input.
  [[nodiscard]] const std::string& command_key() const { return command_key_; }
  [[nodiscard]] bool code_shows_lines() const { return code_shows_lines_; }

 private:
  CachedStep(const Context& context, const Step& step, const StepOrigin& origin, std::string command_key);

  [[nodiscard]] std::vector<fs::path> outputs() const;

  const Cache* cache_;
  const Step* step_;
  const StepOrigin* origin_;
  std::string command_key_;
  std::string input_digest_;
  std::string key_;
  bool code_shows_lines_ = false;
  bool has_old_lines_ = false;
  bool insists_on_lines_ = false;
};

// Whether a tool has succeeded, or has refused its input. Any other failure may be the machine's, and must not last.
bool would_end_so_again(const Outcome& outcome);

// Such as "cicc".
std::string tool_of(const Step& step);

// Notes in the log and the counts that the step runs whatever the cache has. `reason` follows "because".
void note_uncacheable(const Context& context, const Step& step, std::string_view reason);

// The program that a step's word names. Nothing for a script, which may do anything.
std::optional<fs::path> binary_of(const StepGraph& graph, std::string_view word);

// A digest of the folder that the steps run in, and of the variables that their tools may read.
std::string digest_of_surroundings(const StepGraph& graph, const StepOrigin& origin);

}  // namespace autordc
