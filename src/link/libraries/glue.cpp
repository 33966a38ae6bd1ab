#include "autordc/link/libraries/glue.hpp"

#include "autordc/link/host/c_compiler.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/libraries/exported.hpp"
#include "autordc/ptx/library_variables.hpp"

namespace autordc {
namespace {

using plan::Place;

constexpr std::string_view kWrapperPrefix = "__wrap_";

std::string table_shadow(const plan::DeviceModule& module) { return fmt::format("autordc_table_{}", module.owners[0]); }

std::string kept_shadow(Place variable) { return fmt::format("autordc_kept_{}_{}", variable.unit, variable.symbol); }

// For messages. A name in a record is plain, but what it demangles to need not be.
std::string quoted_name(std::string_view name) {
  std::string text = name_as_written(name);
  std::erase_if(text, [](char c) { return c == '"' || c == '\\' || c == '?' || c < ' '; });
  return fmt::format("\"{}\"", text);
}

// By the name under which the owner's object registers each of its variables, the name in the module.
Names registered_names(const LinkContext& context, const plan::DeviceModule& module, size_t owner) {
  Names names = names_in_module(context, module, owner);
  if (context.plan.modes[owner] == plan::Mode::Promoted) return names;
  for (const DeviceSymbol& symbol : context.units[owner].code()->symbols) {
    if (symbol.registered) names.try_emplace(symbol.name, symbol.name);
  }
  return names;
}

class LibraryGlueWriter {
 public:
  LibraryGlueWriter(const LinkContext& context, ObjectCopies& copies) : context_(context), copies_(copies) {}

  // Nothing if there is nothing to write.
  std::optional<std::string> source() {
    const Borrowed borrowed = find_borrowed(context_);
    add_references(borrowed.symbols);
    add_borrowed_variables(borrowed.wanted_shadows);
    add_stamps();
    if (text_.empty()) return std::nullopt;

    add_watches();
    const std::string keeper =
        "__attribute__((constructor)) static void keep_from_collection(void) {\n" + kept_ + "}\n";
    return "#include \"shadows.h\"\n" + text_ + keeper;
  }

 private:
  void keep(std::string_view name) { kept_ += fmt::format("  __asm__ volatile(\"\" : : \"r\"({}));\n", name); }

  [[nodiscard]] const std::string& stamp_of(Place place) const { return lent_symbol(context_, place)->stamp; }

  // The loader binds the address of data at once, even where it binds functions lazily.
  void add_references(std::vector<Place> places) {
    append(places, context_.lent.passed_on);
    std::map<std::string_view, bool> stamps;
    for (const Place place : places)
      stamps[stamp_of(place)] = context_.units[place.unit].is_library_variable(place.symbol);
    if (stamps.empty()) return;

    std::string addresses;
    for (const auto& [stamp, is_variable] : stamps) {
      const std::string_view type = is_variable ? "struct stamp" : "char";
      text_ += fmt::format("extern const {} {};\n", type, stamp);
      addresses += fmt::format("&{}, ", stamp);
    }
    text_ += fmt::format("static const void* const needed_stamps[] = {{{}}};\n", addresses);
    keep("needed_stamps");
  }

  // `fields` are some of its designated initialisers. Returns its name.
  std::string add_shadow(const std::string& fields) {
    const std::string name = fmt::format("shadow_{}", shadow_count_++);
    text_ += fmt::format("static struct shadow {} = {{{}}};\n", name, fields);
    return name;
  }

  std::string add_borrowed_shadow(Place variable, const std::string& more_fields = {}) {
    const std::string name = add_shadow(fmt::format(".stamp = &{}, .bytes = {}{}", stamp_of(variable),
                                                    context_.symbol_at(variable).bytes, more_fields));
    borrowed_shadows_ += fmt::format("&{}, ", name);
    return name;
  }

  // Returns its entry in the list of tables.
  std::string add_table(const plan::DeviceModule& module) {
    std::string stamps;
    std::string names;
    std::map<std::string_view, Place> by_name;
    for (const plan::BorrowedVariable& variable : module.borrowed) {
      stamps += fmt::format("&{}, ", stamp_of(variable.place));
      names += quoted_name(variable.name_in_module) + ", ";
      by_name[variable.name_in_module] = variable.place;
    }

    for (const size_t owner : module.owners) {
      for (const auto& [in_object, in_module] : registered_names(context_, module, owner)) {
        if (in_module && by_name.contains(*in_module))
          watched_[context_.units[owner].object][in_object] = add_borrowed_shadow(by_name.at(*in_module));
      }
    }

    const std::string table = table_shadow(module);
    text_ += fmt::format(
        "HIDDEN char {0};\n"
        "static const struct stamp* const {0}_stamps[] = {{{1}}};\n"
        "static const char* const {0}_names[] = {{{2}}};\n",
        table, stamps, names);
    return fmt::format("{{&{0}, {1}, {0}_stamps, {0}_names}}, ", table, module.borrowed.size());
  }

  void add_borrowed_variables(const std::vector<Place>& wanted_shadows) {
    std::string tables;
    for (const BuiltModule& built : context_.built) {
      if (built.code && !built.job.module.borrowed.empty()) tables += add_table(built.job.module);
    }

    for (const Place variable : wanted_shadows) {
      const std::string name = fmt::format("wanted_{}", shadow_count_);
      const bool is_managed = lent_symbol(context_, variable)->is_managed;
      text_ += fmt::format("HIDDEN void* {} __asm__(\"{}\") = 0;\n", name, context_.symbol_at(variable).name);
      add_borrowed_shadow(variable, fmt::format(", .address = &{}, .is_managed = {:d}", name, is_managed));
    }

    if (tables.empty() && borrowed_shadows_.empty()) return;
    text_ += fmt::format(
        "#include \"borrowed_symbols.h\"\n"
        "const struct table autordc_tables[] = {{{}{{0}}}};\n"
        "struct shadow* const autordc_borrowed_shadows[] = {{{}0}};\n",
        tables, borrowed_shadows_);
  }

