#include "autordc/link/host/glue.hpp"

#include "autordc/codegen/module_code.hpp"
#include "autordc/link/host/c_compiler.hpp"

namespace autordc {
namespace {

std::string part_name(size_t index) { return fmt::format("island_part_{}", index); }

std::string member_source(const GlueMember& member) {
  std::string text = fmt::format("extern HIDDEN void {}(void){};\n", member.symbol,
                                 member.pulls_member ? "" : " __attribute__((weak))");
  for (const std::string& function : member.register_functions) text += fmt::format("RELOCATABLE({})\n", function);
  if (member.suffix.empty()) return text;

  text += fmt::format("static const struct name names{}[] = {{\n", member.suffix);
  for (const auto& [in_object, in_module] : member.module_names)
    text += fmt::format("  {{\"{}\", {}}},\n", in_object, in_module.empty() ? "0" : fmt::format("\"{}\"", in_module));

  // The last argument of FORWARD is what a name that is not in the table becomes. With 0 it is not registered.
  const bool is_promoted = !member.open_function.empty();
  text += fmt::format("  {{0, 0}}}};\nFORWARD({}, {}{}", member.suffix, member.module_names.size(),
                      is_promoted ? ", 0)\n" : ", name)\n");
  return is_promoted ? fmt::format("{}OPEN({})\n", text, member.open_function) : text;
}

std::string added_variables_source(const std::vector<AddedVariable>& variables) {
  std::string text = "static void register_added_variables(void) {\n";
  for (const AddedVariable& variable : variables) {
    const std::string name = fmt::format("\"{}\"", variable.name);
    text += fmt::format("  extern HIDDEN char {};\n  __cudaRegisterVar(handle, &{}, {}, {}, 0, {}, {:d}, 0);\n",
                        variable.shadow, variable.shadow, name, name, variable.bytes, variable.is_constant);
  }
  return text + "}\n";
}

// Priority 101 registers the whole module before any global constructor can launch one of its kernels.
std::string glue_source(const std::vector<GlueMember>& members, const std::vector<AddedVariable>& variables,
                        bool is_linked, size_t part_count) {
  size_t registrations = 0;
  std::string text = embed("island_code", ".nv_fatbin");
  std::string parts;
  for (size_t part = 0; part < part_count; ++part) {
    text += embed(part_name(part), kPartsSection);
    parts += fmt::format("{}, ", part_name(part));
  }

  // The runtime's wrapper starts with its magic number. Version 2 also lists the parts that the driver may link.
  text += fmt::format("static const void* const parts[] = {{{}0}};\n", parts);
  text += fmt::format("static struct wrapper wrapper = {{0x466243b1, {}}};\n",
                      is_linked ? "2, island_code, parts" : "1, island_code, 0");

  std::string symbols;
  std::string constructor_calls;
  for (const GlueMember& member : members) {
    registrations += member.open_function.empty() ? member.register_functions.size() : 1;
    text += member_source(member);
    symbols += fmt::format("{}, ", member.symbol);
    if (member.symbol_registers) constructor_calls += fmt::format("  {}();\n", member.symbol);
  }

  return fmt::format(
      "#define REGISTRATIONS {}\n"
      "#include \"glue.h\"\n"
      "{}{}__attribute__((used)) static void (*const members[])(void) = {{{}}};\n"
      "__attribute__((constructor(101))) static void start(void) {{\n"
      "{}}}\n",
      registrations, text, added_variables_source(variables), symbols, constructor_calls);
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
    source += fmt::format(
        "  extern __attribute__((visibility(\"hidden\"))) void {}(void);\n"
        "  __asm__ volatile(\"\" : : \"r\"({}));\n",
        member.symbol, member.symbol);
  }
  return compile_c(context, {.source = source + "}\n", .options = compiler_options(members)});
}

std::string compile_glue(const LinkContext& context, const std::vector<GlueMember>& members,
                         const std::vector<AddedVariable>& variables, const BuiltModule& built) {
  const codegen::ModuleCode& code = *built.code;
  const std::vector<std::string_view> parts = codegen::parts_for_driver(built.job, code);
  const std::string tuning_id =
      built.tuning_id.empty() ? "" : fmt::format("#define TUNING_ID \"{}\"\n", built.tuning_id);
  CJob job{.source = tuning_id + glue_source(members, variables, code.is_linked, parts.size()),
           .files = {{"island_code", code.fatbin}}};
  for (size_t part = 0; part < parts.size(); ++part) job.files.emplace_back(part_name(part), parts[part]);
  job.options = compiler_options(members);
  return compile_c(context, job);
}

}  // namespace autordc
