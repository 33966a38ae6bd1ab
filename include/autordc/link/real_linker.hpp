// The linker that would have run without the hook.
#pragma once

#include "autordc/support/process.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// A script can add to the layout of the first two, with INSERT.
enum class LinkerKind { GnuLd, Lld, Other };

class RealLinker {
 public:
  // `name` is the one by which the compiler asked for it, such as ld.gold.
  RealLinker(const Context& context, const std::string& name);

  // Words past the system's limit go into a response file.
  [[nodiscard]] Command invocation(const Strings& words) const;

  // Runs it without taking any part in the link. It replaces this process where it can, and else its status is
  // returned.
  [[nodiscard]] int pass_through(const Strings& words) const;

  // All that it prints, in English, whether or not it succeeds.
  [[nodiscard]] std::string answer_to(const Strings& words) const;

  // Where it looks for libraries after the folders of -L, for this emulation. Only GNU ld tells.
  [[nodiscard]] Strings own_library_folders(const std::string& emulation) const;

  [[nodiscard]] LinkerKind kind() const;

 private:
  const Context& context_;
  std::string path_;
  Environment environment_;
};

}  // namespace autordc
