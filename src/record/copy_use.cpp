#include "autordc/binary/symbol_names.hpp"
#include "autordc/record/compiled_file.hpp"

namespace autordc {
namespace {

CopyUse use_of(bool reads, bool sets) {
  if (reads && sets) return CopyUse::StandsAlone;
  if (reads) return CopyUse::Reads;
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
  if (is_in_doubt && !(reads && sets)) return CopyUse::Unknown;
  return use_of(reads, sets);
}

// Nothing tells whether someone else's variable is a constant, or what its host code does with it. A large one with a
// first value and no store passes for a table, as cuRAND's are, even if its address is handed on.
CopyUse use_of_foreign_variable(const DeviceSymbol& variable, const ptx::Access& device, const ShadowUses& host) {
  if (variable.device_use == DeviceUse::Unknown || host.is_used(variable.name).value_or(true)) return CopyUse::Unknown;
  if (variable.device_use == DeviceUse::None) return CopyUse::None;

  const bool is_table = !variable.is_blank && variable.bytes >= kLargeVariableBytes && !device.stores;
  return variable.device_use == DeviceUse::Loads || is_table ? CopyUse::Reads : CopyUse::Unknown;
}

// Vtables and the compiler's own constants have no address that the program can see.
CopyUse use_of_data(const CompiledFile& file, const DeviceSymbol& symbol, const RegisteredVariable* registered,
                    HostUses* host) {
  const LoweredVariable* variable = file.variable(symbol.name);
  const bool is_weak = symbol.linkage == Linkage::Weak;
  if (variable == nullptr) return symbol.registered && is_weak ? CopyUse::Unknown : CopyUse::None;
  if (variable->is_shared || is_class_data(symbol.name)) return CopyUse::None;

  const ptx::Access device = file.in_ptx.access(symbol.name);
  if (variable->is_const) {
    if (symbol.linkage == Linkage::Imported) return CopyUse::Reads;
    const bool has_one_address = is_weak && !variable->from_toolkit;
    return has_one_address ? use_of_address(device, file.in_ptx.callers()) : CopyUse::None;
  }

  const bool is_named_by_host = host != nullptr && registered != nullptr && symbol.host_use > HostUse::None;
  return use_of_variable(symbol, device, is_named_by_host ? host->access_to(*registered, *variable) : ptx::Access());
}

WeakDefault use_of_default(const CompiledFile& file, std::string_view name) {
  const auto is_reached = [&](From from) {
    return std::ranges::any_of(file.passes, [&](const PassFiles& pass) { return pass.lowered.reaches({name}, from); });
  };
  if (is_reached(From::Kernels)) return WeakDefault::UsedByKernels;
  return is_reached(From::AnyUserCode) ? WeakDefault::UsedByFunctions : WeakDefault::Unused;
}

}  // namespace

void describe_copies(Summary& summary, const CompiledFile& file, HostUses* host) {
  std::unordered_map<std::string_view, const LoweredFunction*> functions;
  std::unordered_map<std::string_view, const RegisteredVariable*> registered;
  for (const PassFiles& pass : file.passes) {
    for (const LoweredFunction& function : pass.lowered.functions()) functions.emplace(function.name, &function);
    for (const RegisteredVariable& variable : pass.variables) registered.emplace(variable.name, &variable);
  }

  const FunctionAddresses addresses = function_addresses(summary, file.in_ptx);
  for (DeviceSymbol& symbol : summary.symbols) {
    const LoweredFunction* function = functions[symbol.name];
    const LoweredVariable* variable = file.variable(symbol.name);
    const bool is_weak = symbol.linkage == Linkage::Weak;
    const bool is_users_function = function != nullptr && !function->from_toolkit;

    if (!symbol.is_code()) {
      symbol.copy_use = use_of_data(file, symbol, registered[symbol.name], host);
    } else if (symbol.kind == SymbolKind::Kernel) {
      const bool is_copy = host != nullptr && is_weak && is_users_function;
      const ptx::Access access = is_copy ? host->access_to_kernel(symbol.name) : ptx::Access();
      symbol.copy_use = use_of(access.loads, access.stores);
    } else if (symbol.declares_state) {
      symbol.copy_use = CopyUse::StandsAlone;
    } else if (is_weak && addresses.contains(symbol.name)) {
      symbol.copy_use = use_of_address(addresses.at(symbol.name), file.in_ptx.callers());
    }

    // Only the last part of a header's path is the same wherever it is included from.
    if (symbol.is_from_header && symbol.linkage == Linkage::Strong) symbol.header = fs::path(variable->file).filename();
    const bool is_default = function != nullptr ? function->is_weak() : variable != nullptr && variable->is_weak();
    if (symbol.is_provided() && is_default) symbol.weak_default = use_of_default(file, symbol.name);
  }
}

void describe_foreign_copies(SummaryBuilder& builder, std::string_view object) {
  const FunctionAddresses addresses = function_addresses(builder.summary(), builder);
  const bool may_configure = RuntimeCalls(object).configures_kernels;
  std::optional<ShadowUses> host;
  for (DeviceSymbol& symbol : builder.summary().symbols) {
    if (symbol.linkage != Linkage::Weak) continue;
    if (symbol.kind == SymbolKind::Kernel) {
      symbol.copy_use = may_configure ? CopyUse::Unknown : CopyUse::Reads;
    } else if (symbol.kind == SymbolKind::Variable && !is_class_data(symbol.name)) {
      if (!host) host.emplace(object);
      symbol.copy_use = use_of_foreign_variable(symbol, builder.access(symbol.name), *host);
    } else if (symbol.declares_state) {
      symbol.copy_use = CopyUse::Unknown;
    } else if (addresses.contains(symbol.name)) {
      symbol.copy_use = use_of_address(addresses.at(symbol.name), ptx::Callers::AnyFile);
    }
  }
}

}  // namespace autordc
