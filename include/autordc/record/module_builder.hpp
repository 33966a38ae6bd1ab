// Merges the symbols of a file's images, one for each architecture, into one Module.
#pragma once

#include <unordered_map>

#include "autordc/binary/ptx.hpp"
#include "autordc/record/module.hpp"

namespace autordc {

class ModuleBuilder {
 public:
  // Adds `symbol` unless its name is known; a definition replaces an import. Returns its index.
  uint32_t add(DeviceSymbol symbol);

  void add_ptx(const std::vector<ptx::Symbol>& symbols);
  void add_cubin(std::string_view cubin);

  DeviceSymbol* find(const std::string& name);
  Module& module() { return module_; }
  Module finish();

 private:
  void add_uses(const std::vector<ptx::Symbol>& symbols, const std::vector<uint32_t>& indices, size_t user);

  Module module_;
  std::unordered_map<std::string, uint32_t> indices_;
};

}  // namespace autordc
