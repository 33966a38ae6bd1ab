#include "autordc/binary/fatbin.hpp"

#include <boost/align/align_up.hpp>

#include "autordc/binary/bytes.hpp"
#include "autordc/support/compress.hpp"

namespace autordc::fatbin {
namespace {

constexpr uint32_t kMagic = 0xBA55ED50;
constexpr Kind kConcatenated{256};

// An image's flags.
constexpr uint64_t kDebug = 2;
constexpr uint64_t kLz4 = 0x2000;
constexpr uint64_t kZstd = 0x8000;
constexpr uint64_t kOneArchitecture = 0x100000;  // As in sm_90a.
constexpr uint64_t kOneFamily = 0x200000;        // As in sm_100f.

struct Header {
  uint32_t magic;
  uint16_t version, header_size;
  uint64_t size;
};

struct ImageHeader {
  Kind kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t size;
  uint32_t packed_size, options_offset, code_version, architecture, name_offset, name_size;
  uint64_t flags, reserved, unpacked_size;
};

// What an image's options_offset points to: where in the entry the text of the options is.
struct OptionsPlace {
  uint32_t offset, size;
};

std::string_view body(std::string_view fatbin) {
  const auto header = load<Header>(fatbin, 0);
  if (header.magic != kMagic || header.header_size < sizeof header) throw FormatError("the device code is damaged");
  return slice(fatbin, header.header_size, header.size);
}

Architecture architecture(uint32_t number, uint64_t flags) {
  if ((flags & kOneArchitecture) != 0) return {fmt::format("{}a", number)};
  if ((flags & kOneFamily) != 0) return {fmt::format("{}f", number)};
  return {std::to_string(number)};
}

std::string_view options_in(std::string_view entry, const ImageHeader& header) {
  if (header.kind == Kind::Cubin || header.kind == kConcatenated || header.options_offset == 0) return {};
  const auto place = load<OptionsPlace>(entry, header.options_offset);
  return slice(entry, place.offset, place.size);
}

// With -concat, one entry holds several images, which are compressed as one. Where its options would be, it has a
// count, a size, and a header for each image. In those headers, header_size is the image's offset among the unpacked
// bytes.
void add_concatenated(const Image& all, const ImageHeader& header, std::vector<Image>& found) {
  const auto count = load<uint32_t>(all.entry, header.options_offset);
  size_t at = header.options_offset + 2 * sizeof count;
  for (size_t index = 0; index < count; ++index) {
    const auto part = load<ImageHeader>(all.entry, at);
    Image& image = found.emplace_back(all);
    image.kind = part.kind;
    image.architecture = architecture(part.architecture, part.flags);
    image.flags |= part.flags & kDebug;
    image.part = {part.header_size, part.size};

    // No field gives this header's length. It ends after its name or its options, each with a closing zero.
    const size_t name_end = size_t{part.name_offset} + part.name_size + (part.name_size > 0 ? 1 : 0);
    size_t length = std::max(sizeof part, name_end);
    if (part.options_offset != 0) {
      const auto place = load<OptionsPlace>(all.entry, at + part.options_offset);
      length = std::max(length, size_t{place.offset} + place.size + 1);
    }
    at += boost::alignment::align_up(length, 8);
  }
}

}  // namespace

std::string Image::contents() const {
  std::string bytes;
  if ((flags & kZstd) != 0) {
    bytes = zstd_decompress(stored);
  } else if ((flags & kLz4) != 0) {
    bytes = lz4_decompress(stored, unpacked_size);
  } else {
    bytes = stored;
  }

  if (part) bytes = std::string(slice(bytes, part->first, part->second));
  if (kind == Kind::Ptx) bytes.resize(std::min(bytes.size(), bytes.find('\0')));
  return bytes;
}

bool Image::is_debug() const { return (flags & kDebug) != 0; }

std::vector<std::string_view> split_section(std::string_view section) {
  std::vector<std::string_view> fatbins;
  for (size_t at = section.find_first_not_of('\0'); at != std::string_view::npos;) {
    const std::string_view images = body(section.substr(at));
    const auto end = static_cast<size_t>(images.data() - section.data()) + images.size();
    fatbins.push_back(section.substr(at, end - at));
    at = section.find_first_not_of('\0', end);
  }
  return fatbins;
}

std::vector<Image> images(std::string_view fatbin) {
  std::vector<Image> found;
  for (std::string_view rest = body(fatbin); !rest.empty();) {
    const auto header = load<ImageHeader>(rest, 0);
    if (header.header_size < sizeof header) throw FormatError("the device code is damaged");

    const std::string_view padded = slice(rest, header.header_size, header.size);
    const bool is_packed = (header.flags & (kLz4 | kZstd)) != 0;
    const std::string_view entry = take_bytes(rest, header.header_size + padded.size());
    const Image image{header.kind,
                      architecture(header.architecture, header.flags),
                      header.flags,
                      header.unpacked_size,
                      is_packed ? slice(padded, 0, header.packed_size) : padded,
                      options_in(entry, header),
                      entry};

    if (header.kind == kConcatenated) {
      add_concatenated(image, header, found);
    } else {
      found.push_back(image);
    }
  }
  return found;
}

bool has_only_ir(std::string_view fatbin) {
  const std::vector<Image> all = images(fatbin);
  return !all.empty() && std::ranges::all_of(all, [](const Image& image) { return image.kind == Kind::LtoIr; });
}

std::string with_more_images(std::string_view fatbin, const std::vector<Image>& images) {
  std::string entries(body(fatbin));
  for (const Image& image : images) entries += image.entry;
  return bytes_of(Header{kMagic, 1, sizeof(Header), entries.size()}) + entries;
}

std::string of_one_image(const Image& image, std::string_view options) {
  std::string entry(image.entry);
  if (!image.options.empty()) {
    std::string padded(options);
    padded.resize(image.options.size(), ' ');
    entry.replace(static_cast<size_t>(image.options.data() - image.entry.data()), padded.size(), padded);
  }
  return bytes_of(Header{kMagic, 1, sizeof(Header), entry.size()}) + entry;
}

}  // namespace autordc::fatbin
