// Merges the symbols of a file's images, one for each architecture, into one Module.
#pragma once

#include <map>
#include <unordered_map>

#include "autordc/binary/ptx_addresses.hpp"
#include "autordc/record/module.hpp"

namespace autordc {

class ModuleBuilder {
 public:
  explicit ModuleBuilder(ptx::Callers callers = ptx::Callers::AnyFile) : callers_(callers) {}

  // Adds `symbol` unless its name is known; a definition replaces an import. Returns its index.
  uint32_t add(DeviceSymbol symbol);

  void add_ptx(const std::vector<ptx::Symbol>& symbols);
  void add_cubin(std::string_view cubin);

  DeviceSymbol* find(const std::string& name);
  Module& module() { return module_; }
  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] ptx::Callers callers() const { return callers_; }

  // What the PTX of any architecture does with the symbol.
  [[nodiscard]] ptx::Access access(std::string_view name) const;

  Module finish();

 private:
  void add_uses(const std::vector<ptx::Symbol>& symbols, const std::vector<uint32_t>& indices, size_t user);

  ptx::Callers callers_;
  Module module_;
  std::map<std::string, ptx::Access, std::less<>> accesses_;
  std::unordered_map<std::string, uint32_t> indices_;
};

}  // namespace autordc
