#include "autordc/binary/cubin.hpp"

#include <algorithm>
#include <map>

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"

namespace autordc::cubin {
namespace {

// A multiprocessor has four schedulers, each with registers for its own warps, which it hands out in steps.
constexpr uint64_t kSchedulers = 4;
constexpr uint64_t kWarpThreads = 32;
constexpr uint64_t kRegistersPerLane = 512;
constexpr uint64_t kRegisterStep = 8;
constexpr uint64_t kMostThreads = 1024;
constexpr uint64_t kMostRegisters = 255;

// An entry of .nv.info has a value of its own only in the sized format.
struct Attribute {
  uint8_t format;
  uint8_t kind;
  uint16_t size;
};
constexpr uint8_t kSizedFormat = 4;
constexpr uint8_t kRegisterCount = 0x2F;

std::map<uint32_t, uint32_t> registers_by_symbol(std::string_view info) {
  std::map<uint32_t, uint32_t> counts;
  for (size_t at = 0; at < info.size();) {
    const auto attribute = load<Attribute>(info, at);
    at += sizeof attribute;
    if (attribute.format != kSizedFormat) continue;
    if (attribute.kind == kRegisterCount)
      counts[load<uint32_t>(info, at)] = load<uint32_t>(info, at + sizeof(uint32_t));
    at += attribute.size;
  }
  return counts;
}

// Where the driver keeps some shared memory for itself, a kernel's section starts with that.
uint64_t reserved_shared_bytes(const std::vector<elf::Symbol>& symbols) {
  constexpr uint64_t kReserved = 1024;
  const auto tells_of_it = [](const elf::Symbol& symbol) { return symbol.name.starts_with(".nv.reservedSmem."); };
  return std::ranges::any_of(symbols, tells_of_it) ? kReserved : 0;
}

}  // namespace

std::vector<Kernel> kernels(std::string_view cubin) {
  if (cubin.empty()) return {};
  constexpr std::string_view kSharedPrefix = ".nv.shared.";
  const elf::File file(cubin);
  const std::vector<elf::Symbol> symbols = file.symbols(elf::Scope::All);
  const uint64_t reserved = reserved_shared_bytes(symbols);
  std::map<std::string_view, uint64_t> shared_bytes;
  for (const elf::Section& section : file.sections()) {
    if (section.name.starts_with(kSharedPrefix))
      shared_bytes[section.name.substr(kSharedPrefix.size())] = std::max(section.header.sh_size, reserved) - reserved;
  }

  std::map<uint32_t, uint32_t> registers = registers_by_symbol(file.contents(".nv.info"));
  std::vector<Kernel> found;
  for (const elf::Symbol& symbol : symbols) {
    if (is_kernel(symbol) && symbol.is_defined())
      found.push_back(
          {std::string(symbol.name), registers[static_cast<uint32_t>(symbol.index)], shared_bytes[symbol.name]});
  }
  std::ranges::sort(found, {}, &Kernel::name);
  return found;
}

uint64_t largest_block(uint64_t registers) {
  const uint64_t taken = (std::max<uint64_t>(registers, 1) + kRegisterStep - 1) / kRegisterStep * kRegisterStep;
  return std::min(kMostThreads, kRegistersPerLane / taken * kSchedulers * kWarpThreads);
}

uint64_t most_registers(uint64_t threads) {
  const uint64_t warps = std::max<uint64_t>(threads / (kSchedulers * kWarpThreads), 1);
  return std::min(kMostRegisters, kRegistersPerLane / warps / kRegisterStep * kRegisterStep);
}

bool is_kernel(const elf::Symbol& symbol) {
  constexpr unsigned kKernelFlag = 0x10;
  return symbol.type() == STT_FUNC && (symbol.entry.st_other & kKernelFlag) != 0;
}

}  // namespace autordc::cubin
