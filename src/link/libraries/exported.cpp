#include "autordc/link/libraries/exported.hpp"

#include "autordc/binary/dynamic_symbols.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/link/host/c_compiler.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

// The script may name symbols that this object lacks, which some linkers refuse unless they are told to go on.
void ask_linker_of_exports(LinkContext& context, const Strings& names) {
  std::string source;
  for (size_t index = 0; index < names.size(); ++index)
    source += fmt::format("char symbol{} __asm__(\"{}\") = 1;\n", index, names[index]);
  const fs::path folder = context.scratch().new_folder();
  write_file(folder / "trial.o", compile_c(context, {.source = source}));

  const LinkerCommand& command = context.command;
  const fs::path library = folder / "trial.so";
  Strings words{"-shared", "--noinhibit-exec", folder / "trial.o", "-o", library};
  if (!command.emulation.empty()) append(words, {"-m", command.emulation});
  for (const auto& [word, offset] : command.version_scripts)
    words.push_back("--version-script=" + command.words[word].substr(offset));
  for (const std::string& library_folder : command.library_folders) words.push_back("-L" + library_folder);

  const std::string said = context.linker->answer_to(words);
  if (!is_file(library) || fs::is_empty(library)) return log("the linker refuses the version script: {}", said);

  const std::string bytes = read_file(library);
  const elf::DynamicSymbols exported(bytes);
  for (const std::string& name : names) context.is_exported_by_script[name] = exported.defines(name);
}

// The place of the next character that is neither a space nor in a comment.
size_t skip_blanks(std::string_view script, size_t at) {
  while (at < script.size()) {
    const std::string_view rest = script.substr(at);
    const std::string_view end = rest.starts_with("/*") ? "*/" : "\n";
    if (starts_with_any(rest, {"/*", "#"})) {
      at += std::min(rest.find(end, 1), rest.size()) + end.size();
    } else if (is_space(rest[0])) {
      ++at;
    } else {
      return at;
    }
  }
  return script.size();
}

// The place after the label, if it stands there.
std::optional<size_t> after_label(std::string_view script, size_t at, std::string_view label) {
  if (!script.substr(at).starts_with(label)) return std::nullopt;
  const size_t colon = skip_blanks(script, at + label.size());
  if (!script.substr(colon).starts_with(':')) return std::nullopt;
  return colon + 1;
}

}  // namespace

std::unordered_set<std::string_view> visible_definitions(const LinkContext& context, size_t object) {
  std::unordered_set<std::string_view> names;
  for (const elf::Symbol& symbol : elf::File(context.inputs.objects()[object].bytes).symbols(elf::Scope::Global)) {
    const unsigned visibility = ELF64_ST_VISIBILITY(symbol.entry.st_other);
    if (symbol.is_defined() && (visibility == STV_DEFAULT || visibility == STV_PROTECTED)) names.insert(symbol.name);
  }
  return names;
}

void apply_version_scripts(LinkContext& context, std::set<std::string>& names) {
  if (context.command.version_scripts.empty()) return;
  std::map<std::string, bool>& answers = context.is_exported_by_script;
  Strings unknown;
  for (const std::string& name : names) {
    if (answers.try_emplace(name, false).second) unknown.push_back(name);
  }
  if (!unknown.empty()) ask_linker_of_exports(context, unknown);
  std::erase_if(names, [&answers](const std::string& name) { return !answers.at(name); });
}

// A version has a list of globals and then one of locals, each with its label, or else one list with none.
std::string with_exports(std::string_view script, const Strings& names) {
  size_t at = skip_blanks(script, 0);
  while (at < script.size() && script[at] != '{') at = skip_blanks(script, at + 1);
  if (at == script.size()) return std::string(script);

  at = skip_blanks(script, at + 1);
  const std::string_view label = after_label(script, at, "local") ? "global:" : "";
  at = after_label(script, at, "global").value_or(at);
  return fmt::format("{}{} {}; {}", script.substr(0, at), label, join(names, "; "), script.substr(at));
}

}  // namespace autordc
