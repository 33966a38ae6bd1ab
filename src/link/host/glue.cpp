#include "autordc/link/host/glue.hpp"

#include "autordc/link/host/c_compiler.hpp"

namespace autordc {
namespace {

// The fixed part of the glue. It is C with no headers, which compiles in a few milliseconds. The runtime's functions
// are those that nvcc's own stubs call. member_source() uses three of its macros:
//
//     RELOCATABLE   defines a function that a relocatable member calls with its callback
//     FORWARD       defines a member's redirected functions, which look each name up in its sorted table
//     OPEN          defines a promoted member's stand-in for __cudaRegisterFatBinary
//
// A member registers twice, from start() and from its own constructor; the second time does nothing. What it registers
// besides its first fatbin is tile code, which passes through unchanged.
constexpr std::string_view kSupport = R"(
#define HIDDEN __attribute__((visibility("hidden")))
typedef __SIZE_TYPE__ size;
struct wrapper { int magic, version; const void* code; const void* const* parts; };
struct name { const char *in_object, *in_module; };

void** __cudaRegisterFatBinary(void*);
void __cudaRegisterFatBinaryEnd(void**);
void __cudaUnregisterFatBinary(void**);
void __cudaRegisterFunction(void**, const char*, const char*, const char*, int, void*, void*, void*, void*, void*);
void __cudaRegisterVar(void**, void*, const char*, const char*, int, size, int, int);
void __cudaRegisterManagedVar(void**, void*, const char*, const char*, int, size, int, int);
int atexit(void (*)(void));

static struct wrapper wrapper __attribute__((aligned(8), section(".nvFatBinSegment")));
static void** handle;

static void close_module(void) { __cudaUnregisterFatBinary(handle); }

static void** open_module(void) {
  if (!handle) {
    handle = __cudaRegisterFatBinary(&wrapper);
    atexit(close_module);
  }
  return handle;
}

static void finish(int* done) {
  static int finished;
  if (!*done && ++finished == REGISTRATIONS) __cudaRegisterFatBinaryEnd(handle);
  *done = 1;
}

static const char* find(const struct name* names, int count, const char* wanted, const char* otherwise) {
  int low = 0;
  while (low < count) {
    int middle = (low + count) / 2, order = __builtin_strcmp(names[middle].in_object, wanted);
    if (order == 0) return names[middle].in_module;
    if (order < 0) low = middle + 1; else count = middle;
  }
  return otherwise;
}

#define RELOCATABLE(function) \
  HIDDEN void function(void (*register_all)(void**)) { \
    static int done; \
    if (!done) register_all(open_module()); \
    finish(&done); \
  }

#define FORWARD_VARIABLE(function, suffix, count, otherwise) \
  HIDDEN void function##suffix(void** h, void* shadow, char* unused, const char* name, int ext, size n, int c, int g) { \
    if (h != handle || (!done##suffix && (name = find(names##suffix, count, name, otherwise)))) \
      function(h, shadow, name, name, 0, n, c, g); \
  }

#define FORWARD(suffix, count, otherwise) \
  static int done##suffix; \
  HIDDEN void __cudaRegisterFunction##suffix(void** h, const char* stub, char* unused, const char* name, int limit, \
                                             void* a, void* b, void* c, void* d, void* e) { \
    if (h != handle || (!done##suffix && (name = find(names##suffix, count, name, otherwise)))) \
      __cudaRegisterFunction(h, stub, name, name, limit, a, b, c, d, e); \
  } \
  FORWARD_VARIABLE(__cudaRegisterVar, suffix, count, otherwise) \
  FORWARD_VARIABLE(__cudaRegisterManagedVar, suffix, count, otherwise) \
  HIDDEN void __cudaRegisterFatBinaryEnd##suffix(void** h) { \
    if (h == handle) finish(&done##suffix); else __cudaRegisterFatBinaryEnd(h); \
  } \
  HIDDEN void __cudaUnregisterFatBinary##suffix(void** h) { if (h != handle) __cudaUnregisterFatBinary(h); }

#define OPEN(function) \
  HIDDEN void** function(void* fatbin) { \
    static void* first; \
    if (!first) first = fatbin; \
    return fatbin == first ? open_module() : __cudaRegisterFatBinary(fatbin); \
  }
)";

// C that makes the contents of the file `name` an array of the same name.
std::string embed(std::string_view name, std::string_view section) {
  return cat("__asm__(\".pushsection ", section, ",\\\"a\\\"\\n.balign 8\\n", name, ": .incbin \\\"", name,
             "\\\"\\n.popsection\");\nextern HIDDEN const char ", name, "[];\n");
}

std::string part_name(size_t index) { return cat("island_part_", index); }

std::string member_source(const GlueMember& member) {
  std::string text =
      cat("extern HIDDEN void ", member.symbol, "(void)", member.pulls_member ? "" : " __attribute__((weak))", ";\n");
  for (const std::string& function : member.register_functions) text += cat("RELOCATABLE(", function, ")\n");
  if (member.suffix.empty()) return text;

  text += cat("static const struct name names", member.suffix, "[] = {\n");
  for (const auto& [in_object, in_module] : member.module_names)
    text += cat("  {\"", in_object, "\", ", in_module.empty() ? "0" : cat('"', in_module, '"'), "},\n");

  // The last argument of FORWARD is what a name that is not in the table becomes. With 0 it is not registered.
  const bool is_promoted = !member.open_function.empty();
  text += cat("  {0, 0}};\nFORWARD(", member.suffix, ", ", member.module_names.size(),
              is_promoted ? ", 0)\n" : ", name)\n");
  return is_promoted ? cat(text, "OPEN(", member.open_function, ")\n") : text;
}

// Priority 101 registers the whole module before any global constructor can launch one of its kernels.
std::string glue_source(const std::vector<GlueMember>& members, bool is_linked, size_t part_count) {
  size_t registrations = 0;
  std::string text = embed("island_code", ".nv_fatbin");
  std::string parts;
  for (size_t part = 0; part < part_count; ++part) {
    text += embed(part_name(part), kPartsSection);
    parts += cat(part_name(part), ", ");
  }

  // The runtime's wrapper starts with its magic number. Version 2 also lists the parts that the driver may link.
  text += cat("static const void* const parts[] = {", parts, "0};\n");
  text += cat("static struct wrapper wrapper = {0x466243b1, ",
              is_linked ? "2, island_code, parts" : "1, island_code, 0", "};\n");

  std::string symbols;
  std::string constructor_calls;
  for (const GlueMember& member : members) {
    registrations += member.open_function.empty() ? member.register_functions.size() : 1;
    text += member_source(member);
    symbols += cat(member.symbol, ", ");
    if (member.symbol_registers) constructor_calls += cat("  ", member.symbol, "();\n");
  }

  return cat("#define REGISTRATIONS ", registrations, kSupport, text,
             "__attribute__((used)) static void (*const members[])(void) = {", symbols,
             "};\n__attribute__((constructor(101))) static void start(void) {\n", constructor_calls, "}\n");
}

Strings compiler_options(const std::vector<GlueMember>& members) {
  Strings options;
  for (const GlueMember& member : members) append(options, member.compiler_options);
  sort_unique(options);
  return options;
}

}  // namespace

const Strings& redirected_functions() {
  static const Strings names{"__cudaRegisterFunction", "__cudaRegisterVar", "__cudaRegisterManagedVar",
                             "__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary"};
  return names;
}

// A constructor, so that --gc-sections keeps it.
std::string compile_roll_call(const LinkContext& context, const std::vector<GlueMember>& members) {
  std::string source = "__attribute__((constructor)) static void roll_call(void) {\n";
  for (const GlueMember& member : members) {
    source += cat("  extern __attribute__((visibility(\"hidden\"))) void ", member.symbol, "(void);\n",
                  "  __asm__ volatile(\"\" : : \"r\"(", member.symbol, "));\n");
  }
  return compile_c(context, {.source = source + "}\n", .options = compiler_options(members)});
}

std::string compile_glue(const LinkContext& context, const std::vector<GlueMember>& members,
                         const codegen::ModuleCode& code, const std::vector<std::string_view>& parts) {
  CJob job{.source = glue_source(members, code.is_linked, parts.size()), .files = {{"island_code", code.fatbin}}};
  for (size_t part = 0; part < parts.size(); ++part) job.files.emplace_back(part_name(part), parts[part]);
  job.options = compiler_options(members);
  return compile_c(context, job);
}

}  // namespace autordc
