#include "autordc/record/copy_use.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/record/pointer_facts.hpp"
#include "autordc/record/shadow.hpp"

namespace autordc {
namespace {

CopyUse use_of(bool reads, bool sets) {
  if (reads) return sets ? CopyUse::StandsAlone : CopyUse::Reads;
  return sets ? CopyUse::Sets : CopyUse::None;
}

// What never changes has only an address to share, which one file lets out and another compares. Relocatable code may
// leave the comparison to another file's function.
CopyUse use_of_address(const ptx::Access& access, ptx::Callers callers) {
  if (access.leaks && callers == ptx::Callers::AnyFile) return CopyUse::Unknown;
  return use_of(access.compares || access.may_be_tag, access.leaks);
}

CopyUse use_of_variable(const DeviceSymbol& variable, const ptx::Access& device, const ptx::Access& host) {
  const bool reads = device.loads || device.compares || host.loads || (device.leaks && variable.in_constant_bank);
  const bool sets = device.stores || host.stores;
  const bool leaks = host.leaks || (device.leaks && !variable.in_constant_bank);

  // A header that defines a variable in each file means the host to set each file's, used or not.
  const bool is_per_file = variable.linkage == Linkage::Private || variable.linkage == Linkage::Strong;
  if (is_per_file && (host.stores || leaks)) return CopyUse::StandsAlone;

  // To let out a __constant__ variable's address counts as a read, so it is the comparison that must ask for one copy.
  const bool is_in_doubt = leaks || (device.compares && variable.in_constant_bank && !is_per_file);
  return is_in_doubt && !(reads && sets) ? CopyUse::Unknown : use_of(reads, sets);
}

// Nothing tells whether someone else's variable is a constant, or what its host code does with it. A large one with a
// first value and no store passes for a table, as cuRAND's are, even if its address is handed on.
CopyUse use_of_foreign_variable(const DeviceSymbol& variable, const ptx::Access& device, const ShadowUses& host) {
  if (variable.device_use == DeviceUse::Unknown || host.is_used(variable.name).value_or(true)) return CopyUse::Unknown;
  if (variable.device_use == DeviceUse::None) return CopyUse::None;

  const bool is_table = !variable.is_blank && variable.bytes >= kLargeVariableBytes && !device.stores;
  return variable.device_use == DeviceUse::Loads || is_table ? CopyUse::Reads : CopyUse::Unknown;
}

class CopyReader {
 public:
  CopyReader(const SummaryBuilder& compiled, const std::deque<PassFiles>& passes, HostUses* host)
      : compiled_(compiled), passes_(passes), host_(host) {
    for (const PassFiles& files : passes) {
      for (const LoweredFunction& function : files.lowered.functions()) functions_.emplace(function.name, &function);
      for (const RegisteredVariable& variable : files.variables) registered_.emplace(variable.name, &variable);
    }
  }

  void describe(Summary& summary) {
    const std::map<std::string_view, ptx::Access> addresses = function_addresses(summary, compiled_);
    for (DeviceSymbol& symbol : summary.symbols) {
      if (symbol.kind == SymbolKind::Kernel) {
        symbol.copy_use = of_kernel(symbol);
      } else if (symbol.kind != SymbolKind::Function) {
        symbol.copy_use = of_data(symbol);
        symbol.header = header_of(symbol);
      } else if (symbol.declares_state) {
        symbol.copy_use = CopyUse::StandsAlone;
      } else if (addresses.contains(symbol.name) && symbol.linkage == Linkage::Weak) {
        symbol.copy_use = use_of_address(addresses.at(symbol.name), compiled_.callers());
      }
      if (symbol.is_provided() && has_weak_attribute(symbol)) symbol.weak_default = use_of_default(symbol.name);
    }
  }

 private:
  [[nodiscard]] const LoweredFunction* function(std::string_view name) const {
    const auto found = functions_.find(name);
    return found == functions_.end() ? nullptr : found->second;
  }

  CopyUse of_kernel(const DeviceSymbol& kernel) {
    const LoweredFunction* lowered = function(kernel.name);
    if (host_ == nullptr || kernel.linkage != Linkage::Weak || lowered == nullptr || lowered->from_toolkit)
      return CopyUse::None;
    const ptx::Access access = host_->access_to_kernel(kernel.name);
    return use_of(access.loads, access.stores);
  }

