// Adds each fatbin that a program registers to the file that SHOWN_CODE names.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct fatbin {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t bytes;
};
struct wrapper {
  int magic, version;
  const struct fatbin* code;
};

void** __real___cudaRegisterFatBinary(const struct wrapper* wrapper);

void** __wrap___cudaRegisterFatBinary(const struct wrapper* wrapper) {
  FILE* shown = getenv("SHOWN_CODE") ? fopen(getenv("SHOWN_CODE"), "a") : NULL;
  if (shown) {
    fwrite(wrapper->code, 1, wrapper->code->header_bytes + wrapper->code->bytes, shown);
    fclose(shown);
  }
  return __real___cudaRegisterFatBinary(wrapper);
}
