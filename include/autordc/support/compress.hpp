// zstd and LZ4.
#pragma once

#include <string>
#include <string_view>

namespace autordc {

// No single compressed item may unpack to more.
constexpr size_t kMostUnpackedBytes = size_t{1} << 30U;

enum class Effort { Least = 1, Usual = 3 };

// One frame, with its size and a checksum.
std::string zstd_compress(std::string_view bytes, Effort effort = Effort::Usual);
std::string zstd_decompress(std::string_view frame);

std::string lz4_decompress(std::string_view block, size_t size);

}  // namespace autordc
