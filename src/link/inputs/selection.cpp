#include "autordc/link/inputs/selection.hpp"

#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"

namespace autordc {

Selection::Selection(LinkInputs& inputs, const Strings& required_symbols)
    : inputs_(inputs), linked_(inputs.objects().size()) {
  for (size_t object = 0; object < linked_.size() && !has_device_archives_; ++object)
    has_device_archives_ = !inputs.objects()[object].member_name.empty() && inputs.brings_device_code(object);
  defined_.reserve(16 * inputs.objects().size());
  for (const std::string& name : required_symbols) undefined_.emplace(name, 0);
  for (const InputFile& file : inputs.files()) {
    if (file.is_searched()) {
      while (search(file)) {
      }
    } else {
      for (size_t offset = 0; offset < file.object_count; ++offset) link(file.first_object + offset);
    }
  }
  search_all();
}

void Selection::take(const std::vector<size_t>& objects) {
  linked_.resize(inputs_.objects().size());
  for (const size_t object : objects) link(object);
  search_all();
}

// As in a group, and as lld and mold always do. Where GNU ld would not look back, its link fails anyway.
void Selection::search_all() {
  for (bool took = true; took;) {
    took = false;
    for (const InputFile& file : inputs_.files()) took = search(file) || took;
  }
}

bool Selection::search(const InputFile& archive) {
  bool took = false;
  for (const ar::IndexEntry& entry : archive.index) {
    const size_t object = archive.first_object + entry.member;
    if (linked_[object] || !undefined_.contains(entry.symbol) ||
        inputs_.objects()[object].private_names.contains(entry.symbol))
      continue;
    link(object);
    took = true;
  }
  return took;
}

void Selection::link(size_t object) {
  if (linked_[object]) return;
  linked_[object] = true;
  if (inputs_.file_of(object).kind == InputKind::SharedLibrary) return link_shared_library(object);
  const auto& private_names = inputs_.objects()[object].private_names;
  for (const HostSymbol& symbol : inputs_.symbols(object)) {
    if (!symbol.defined) {
      if (!symbol.weak && !undefined_.contains(symbol.name) && !definer(symbol.name))
        undefined_.emplace(symbol.name, object);
    } else if (!private_names.contains(symbol.name) && defined_.emplace(symbol.name, object).second) {
      undefined_.erase(symbol.name);
    }
  }
}

// What a library leaves undefined takes archive members too, but only one with device code is of interest here.
void Selection::link_shared_library(size_t object) {
  try {
    const elf::DynamicSymbols& library = shared_libraries_.emplace_back(object, inputs_.objects()[object].bytes).second;
    std::erase_if(undefined_, [&library](const auto& entry) { return library.defines(entry.first); });
  } catch (const FormatError& error) {
    log("cannot read ", inputs_.name(object), ": ", error.what());
  }
  if (!has_device_archives_) return;
  for (const HostSymbol& symbol : inputs_.symbols(object)) {
    if (!symbol.defined && !symbol.weak && !definer(symbol.name)) undefined_.emplace(symbol.name, object);
  }
}

std::optional<size_t> Selection::definer(std::string_view name) const {
  if (const auto found = defined_.find(name); found != defined_.end()) return found->second;
  for (const auto& [object, library] : shared_libraries_) {
    if (library.defines(name)) return object;
  }
  return std::nullopt;
}

}  // namespace autordc
