#include "autordc/binary/cubin.hpp"

#include <boost/align/align_up.hpp>
#include <map>

#include "autordc/binary/bytes.hpp"

namespace autordc::cubin {
namespace {

// A multiprocessor has four schedulers, each with registers for its own warps, which it hands out in steps.
constexpr uint64_t kSchedulers = 4;
constexpr uint64_t kWarpThreads = 32;
constexpr uint64_t kRegistersPerLane = 512;
constexpr uint64_t kRegisterStep = 8;
constexpr uint64_t kMostThreads = 1024;
constexpr uint64_t kMostRegisters = 255;
constexpr uint64_t kReservedSharedBytes = 1024;

// The header of an entry in an .nv.info section. Only in the sized format does a value follow it.
struct Attribute {
  uint8_t format;
  uint8_t kind;
  uint16_t size;
};
constexpr uint8_t kSizedFormat = 4;
constexpr uint8_t kRegisterCount = 0x2F;
constexpr uint8_t kStackSize = 0x12;
constexpr uint8_t kMaximumThreads = 0x05;
constexpr uint8_t kRequiredThreads = 0x10;

std::vector<std::string_view> values_of(std::string_view info, uint8_t kind) {
  std::vector<std::string_view> values;
  for (size_t at = 0; at < info.size();) {
    const auto attribute = load<Attribute>(info, at);
    at += sizeof attribute;
    if (attribute.format != kSizedFormat) continue;
    if (attribute.kind == kind) values.push_back(slice(info, at, attribute.size));
    at += attribute.size;
  }
  return values;
}

// The values of an attribute that the cubin has for each function, by the function's symbol.
std::map<size_t, uint32_t> by_symbol(const elf::File& file, uint8_t kind) {
  std::map<size_t, uint32_t> numbers;
  for (const std::string_view value : values_of(file.contents(".nv.info"), kind))
    numbers[load<uint32_t>(value, 0)] = load<uint32_t>(value, sizeof(uint32_t));
  return numbers;
}

// Either attribute has a block's three dimensions.
uint64_t launch_bound_in(std::string_view info) {
  for (const uint8_t kind : {kMaximumThreads, kRequiredThreads}) {
    for (const std::string_view value : values_of(info, kind)) {
      const auto [x, y, z] = load<std::array<uint32_t, 3>>(value, 0);
      return uint64_t{x} * y * z;
    }
  }
  return 0;
}

}  // namespace

std::vector<Kernel> kernels(std::string_view cubin) {
  if (cubin.empty()) return {};
  const elf::File file(cubin);
  const std::vector<elf::Symbol> symbols = file.symbols(elf::Scope::All);

  // Where the driver keeps some shared memory for itself, a kernel's section starts with that.
  const auto is_reserved_memory = [](const elf::Symbol& symbol) {
    return symbol.name.starts_with(".nv.reservedSmem.");
  };
  const uint64_t reserved = std::ranges::any_of(symbols, is_reserved_memory) ? kReservedSharedBytes : 0;

  // Each kernel has sections of its own, so a search for each would take long.
  std::map<std::string_view, size_t> sections;
  for (size_t index = 0; index < file.sections().size(); ++index) sections[file.sections()[index].name] = index;

  std::map<size_t, uint32_t> registers = by_symbol(file, kRegisterCount);
  std::map<size_t, uint32_t> stack_bytes = by_symbol(file, kStackSize);

  std::vector<Kernel> found;
  for (const elf::Symbol& symbol : symbols) {
    if (!is_kernel(symbol) || !symbol.is_defined()) continue;
    Kernel kernel{.name = std::string(symbol.name), .registers = registers[symbol.index]};
    kernel.has_unknown_stack = stack_bytes[symbol.index] == UINT32_MAX;
    if (!kernel.has_unknown_stack) kernel.stack_bytes = stack_bytes[symbol.index];
    if (const size_t* info = find_in(sections, ".nv.info." + kernel.name))
      kernel.launch_bound = launch_bound_in(file.contents(*info));
    if (const size_t* shared = find_in(sections, ".nv.shared." + kernel.name))
      kernel.shared_bytes = std::max(file.sections()[*shared].header.sh_size, reserved) - reserved;
    found.push_back(std::move(kernel));
  }
  std::ranges::sort(found, {}, &Kernel::name);
  return found;
}

// The section is a list of pairs. One of 0 and a negative number starts each of its parts.
PointerUse pointer_use(const elf::File& cubin) {
  constexpr int32_t kAddressTaken = -2;
  constexpr int32_t kIndirectCalls = -3;
  PointerUse use;
  int32_t part = 0;
  for (const auto [function, other] : load_all<std::array<int32_t, 2>>(cubin.contents(".nv.callgraph"))) {
    if (function == 0) part = other;
    use.takes_addresses |= function != 0 && part == kAddressTaken;
    use.calls_through_pointers |= function != 0 && part == kIndirectCalls;
  }
  return use;
}

const Kernel* find_kernel(const std::vector<Kernel>& kernels, std::string_view name) {
  const auto found = std::ranges::lower_bound(kernels, name, std::less(), &Kernel::name);
  return found != kernels.end() && found->name == name ? &*found : nullptr;
}

uint64_t resident_threads(uint64_t registers) {
  const uint64_t allotted = boost::alignment::align_up(std::max<uint64_t>(registers, 1), kRegisterStep);
  return kRegistersPerLane / allotted * kSchedulers * kWarpThreads;
}

uint64_t largest_block(uint64_t registers) { return std::min(kMostThreads, resident_threads(registers)); }

uint64_t most_registers(uint64_t threads) {
  const uint64_t warps = std::max<uint64_t>(threads / (kSchedulers * kWarpThreads), 1);
  return std::min(kMostRegisters, kRegistersPerLane / warps / kRegisterStep * kRegisterStep);
}

bool is_kernel(const elf::Symbol& symbol) {
  constexpr unsigned kKernelFlag = 0x10;
  return symbol.type() == STT_FUNC && (symbol.entry.st_other & kKernelFlag) != 0;
}

}  // namespace autordc::cubin
