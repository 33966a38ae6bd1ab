#include "autordc/link/host/c_compiler.hpp"

#include <boost/align/align_up.hpp>

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/process.hpp"
#include "autordc/twin/twin.hpp"

namespace autordc {
namespace {

// The files of src/runtime, by name.
constexpr auto kRuntimeFiles = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "runtime_files.inc"
});

// For the two processors that CUDA has.
std::string target_triple(uint16_t machine) { return machine == EM_AARCH64 ? "aarch64-linux-gnu" : "x86_64-linux-gnu"; }

// The compiler that drives the link knows its target, so it comes first. Where none does, as under `seal`, those that
// the user has named come next. Any of them may be for another processor, which only its object shows.
Strings c_compilers(uint16_t machine) {
  const fs::path named = environment("NVCC_CCBIN");
  const fs::path nvccs = fs::is_directory(named) ? named / "gcc" : named;
  const Strings names{link_driver().value_or(""), nvccs, "cc", "gcc", target_triple(machine) + "-gcc", "clang"};
  Strings compilers;
  for (const std::string& name : names) {
    if (const std::optional<fs::path> path = find_program(name)) compilers.push_back(*path);
  }
  return compilers;
}

// Each note is a header and the name "GNU", then properties: a type, a size, and data padded to 8 bytes.
bool has_property(std::string_view notes, uint32_t wanted) {
  constexpr size_t kNoteStartBytes = sizeof(Elf64_Nhdr) + sizeof "GNU";
  while (!notes.empty()) {
    const std::string_view properties = slice(notes, kNoteStartBytes, load<Elf64_Nhdr>(notes, 0).n_descsz);
    for (size_t at = 0; at < properties.size();) {
      if (load<uint32_t>(properties, at) == wanted && load<uint32_t>(properties, at + 8) != 0) return true;
      const size_t data_bytes = load<uint32_t>(properties, at + 4);
      at += 8 + boost::alignment::align_up(data_bytes, 8);
    }
    notes.remove_prefix(kNoteStartBytes + properties.size());
  }
  return false;
}

}  // namespace

std::string compile_c(const LinkContext& context, const CJob& job) {
  const uint16_t machine = context.inputs.machine();
  const std::string triple = target_triple(machine);
  const Strings compilers = c_compilers(machine);
  Hasher key;
  key.add("c").add(triple).add(job.source).add(job.options).add(compilers);
  for (const auto& [name, bytes] : job.files) key.add(bytes);
  for (const std::string& compiler : compilers) key.add(stamp_of(compiler));
  key.add(stamp_of(find_program("as").value_or("")));

  return context.cache().remember(key.digest(), [&] {
    const fs::path folder = context.scratch().new_folder();
    write_file(folder / "island.c", job.source);
    for (const auto& [name, bytes] : job.files) write_file(folder / name, bytes);
    for (const auto& [name, text] : kRuntimeFiles) write_file(folder / name, text);

    std::string errors;
    for (const std::string& compiler : compilers) {
      Strings words{compiler, "-x", "c", "-w", "-fPIC", "-pipe", "-c", "island.c", "-o", "island.o"};
      if (contains(real_path(compiler).filename().native(), "clang")) words.push_back("--target=" + triple);
      append(words, job.options);

      const Outcome outcome = context.run({words, folder, clean_environment()});
      if (outcome.succeeded()) {
        std::string object = read_file(folder / "island.o");
        if (elf::machine_of(object) == machine) return object;
      } else if (errors.empty()) {
        errors = fmt::format("{}\n", trim(outcome.errors));
      }
    }
    throw Error(
        "cannot compile the host code of a device link for {}\n"
        "{}fix: name a working gcc or clang for that target with NVCC_CCBIN",
        triple, errors);
  });
}

std::string_view runtime_file(std::string_view name) {
  return std::ranges::find(kRuntimeFiles, name, [](const auto& file) { return file.first; })->second;
}

std::string embed(std::string_view name, std::string_view section) {
  constexpr const char* kSource = R"(__asm__(".pushsection {1},\"a\"\n.balign 8\n{0}: .incbin \"{0}\"\n.popsection");)";
  return fmt::format(kSource, name, section) + fmt::format("\nextern HIDDEN const char {}[];\n", name);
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
