// NVIDIA's container of device code: one image for each kind and architecture.
//
// A fatbin is a short header, which gives the size of the rest, and then a row of entries:
//
//     header | entry: sm_80 cubin | entry: sm_90 cubin | entry: compute_90 PTX
//
// An entry starts with 64 bytes that give its kind, architecture, flags and sizes. A file name and the options of the
// tool that made the image may follow, and count as part of that header. Then comes the image, which may be compressed
// with LZ4 or zstd, and its padding. Offsets count from the start of the entry, so entries can be copied from one
// fatbin to another as they are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "autordc/binary/target.hpp"

namespace autordc::fatbin {

constexpr std::string_view kLoadedSection = ".nv_fatbin";
// With -enable-tile, an object registers a second fatbin, of its tile code. This section then points at that one.
constexpr std::string_view kTileWrapperSection = ".nvFatBinSegmentAlt";
constexpr std::string_view kRelocatableSection = "__nv_relfatbin";

enum class Kind : uint16_t { Ptx = 1, Cubin = 2, LtoIr = 8 };

struct Image {
  Kind kind;
  Architecture architecture;
  uint64_t flags;
  uint64_t unpacked_size;
  std::string_view stored;
  std::string_view options;  // Of the tool that made it: cicc for IR, and ptxas for PTX.
  std::string_view entry;    // All of it, with its header.

  // Where it shares its entry with others: its offset and size among their unpacked bytes.
  std::optional<std::pair<uint64_t, uint64_t>> part{};

  // Decompressed; PTX without its padding.
  [[nodiscard]] std::string contents() const;

  [[nodiscard]] bool is_debug() const;
};

// The fatbins that stand one after another in a section.
std::vector<std::string_view> split_section(std::string_view section);

std::vector<Image> images(std::string_view fatbin);

bool has_only_ir(std::string_view fatbin);

// `images` must each have an entry of their own.
std::string with_more_images(std::string_view fatbin, const std::vector<Image>& images);

// A fatbin with this image alone. `options` takes the place of the image's own, and must not be longer.
std::string of_one_image(const Image& image, std::string_view options);

}  // namespace autordc::fatbin
