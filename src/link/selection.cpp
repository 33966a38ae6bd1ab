#include "autordc/link/selection.hpp"

namespace autordc {

Selection::Selection(LinkInputs& inputs, const Strings& required_symbols)
    : inputs_(inputs), linked_(inputs.objects().size()) {
  defined_.reserve(16 * inputs.objects().size());
  for (const std::string& name : required_symbols) undefined_.emplace(name, 0);
  for (const InputFile& file : inputs.files()) {
    if (file.kind == InputKind::Archive && !file.argument.whole_archive) {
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
  const bool is_shared = inputs_.file_of(object).kind == InputKind::SharedLibrary;
  const auto& private_names = inputs_.objects()[object].private_names;
  for (const HostSymbol& symbol : inputs_.symbols(object)) {
    if (!symbol.defined) {
      if (!symbol.weak && !defined_.contains(symbol.name)) undefined_.emplace(symbol.name, object);
    } else if (!private_names.contains(symbol.name)) {
      const auto [place, is_new] = defined_.emplace(symbol.name, object);
      if (!is_new && !is_shared && inputs_.file_of(place->second).kind == InputKind::SharedLibrary)
        place->second = object;
      if (is_new) undefined_.erase(symbol.name);
    }
  }
}

std::optional<size_t> Selection::definer(std::string_view name) const {
  const auto found = defined_.find(name);
  return found == defined_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace autordc
