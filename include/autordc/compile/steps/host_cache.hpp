// Takes the host compiler's object and messages from the cache.
//
// The key is the host text without its device code, and what the compiler's driver says that it would run. The object
// is kept with a blank fatbin (toolkit/embedded_fatbin.hpp). So an edit to a kernel's body changes neither.
//
// The key is known as soon as the host's front end ends, and tells whether an early start would be wasted. The rest is
// checked when the device's side is done: the stub, and the headers that the compiler said it had read.
#pragma once

#include "autordc/toolkit/cached_step.hpp"
#include "autordc/toolkit/embedded_fatbin.hpp"

namespace autordc {

// Whether the host compiler is gcc or clang itself. A wrapper may add options, read the text twice, or run elsewhere.
bool has_plain_host_compiler(const StepGraph& graph);

// False only if the host compiler is known to put no line number into its object, or into any other file.
bool host_may_use_lines(const StepGraph& graph);

class HostCache {
 public:
  // Nothing if the key could miss something. The host text must be there.
  static std::optional<HostCache> of(const Context& context, const StepGraph& graph, const StepOrigin& origin);

  [[nodiscard]] bool has_entry() const { return had_messages_.has_value(); }
  [[nodiscard]] bool expects_messages() const { return had_messages_.value_or(false); }

  // With these, the compiler lists the files that it reads.
  [[nodiscard]] std::string options() const;

  // `fatbin_key` is all that the object may show of the fatbin, other than its data.
  struct Result {
    Outcome outcome;
    std::string object;  // With a blank fatbin.
  };
  [[nodiscard]] std::optional<Result> recall(std::string_view fatbin_key) const;
  void store(std::string_view fatbin_key, const Result& result) const;

 private:
  struct Entry {
    std::string lines;                          // A digest, if there were messages.
    std::map<std::string, std::string> inputs;  // The digests of other files, by path.
    StepMessages messages;
    std::string object;

    static auto fields(auto& self) { return std::tie(self.lines, self.inputs, self.messages, self.object); }
  };

  HostCache(const Context& context, const StepGraph& graph, const StepOrigin& origin, std::string_view commands);

  [[nodiscard]] std::string whole_key(std::string_view fatbin_key) const;
  [[nodiscard]] std::string digest_of_lines() const;
  [[nodiscard]] Strings files_read(const Outcome& outcome) const;

  const Cache* cache_;
  const StepGraph* graph_;
  const StepOrigin* origin_;
  fs::path dependency_file_;
  bool keeps_lines_;
  std::string key_;
  std::optional<bool> had_messages_;  // In the last compile of this host text.
};

}  // namespace autordc
