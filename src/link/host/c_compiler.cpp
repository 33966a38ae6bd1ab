#include "autordc/link/host/c_compiler.hpp"

#include <boost/align/align_up.hpp>

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/process.hpp"
#include "autordc/twin/twin.hpp"

namespace autordc {
namespace {

// The compiler that drives the link knows its target, so it comes first.
Strings c_compilers() {
  Strings compilers;
  for (const std::string& name : Strings{link_driver().value_or("cc"), "cc", "gcc", "clang"}) {
    if (const std::optional<fs::path> path = find_program(name)) compilers.push_back(*path);
  }
  return compilers;
}

// Each note is a header and the name "GNU", then properties: a type, a size, and data padded to 8 bytes.
bool has_property(std::string_view notes, uint32_t wanted) {
  constexpr size_t kNoteStartBytes = sizeof(Elf64_Nhdr) + sizeof "GNU";
  while (!notes.empty()) {
    const std::string_view properties = slice(notes, kNoteStartBytes, load<Elf64_Nhdr>(notes, 0).n_descsz);
    for (size_t at = 0; at < properties.size();
         at += 8 + boost::alignment::align_up(size_t{load<uint32_t>(properties, at + 4)}, 8)) {
      if (load<uint32_t>(properties, at) == wanted && load<uint32_t>(properties, at + 8) != 0) return true;
    }
    notes.remove_prefix(kNoteStartBytes + properties.size());
  }
  return false;
}

}  // namespace

std::string compile_c(const Context& context, const CJob& job) {
  const Strings compilers = c_compilers();
  Hasher key;
  key.add("c").add(job.source).add(job.options).add(compilers);
  for (const auto& [name, bytes] : job.files) key.add(bytes);
  for (const std::string& compiler : compilers) key.add(stamp_of(compiler));
  key.add(stamp_of(find_program("as").value_or("")));

  return context.cache().remember(key.digest(), [&] {
    const fs::path folder = context.scratch().new_folder();
    write_file(folder / "island.c", job.source);
    for (const auto& [name, bytes] : job.files) write_file(folder / name, bytes);

    std::string errors = "there is no cc, gcc or clang on PATH";
    for (const std::string& compiler : compilers) {
      Strings words{compiler, "-x", "c", "-w", "-fPIC", "-pipe", "-c", "island.c", "-o", "island.o"};
      append(words, job.options);
      const Outcome outcome = context.run({words, folder, clean_environment()});
      if (outcome.succeeded()) return read_file(folder / "island.o");
      errors = outcome.errors;
    }
    throw Error("cannot compile the host code of a device link\n", trim(errors));
  });
}

Strings protection_options(std::string_view object) {
  constexpr uint32_t kArmFeatures = 0xC0000000;
  constexpr uint32_t kX86Features = 0xC0000002;
  const elf::File file(object);
  const std::string_view notes = file.contents(".note.gnu.property");

  if (file.header().e_machine == EM_X86_64 && has_property(notes, kX86Features)) return {"-fcf-protection=full"};
  if (file.header().e_machine == EM_AARCH64 && has_property(notes, kArmFeatures))
    return {"-mbranch-protection=standard"};
  return {};
}

}  // namespace autordc