  // Vtables and the compiler's own constants have no address that the program can see.
  CopyUse of_data(const DeviceSymbol& symbol) {
    const LoweredVariable* variable = lowered_variable(passes_, symbol.name);
    if (variable == nullptr)
      return symbol.registered && symbol.linkage == Linkage::Weak ? CopyUse::Unknown : CopyUse::None;
    if (variable->is_shared || is_class_data(symbol.name)) return CopyUse::None;

    const ptx::Access device = compiled_.access(symbol.name);
    if (variable->is_const && symbol.linkage == Linkage::Imported) return CopyUse::Reads;
    if (variable->is_const) {
      const bool has_one_address = symbol.linkage == Linkage::Weak && !variable->from_toolkit;
      return has_one_address ? use_of_address(device, compiled_.callers()) : CopyUse::None;
    }
    const auto registered = registered_.find(symbol.name);
    const bool is_named_by_host =
        host_ != nullptr && registered != registered_.end() && symbol.host_use > HostUse::None;
    const ptx::Access host = is_named_by_host ? host_->access_to(*registered->second, *variable) : ptx::Access();
    return use_of_variable(symbol, device, host);
  }

  // Only the last part of its path is the same wherever it is included from.
  [[nodiscard]] std::string header_of(const DeviceSymbol& symbol) const {
    if (!symbol.is_from_header || symbol.linkage != Linkage::Strong) return "";
    return fs::path(lowered_variable(passes_, symbol.name)->file).filename();
  }

  [[nodiscard]] bool has_weak_attribute(const DeviceSymbol& symbol) const {
    constexpr std::string_view kAttribute = "__attribute__((__weak__))";
    if (const LoweredFunction* lowered = function(symbol.name)) return contains(lowered->head(), kAttribute);
    const LoweredVariable* variable = lowered_variable(passes_, symbol.name);
    return variable != nullptr && contains(variable->text, kAttribute);
  }

  [[nodiscard]] WeakDefault use_of_default(std::string_view name) const {
    const auto is_reached = [&](From from) {
      return std::ranges::any_of(passes_, [&](const PassFiles& files) { return files.lowered.reaches({name}, from); });
    };
    if (is_reached(From::Kernels)) return WeakDefault::UsedByKernels;
    return is_reached(From::AnyUserCode) ? WeakDefault::UsedByFunctions : WeakDefault::Unused;
  }

  const SummaryBuilder& compiled_;
  const std::deque<PassFiles>& passes_;
  HostUses* host_;
  std::unordered_map<std::string_view, const LoweredFunction*> functions_;
  std::unordered_map<std::string_view, const RegisteredVariable*> registered_;
};

}  // namespace

void describe_copies(Summary& summary, const SummaryBuilder& compiled, const std::deque<PassFiles>& passes,
                     HostUses* host) {
  CopyReader(compiled, passes, host).describe(summary);
}

void describe_foreign_copies(Summary& summary, const SummaryBuilder& compiled, std::string_view object) {
  const std::map<std::string_view, ptx::Access> addresses = function_addresses(summary, compiled);
  const bool may_configure = RuntimeCalls(object).configures_kernels;
  std::optional<ShadowUses> host;
  for (DeviceSymbol& symbol : summary.symbols) {
    if (symbol.linkage != Linkage::Weak) continue;
    const bool is_state = symbol.kind == SymbolKind::Variable && !is_class_data(symbol.name);
    if (symbol.kind == SymbolKind::Kernel) {
      symbol.copy_use = may_configure ? CopyUse::Unknown : CopyUse::Reads;
    } else if (is_state) {
      if (!host) host.emplace(object);
      symbol.copy_use = use_of_foreign_variable(symbol, compiled.access(symbol.name), *host);
    } else if (symbol.declares_state) {
      symbol.copy_use = CopyUse::Unknown;
    } else if (addresses.contains(symbol.name)) {
      symbol.copy_use = use_of_address(addresses.at(symbol.name), ptx::Callers::AnyFile);
    }
  }
}

}  // namespace autordc
