#include "autordc/link/host/glue.hpp"

#include "autordc/codegen/module_code.hpp"
#include "autordc/link/host/c_compiler.hpp"

namespace autordc {
namespace {

// In a sealed archive, the glue's reference to the symbol takes the member out.
std::string member_source(const GlueMember& member, bool is_sealed) {
  const char* attribute = is_sealed ? "" : " __attribute__((weak))";
  std::string text = fmt::format("extern HIDDEN void {}(void){};\n", member.symbol, attribute);
  for (const std::string& function : member.register_functions) text += fmt::format("RELOCATABLE({})\n", function);
  if (!member.suffix) return text;

  text += "static const struct name names" + *member.suffix + "[] = {\n";
  for (const auto& [in_object, in_module] : member.module_names) {
    const std::string value = in_module ? '"' + *in_module + '"' : "0";
    text += fmt::format("  {{\"{}\", {}}},\n", in_object, value);
  }
  text += "  {0, 0}};\n";

  // The last argument of FORWARD is what a name that is not in the table becomes. With 0 it is not registered.
  const size_t count = member.module_names.size();
  if (!member.open_function) return text + fmt::format("FORWARD({}, {}, name)\n", *member.suffix, count);
  return text + fmt::format("FORWARD({}, {}, 0)\nOPEN({})\n", *member.suffix, count, *member.open_function);
}

std::string added_variables_source(const std::vector<AddedVariable>& variables) {
  std::string text = "static void register_added_variables(void) {\n";
  for (const AddedVariable& variable : variables) {
    text += fmt::format(
        "  extern HIDDEN char {0};\n  __cudaRegisterVar(handle, &{0}, \"{1}\", \"{1}\", 0, {2}, {3:d}, 0);\n",
        variable.shadow, variable.name, variable.bytes, variable.is_constant);
  }
  return text + "}\n";
}

// Priority 101 registers the whole module before any global constructor can launch one of its kernels.
std::string constructor_source(const std::vector<GlueMember>& members) {
  std::string text = "__attribute__((used)) static void (*const members[])(void) = {";
  for (const GlueMember& member : members) text += member.symbol + ", ";
  text += "};\n__attribute__((constructor(101))) static void start(void) {\n";
  for (const GlueMember& member : members) {
    if (member.symbol_registers) text += fmt::format("  {}();\n", member.symbol);
  }
  return text + "}\n";
}

void embed_code(const BuiltModule& built, CJob& job) {
  job.source += embed("island_code", ".nv_fatbin");
  job.files.emplace_back("island_code", built.code->fatbin);

  std::string parts;
  for (const std::string_view part : codegen::parts_for_driver(built.job, *built.code)) {
    const std::string name = fmt::format("island_part_{}", job.files.size() - 1);
    job.source += embed(name, kPartsSection);
    job.files.emplace_back(name, part);
    parts += name + ", ";
  }

  // The runtime's wrapper starts with its magic number. Version 2 also lists the parts that the driver may link.
  const std::string fields = built.code->is_linked ? "2, island_code, parts" : "1, island_code, 0";
  job.source += "static const void* const parts[] = {" + parts + "0};\n";
  job.source += "static struct wrapper wrapper = {0x466243b1, " + fields + "};\n";
}

// An object that stands beside the members needs their protection.
std::string compile_beside(const LinkContext& context, const std::vector<GlueMember>& members, CJob job) {
  for (const GlueMember& member : members) append(job.options, protection_options(context.inputs.bytes(member.object)));
  sort_unique(job.options);
  return compile_c(context, job);
}

}  // namespace

// A constructor, so that --gc-sections keeps it.
std::string compile_references(const LinkContext& context, const std::vector<GlueMember>& members) {
  std::string source = "__attribute__((constructor)) static void roll_call(void) {\n";
  for (const GlueMember& member : members) {
    source += fmt::format("  extern __attribute__((visibility(\"hidden\"))) void {}(void);\n", member.symbol);
    source += fmt::format("  __asm__ volatile(\"\" : : \"r\"({}));\n", member.symbol);
  }
  return compile_beside(context, members, {source + "}\n"});
}

std::string compile_glue(const LinkContext& context, const std::vector<GlueMember>& members,
                         const std::vector<AddedVariable>& variables, const BuiltModule& built) {
  size_t registrations = 0;
  for (const GlueMember& member : members) registrations += member.open_function ? 1 : member.register_functions.size();

  CJob job;
  if (built.tuning_id) job.source += fmt::format("#define TUNING_ID \"{}\"\n", *built.tuning_id);
  job.source += fmt::format("#define REGISTRATIONS {}\n#include \"glue.h\"\n", registrations);
  embed_code(built, job);
  for (const GlueMember& member : members) job.source += member_source(member, context.command.seals);
  job.source += added_variables_source(variables) + constructor_source(members);
  return compile_beside(context, members, std::move(job));
}

}  // namespace autordc