  // Returns the function and the argument of its stamp.
  std::string add_finder(const LentVariable& variable) {
    const plan::Unit& unit = context_.units[variable.place.unit];
    if (unit.origin) return "find_passed_on_variable, &" + stamp_of(variable.place);

    if (variable.name_in_object) {
      const std::string shadow = add_shadow("0");
      watched_[unit.object][*variable.name_in_object] = shadow;
      return "find_own_variable, &" + shadow;
    }
    text_ += fmt::format("HIDDEN char {};\n", kept_shadow(variable.place));
    return "find_own_variable, &" + add_shadow(".address = &" + kept_shadow(variable.place));
  }

  void add_stamps() {
    const LentCode& lent = context_.lent;
    if (lent.lending.symbols.empty()) return;
    text_ += "#include \"lender.h\"\n" + embed("lending", kLendingSection);
    keep("lending");

    for (const std::string& stamp : lent.plain_stamps) text_ += fmt::format("const char {} = 1;\n", stamp);
    std::set<std::string_view> defined;
    for (const LentVariable& variable : lent.variables) {
      if (!defined.insert(variable.stamp).second) continue;
      const std::string finder = add_finder(variable);
      text_ += fmt::format("const struct stamp {} = {{{}}};\n", variable.stamp, finder);
    }
  }

  void add_watches() {
    for (const auto& [object, shadows] : watched_) {
      const std::string suffix = fmt::format("_watched_{}", object);
      text_ += fmt::format("static const struct watched names{}[] = {{\n", suffix);
      for (const auto& [name, shadow] : shadows) text_ += fmt::format("  {{\"{}\", &{}}},\n", name, shadow);
      text_ += fmt::format("}};\nWATCH({0}, {1}, names{0})\n", suffix, copies_.redirect_variables(object, suffix));
    }
  }

  const LinkContext& context_;
  ObjectCopies& copies_;
  std::string text_;
  std::string kept_;
  std::string borrowed_shadows_;
  size_t shadow_count_ = 0;
  std::map<size_t, std::map<std::string, std::string>>
      watched_;  // By object and registered name, the shadow in this glue.
};

Strings wrapper_options(const LinkContext& context, std::string_view glue) {
  Strings options;
  for (const HostSymbol& symbol : read_host_symbols(glue)) {
    if (!symbol.defined || !symbol.name.starts_with(kWrapperPrefix)) continue;
    const std::string_view function = symbol.name.substr(kWrapperPrefix.size());
    if (const std::optional<size_t> object = context.selection->definer(symbol.name)) {
      throw Error(
          "{} wraps {}, as autordc must to reach a shared library's variable\n"
          "fix: remove that wrapper, or link the library statically",
          context.object_name(*object), function);
    }
    options.push_back(fmt::format("--wrap={}", function));
  }
  return options;
}

// The linker marks its output as protected only if every object is, so any one that it links will tell.
Strings protection_options_of_link(const LinkContext& context) {
  for (size_t object = 0; object < context.inputs.objects().size(); ++object) {
    const std::string_view bytes = context.inputs.objects()[object].bytes;
    if (context.selection->is_linked(object) && elf::is_elf(bytes) && elf::File(bytes).header().e_type == ET_REL)
      return protection_options(bytes);
  }
  return {};
}

std::optional<std::string> version_script_with_stamps(const LinkContext& context) {
  Strings stamps;
  for (const LentSymbol& symbol : context.lent.lending.symbols) stamps.push_back(symbol.stamp);
  if (stamps.empty() || context.command.version_scripts.empty()) return std::nullopt;

  sort_unique(stamps);
  const auto [word, offset] = context.command.version_scripts[0];
  return with_exports(read_file(context.command.words[word].substr(offset)), stamps);
}

}  // namespace

std::vector<AddedVariable> added_variables(const LinkContext& context, const plan::DeviceModule& module) {
  std::vector<AddedVariable> variables;
  if (!module.borrowed.empty())
    variables.push_back({table_shadow(module), std::string(ptx::kAddressTable), 8 * module.borrowed.size(), true});

  for (const LentVariable& variable : context.lent.variables) {
    if (variable.name_in_object || !std::ranges::binary_search(module.owners, variable.place.unit)) continue;
    const DeviceSymbol& symbol = context.symbol_at(variable.place);
    const auto* renamed = find_in(module.renamed, variable.place.unit);
    std::string name = symbol.name;
    if (renamed != nullptr && renamed->contains(name)) name = renamed->at(name).value_or("");
    variables.push_back({kept_shadow(variable.place), name, symbol.bytes, symbol.in_constant_bank});
  }
  return variables;
}

std::optional<LibraryGlue> make_library_glue(const LinkContext& context, ObjectCopies& copies) {
  const std::optional<std::string> source = LibraryGlueWriter(context, copies).source();
  if (!source) return std::nullopt;

  const std::string section = context.lent.lending.symbols.empty() ? "" : encode_lending(context.lent.lending);
  CJob job{.source = *source, .options = protection_options_of_link(context), .files = {{"lending", section}}};
  job.options.emplace_back("-O2");
  if (context.command.shared) job.options.emplace_back("-DIN_SHARED_LIBRARY");

  LibraryGlue glue{.bytes = compile_c(context, job), .version_script = version_script_with_stamps(context)};
  glue.linker_options = wrapper_options(context, glue.bytes);
  return glue;
}

}  // namespace autordc
