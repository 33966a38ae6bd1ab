// Definitions that are almost the missing one.
#include "autordc/advice/findings.hpp"

namespace autordc::advice {
namespace {

// A record tells which functions are for the device. Without one, the host's copies must speak for them.
bool is_on_wanted_side(const Missing& missing, const Definition& definition) {
  const File& file = *definition.file;
  if (definition.side == missing.side) return true;
  return missing.side == Side::Device && file.has_device_code() && (file.records.empty() || definition.name.is_private);
}

// A function that the user calls as well is another function, not a misspelling of this one.
bool is_also_used(const Missing& missing, const Definition& definition) {
  const auto imports_it = [&definition](const Record* record) {
    const DeviceSymbol* symbol = symbol_in(record->summary, definition.name.symbol);
    return symbol != nullptr && !symbol->is_defined();
  };
  return missing.user.refers_to(definition.name.symbol) || std::ranges::any_of(missing.user.records, imports_it);
}

// The first public namesake, other than the missing symbol itself, that passes `test` and could be what was meant.
template <class Test>
const Definition* find_public(const Missing& missing, const Test& test) {
  for (const Definition& definition : missing.namesakes) {
    if (definition.name.is_private || definition.name.symbol == missing.name.symbol) continue;
    if (!is_on_wanted_side(missing, definition) || !test(definition.name)) continue;
    if (!is_also_used(missing, definition)) return &definition;
  }
  return nullptr;
}

std::string found_instead(const Definition& definition) {
  return fmt::format("{} defines {}", definition.file->label(), definition.name.text);
}

// Mangling does not tell a namespace from a class, but by custom only a class starts with a capital.
bool is_namespace(const std::string& part) { return !part.empty() && (part[0] < 'A' || part[0] > 'Z'); }

bool is_global_function(const Name& name) {
  return name.is_function() && name.scope.empty() && name.template_arguments.empty();
}

bool is_function_in_namespace(const Name& name) {
  return name.parameters.ends_with(')') && !name.scope.empty() && std::ranges::all_of(name.scope, is_namespace) &&
         name.template_arguments.empty();
}

// Two classes often have a method in common, so different classes are not taken for a mistake.
bool may_be_same_scope(const Strings& one, const Strings& other) {
  if (one.empty() || other.empty()) return true;
  return one.back() == other.back() || (is_namespace(one.back()) && is_namespace(other.back()));
}

std::string scope_name(const Name& name) {
  return name.scope.empty() ? "the global namespace" : join(name.scope, "::");
}

Note private_note(const Missing& missing, const std::string& place, std::string_view how, std::string_view change) {
  return missing.note("is private to the file that defines it", fmt::format("{} defines it {}", place, how),
                      fmt::format("{} in {}, or move the definition to a header", change, place));
}

std::optional<Note> c_linkage_mismatch(const Missing& missing, bool (*could_have_c_linkage)(const Name&)) {
  constexpr std::string_view kProblem = "is extern \"C\" on one side only";
  const Name& wanted = missing.name;
  const Definition* found = find_public(missing, could_have_c_linkage);
  if (found != nullptr && !wanted.is_mangled()) {
    std::string place = found->file->origin();
    if (found->file->is_shared_library) place.insert(0, "the source of ");
    return missing.note(kProblem, found_instead(*found) + ", with C++ linkage",
                        fmt::format("declare {} extern \"C\" in {}", wanted.base, place));
  }

  found = find_public(missing, [](const Name& name) { return !name.is_mangled(); });
  if (found == nullptr || !could_have_c_linkage(wanted)) return std::nullopt;
  return missing.note(kProblem, found_instead(*found) + ", with C linkage",
                      fmt::format("add extern \"C\" to the declaration that {} sees", missing.user.origin()));
}

}  // namespace

std::optional<Note> c_linkage_on_one_side(const Missing& missing) {
  return c_linkage_mismatch(missing, is_global_function);
}

std::optional<Note> c_linkage_in_namespace(const Missing& missing) {
  return c_linkage_mismatch(missing, is_function_in_namespace);
}

// An unused static or inline function may leave no symbol at all.
std::optional<Note> defined_privately(const Missing& missing) {
  const Name& wanted = missing.name;
  for (const Definition& definition : missing.namesakes) {
    const Name& name = definition.name;
    if (!name.is_private || !is_on_wanted_side(missing, definition)) continue;
    if (name.scope != wanted.scope || name.template_arguments != wanted.template_arguments) continue;
    if (name.is_mangled() && wanted.is_mangled() && name.parameters != wanted.parameters) continue;

    const std::string& place = definition.file->origin();
    if (contains(name.symbol, "_GLOBAL__N_"))
      return private_note(missing, place, "in an unnamed namespace", "take it out of the unnamed namespace");
    if (!name.is_function() && !definition.file->has_device_code())
      return private_note(missing, place, "as static, or as const, which implies that",
                          "remove `static`, or add `extern` to a const,");

    // nvcc makes the host's shadow of every device variable static, so only the source tells for those.
    if (name.is_function() || definition.side == Side::Device)
      return private_note(missing, place, "as static", "remove `static`");
  }

  if (!wanted.template_arguments.empty()) return std::nullopt;
  for (const SourceDefinition& source : definitions_in_link(missing.link, wanted)) {
    for (const char* word : {"static", "inline", "__forceinline__"}) {
      if (!source.says(word)) continue;
      return private_note(missing, source.place(), fmt::format("as {}", word), fmt::format("remove `{}`", word));
    }
  }
  return std::nullopt;
}

std::optional<Note> never_instantiated(const Missing& missing) {
  const Name& wanted = missing.name;
  if (wanted.template_arguments.empty()) return std::nullopt;

  const Definition* other = find_public(missing, [&wanted](const Name& name) {
    return name.scope == wanted.scope && !name.template_arguments.empty() &&
           name.template_arguments != wanted.template_arguments;
  });
  const std::vector<SourceDefinition> sources = definitions_in_link(missing.link, wanted);
  const auto source = std::ranges::find_if(sources, [](const SourceDefinition& one) { return one.says("template"); });
  if (other == nullptr && source == sources.end()) return std::nullopt;

  const std::string found = other != nullptr ? found_instead(*other) : source->place() + " defines the template";
  const std::string place = source != sources.end() ? source->path : other->file->origin();
  return missing.note(
      "comes from a template that no file instantiates for these arguments", found,
      fmt::format("instantiate {} explicitly in {}, or move the template to a header", wanted.text, place));
}

std::optional<Note> other_signature(const Missing& missing) {
  const Name& wanted = missing.name;
  const Definition* found = find_public(missing, [&wanted](const Name& name) {
    return name.is_function() && wanted.is_function() && name.scope == wanted.scope &&
           name.parameters != wanted.parameters && name.template_arguments == wanted.template_arguments;
  });
  if (found == nullptr) return std::nullopt;
  return missing.note("is defined only with another signature", found_instead(*found),
                      fmt::format("give {} the same signature in {} and in the declaration that {} sees", wanted.base,
                                  found->file->origin(), missing.user.origin()));
}

std::optional<Note> other_namespace(const Missing& missing) {
  const Name& wanted = missing.name;
  const Definition* found = find_public(missing, [&wanted](const Name& name) {
    return name.scope != wanted.scope && name.parameters == wanted.parameters &&
           name.template_arguments == wanted.template_arguments && may_be_same_scope(name.scope, wanted.scope);
  });
  if (found == nullptr) return std::nullopt;
  return missing.note("is defined only in another namespace", found_instead(*found),
                      fmt::format("move the definition of {} to {}, or its declaration to {}", wanted.base,
                                  scope_name(wanted), scope_name(found->name)));
}

}  // namespace autordc::advice
