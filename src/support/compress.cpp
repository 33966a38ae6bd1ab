#include "autordc/support/compress.hpp"

#include <lz4.h>
#include <zstd.h>

#include <memory>

#include "autordc/support/error.hpp"

namespace autordc {
namespace {

// `best_ratio` is the most that the format can do, so that a false size is refused before memory is spent on it.
std::string buffer_for(uint64_t size, std::string_view packed, size_t best_ratio) {
  if (size > kMostUnpackedBytes) throw FormatError("compressed data is damaged, or past the limit of 1 GiB");
  if (size / best_ratio > packed.size()) throw FormatError("compressed data is damaged");

  std::string buffer(size, '\0');
  return buffer;
}

}  // namespace

std::string zstd_compress(std::string_view bytes, Effort effort) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), &ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, static_cast<int>(effort));

  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(size));

  frame.resize(size);
  return frame;
}

std::string zstd_decompress(std::string_view frame) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), &ZSTD_freeDCtx);
  std::string bytes = buffer_for(ZSTD_getFrameContentSize(frame.data(), frame.size()), frame, size_t{1} << 15U);
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), frame.data(), frame.size()) != bytes.size()) {
    throw FormatError("compressed data is damaged");
  }
  return bytes;
}

std::string lz4_decompress(std::string_view block, size_t size) {
  std::string bytes = buffer_for(size, block, 256);
  const int count =
      LZ4_decompress_safe(block.data(), bytes.data(), static_cast<int>(block.size()), static_cast<int>(size));
  if (count < 0) throw FormatError("compressed data is damaged");

  bytes.resize(static_cast<size_t>(count));
  return bytes;
}

}  // namespace autordc
