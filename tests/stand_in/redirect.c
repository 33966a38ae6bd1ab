// Makes the CUDA runtime's functions jump to their stand-ins, in a program and in each library that it loads.
//
// Most programs have the runtime linked in, where a preloaded library cannot replace it. As an LD_AUDIT library, this
// one is shown each file before its constructors run, and finds the functions by its symbols.
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime.h"

// A jump to the address that follows it.
#if defined(__x86_64__)
static const unsigned char kJump[] = {0xff, 0x25, 0, 0, 0, 0};  // jmp *0(%rip)
#elif defined(__aarch64__)
static const uint32_t kJump[] = {0x58000050, 0xd61f0200};  // ldr x16, .+8; br x16
#endif

static void write_jump(char* code, Function target) {
  char* end = code + sizeof kJump + sizeof target;
  char* page = code - (uintptr_t)code % getpagesize();
  if (mprotect(page, end - page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) abort();
  memcpy(code, kJump, sizeof kJump);
  memcpy(code + sizeof kJump, (const void*)&target, sizeof target);
  __builtin___clear_cache(code, end);
}

static void redirect_table(const char* file, const Elf64_Shdr* table, const char* names, Elf64_Addr base) {
  const Elf64_Sym* symbols = (const Elf64_Sym*)(file + table->sh_offset);
  for (size_t i = 0; i < table->sh_size / sizeof *symbols; ++i) {
    const Elf64_Sym* symbol = &symbols[i];
    const char* name = names + symbol->st_name;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF || !strstr(name, "cuda")) continue;
    const Function stand_in = stand_in_for(name);
    if (stand_in) write_jump((char*)(base + symbol->st_value), stand_in);  // NOLINT(performance-no-int-to-ptr)
  }
}

static void redirect_file(const char* file, Elf64_Addr base) {
  const Elf64_Ehdr* header = (const Elf64_Ehdr*)file;
  const Elf64_Shdr* sections = (const Elf64_Shdr*)(file + header->e_shoff);
  for (int i = 0; i < header->e_shnum; ++i) {
    const Elf64_Shdr* table = &sections[i];
    if (table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) continue;
    redirect_table(file, table, file + sections[table->sh_link].sh_offset, base);
  }
}

unsigned la_version(unsigned) { return LAV_CURRENT; }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the header has reserved names.
unsigned la_objopen(struct link_map* object, Lmid_t, uintptr_t*) {
  const int descriptor = open(*object->l_name ? object->l_name : "/proc/self/exe", O_RDONLY);
  if (descriptor < 0) return 0;  // The kernel's own library has no file.
  const size_t size = lseek(descriptor, 0, SEEK_END);
  char* file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (file == MAP_FAILED) abort();
  redirect_file(file, object->l_addr);
  munmap(file, size);
  close(descriptor);
  return 0;
}
