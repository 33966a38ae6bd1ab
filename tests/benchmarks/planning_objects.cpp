#include "planning_objects.hpp"

#include <random>

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf_editor.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/record/record.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc::benchmark {
namespace {

std::string symbol_name(size_t object, size_t symbol) {
  const std::string name = fmt::format("function_{}_{}", object, symbol);
  return fmt::format("_ZN10simulation7physics{}{}EPKfPfi", name.size(), name);
}

// Random, as real device code is compressed already.
std::string fatbin_bytes(size_t seed) {
  constexpr uint64_t kBytes = 4096;
  std::string bytes = fmt::format("{}{}", bytes_of(uint64_t{0x00100001BA55ED50}), bytes_of(kBytes));
  std::mt19937_64 random(seed);
  for (size_t at = 0; at < kBytes; at += 8) bytes += bytes_of(random());
  return bytes;
}

// A chain of calls through all its symbols. The first is a kernel if `has_kernel`, and the last ones are `imports`.
Summary chain(size_t number, bool has_kernel, const Strings& imports) {
  Summary summary{fmt::format("_0123abcd_9_file{}_cu_89abcdef", number), {}, {}};
  for (size_t index = 0; index + imports.size() < kSymbolsPerObject; ++index) {
    summary.symbols.push_back({.name = symbol_name(number, index), .linkage = Linkage::Strong, .bytes = 500});
  }
  if (has_kernel) summary.symbols[0] = {symbol_name(number, 0), SymbolKind::Kernel, Linkage::Strong, true};
  for (const std::string& name : imports) summary.symbols.push_back({.name = name, .linkage = Linkage::Imported});
  for (uint32_t index = 1; index < kSymbolsPerObject; ++index) {
    summary.symbols[std::min<size_t>(index, kSymbolsPerObject - imports.size()) - 1].uses.push_back(index);
  }
  return summary;
}

Record record_of(size_t number, size_t count) {
  Record record;
  record.source = fmt::format("src/physics/file{}.cu", number);
  record.toolkit_version = "13.0.88";
  record.targets = {Target::ptx({"90"}), Target::machine_code({"90"})};
  record.relocatable = number % 4 == 0;
  if (record.relocatable) {
    record.summary = chain(number, true, {symbol_name(number + 1, 0), symbol_name(number + 2, 0)});
  } else if (number % 4 == 3) {
    record.summary = chain(number, true, {});
    record.recipe = {
        "/home/user/project/build", fmt::format("file{}.o", number), "gcc", {}, {"--std=c++17"}, {}, {}, {}};
    for (int folder = 0; folder < 20; ++folder) {
      record.recipe->preprocessor_options.push_back(
          fmt::format("-I/home/user/project/libraries/part{}/include", folder));
    }
  } else {
    record.summary = chain(number, false, {});
    record.twin = {chain(number, false, {symbol_name((number + 4) % count, 0)}), {}, Blob(fatbin_bytes(number))};
  }
  return record;
}

// The host symbols that nvcc gives a file: a stub for each device symbol, and the runtime's functions.
std::string host_object(const Record& record) {
  std::string names(1, '\0');
  std::string symbols = bytes_of(Elf64_Sym{});
  const auto add = [&](const std::string& name, uint16_t section) {
    symbols += bytes_of(Elf64_Sym{static_cast<uint32_t>(names.size()), ELF64_ST_INFO(STB_GLOBAL, 0), 0, section, 0, 0});
    names.append(name).push_back('\0');
  };
  for (const DeviceSymbol& symbol : record.summary.symbols) {
    if (symbol.is_provided()) add(symbol.name, SHN_ABS);
  }
  for (const char* name : {"__cudaRegisterFunction", "__cudaPopCallConfiguration", "cudaLaunchKernel", "exit"}) {
    add(name, SHN_UNDEF);
  }
  if (record.relocatable) add(fmt::format("{}{}", kRegisterLinkedPrefix, record.summary.id), SHN_UNDEF);

  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG "\2\1\1", SELFMAG + 3);
  header.e_type = ET_REL;
  header.e_machine = EM_X86_64;
  header.e_shoff = sizeof header + symbols.size() + names.size();
  header.e_shnum = 3;
  header.e_shstrndx = 2;
  return fmt::format(
      "{}{}{}{}{}{}", bytes_of(header), symbols, names, bytes_of(Elf64_Shdr{}),
      bytes_of(Elf64_Shdr{0, SHT_SYMTAB, 0, 0, sizeof header, symbols.size(), 2, 1, 8, sizeof(Elf64_Sym)}),
      bytes_of(Elf64_Shdr{0, SHT_STRTAB, 0, 0, sizeof header + symbols.size(), names.size(), 0, 0, 1, 0}));
}

}  // namespace

std::string synthetic_object(size_t number, size_t count) {
  constexpr int kOtherSections = 20;
  const Record record = record_of(number, count);
  const std::string host = host_object(record);
  elf::Editor editor(host);
  for (int section = 0; section < kOtherSections; ++section)
    editor.add_section(fmt::format(".text.part{}", section), "", 0);
  editor.add_section(record.relocatable ? fatbin::kRelocatableSection : fatbin::kLoadedSection, fatbin_bytes(number),
                     SHF_ALLOC);
  return with_record(editor.finish(), record);
}

}  // namespace autordc::benchmark
