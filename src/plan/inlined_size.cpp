#include "autordc/plan/inlined_size.hpp"

#include <numeric>

#include "autordc/support/graph.hpp"

namespace autordc::plan {
namespace {

// Sizes stop here, since they can double at each level of calls.
constexpr uint64_t kLargestSize = uint64_t{1} << 36U;

// A partial link optimises all the functions and kernels of its files, whether the piece needs them or not.
bool is_partial_link_too_large(const CodeGraph& graph, const Piece& piece) {
  std::vector<Place> code;
  for (const size_t unit : piece.files) {
    const std::vector<DeviceSymbol>& symbols = graph.symbols_of(unit);
    for (uint32_t index = 0; index < symbols.size() && !has(piece.without_lto, unit); ++index) {
      if (symbols[index].is_code() && symbols[index].is_defined()) code.push_back({unit, index});
    }
  }
  std::ranges::sort(code);

  const std::vector<uint64_t> sizes = inlined_bytes(graph, code);
  return std::reduce(sizes.begin(), sizes.end()) > kMostLtoBytes ||
         std::ranges::any_of(sizes, [](uint64_t size) { return size > kMostKernelBytes; });
}

}  // namespace

std::vector<uint64_t> inlined_bytes(const CodeGraph& graph, const std::vector<Place>& places) {
  Edges calls;
  for (const Place place : places) {
    std::vector<Place> callees = graph.named_by(place);
    std::ranges::copy_if(graph.definitions_of(place.unit, graph.at(place).repeated_calls), std::back_inserter(callees),
                         [&graph](Place callee) { return !graph.at(callee).is_never_inlined; });
    std::erase_if(callees, [&graph](Place callee) { return graph.at(callee).kind != SymbolKind::Function; });
    calls.push_back(positions_among(places, callees));
  }

  const auto own_bytes = [&](size_t node) {
    const DeviceSymbol& symbol = graph.at(places[node]);
    return symbol.is_code() ? std::min(symbol.bytes, kLargestSize) : 0;
  };

  // The members of a recursion are not inlined into each other, so their sizes are still 0 while they are added up.
  std::vector<uint64_t> sizes(places.size());
  for (const std::vector<size_t>& component : strong_components(calls)) {
    uint64_t size = 0;
    for (const size_t node : component) {
      size += own_bytes(node);
      for (const size_t callee : calls[node]) size += sizes[callee];
    }
    for (const size_t node : component) sizes[node] = std::min(size, kLargestSize);
  }

  for (size_t node = 0; node < places.size(); ++node) sizes[node] -= own_bytes(node);
  return sizes;
}

void mark_too_large(const CodeGraph& graph, Piece& piece) {
  if (piece.groups.empty()) return;
  std::vector<KernelGroup*> smallest_first;
  for (KernelGroup& group : piece.groups) smallest_first.push_back(&group);
  std::ranges::stable_sort(smallest_first, {}, &KernelGroup::inlined_bytes);

  const bool is_all_too_large = piece.needs_partial_link() && is_partial_link_too_large(graph, piece);
  uint64_t optimised_bytes = 0;
  uint64_t copied_bytes = 0;
  for (KernelGroup* group : smallest_first) {
    const bool has_room = optimised_bytes + group->inlined_bytes <= kMostLtoBytes;
    group->is_too_large = is_all_too_large || !has_room || group->largest_kernel_bytes > kMostKernelBytes;
    if (group->is_too_large) {
      copied_bytes += group->copied_bytes;
      group->is_too_large_for_whole_program = copied_bytes > kMostCopiedBytes;
    } else {
      optimised_bytes += group->inlined_bytes;
      group->is_too_large_for_whole_program = group->copied_bytes > kMostLtoBytes;
    }
  }
}

}  // namespace autordc::plan
