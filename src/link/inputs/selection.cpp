#include "autordc/link/inputs/selection.hpp"

#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"

namespace autordc {

Selection::Selection(LinkInputs& inputs, const Strings& required_symbols, const std::optional<LinkerChoice>& choice)
    : inputs_(inputs), linked_(inputs.objects().size()), is_late_(linked_.size()) {
  has_device_archives_ = std::ranges::any_of(inputs.all_objects(), [&inputs](size_t object) {
    return !inputs.objects()[object].member_name.empty() && inputs.brings_device_code(object);
  });
  defined_.reserve(16 * inputs.objects().size());
  for (const std::string& name : required_symbols) undefined_.emplace(name, 0);
  if (choice) decided_files_ = choice->files;

  // First one pass in the order of the line, and then all archives again until nothing more is taken.
  for (size_t index = 0; index < inputs.files().size(); ++index) {
    const InputFile& file = inputs.files()[index];
    const bool is_decided = decided_files_.contains(index);
    for (const size_t object : file.objects()) {
      if (is_decided ? choice->objects.contains(object) : !file.is_searched()) link(object);
    }
    while (!is_decided && search(index)) {
    }
  }
  take({});

  for (const size_t object : inputs.all_objects())
    is_late_[object] = !linked_[object] || inputs.objects()[object].is_replaced;
}

void Selection::take(const std::vector<size_t>& objects) {
  linked_.resize(inputs_.objects().size());
  is_late_.resize(linked_.size(), true);
  for (const size_t object : objects) link(object);

  for (bool took_any = true; took_any;) {
    took_any = false;
    for (size_t file = 0; file < inputs_.files().size(); ++file) took_any |= search(file);
  }
}

bool Selection::search(size_t file) {
  const InputFile& archive = inputs_.files()[file];
  const bool is_decided = decided_files_.contains(file);
  bool took_any = false;
  for (const ar::IndexEntry& entry : archive.index) {
    const size_t object = archive.first_object + entry.member;
    if (linked_[object]) continue;

    const size_t* user = find_in(undefined_, entry.symbol);
    if (user == nullptr || inputs_.objects()[object].private_names.contains(entry.symbol)) continue;

    // The linker has already answered for a decided archive, so it gives more only for needs that the linker never saw.
    if (is_decided && !is_late_[*user]) continue;

    link(object);
    took_any = true;
  }
  return took_any;
}

void Selection::link(size_t object) {
  if (linked_[object]) return;
  linked_[object] = true;
  if (inputs_.is_shared_library(object)) return link_shared_library(object);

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
    const elf::DynamicSymbols& library = shared_libraries_.emplace_back(object, inputs_.bytes(object)).second;
    std::erase_if(undefined_, [&library](const auto& entry) { return library.defines(entry.first); });
  } catch (const FormatError& error) {
    log("cannot read {}: {}", inputs_.name(object), error.what());
  }

  if (!has_device_archives_) return;
  for (const HostSymbol& symbol : inputs_.symbols(object)) {
    if (!symbol.defined && !symbol.weak && !definer(symbol.name)) undefined_.emplace(symbol.name, object);
  }
}

std::optional<size_t> Selection::definer(std::string_view name) const {
  if (const size_t* object = find_in(defined_, name)) return *object;
  for (const auto& [object, library] : shared_libraries_) {
    if (library.defines(name)) return object;
  }
  return std::nullopt;
}

}  // namespace autordc
