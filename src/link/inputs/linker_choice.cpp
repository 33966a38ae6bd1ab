#include "autordc/link/inputs/linker_choice.hpp"

#include "autordc/link/host/c_compiler.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

constexpr std::string_view kTwiceDefined = "__autordc_trial";
constexpr std::string_view kLastSymbol = "__autordc_trial_end";

// For each traced symbol, the members that it stands for.
using Witnesses = std::map<std::string_view, std::vector<size_t>>;

// The symbols whose trace shows that a member was taken. One definition that must win is enough. A linker may say
// nothing of a definition that loses, so without such a one all are traced.
std::vector<std::string_view> witnesses_of(const std::vector<HostSymbol>& symbols, const LinkerCommand& command,
                                           const std::function<bool(std::string_view)>& is_telling) {
  std::vector<std::string_view> names;
  for (const HostSymbol& symbol : symbols) {
    if (!symbol.defined || symbol.name.starts_with("__gnu_lto_") || !is_telling(symbol.name)) continue;
    if (!symbol.weak && !command.allows_multiple_definitions && !contains(symbol.name, "@")) return {symbol.name};
    names.push_back(symbol.name);
  }
  return names;
}

// Members of one name, as CMake makes of a/util.cu and b/util.cu, differ only in what they define.
void add_witnesses(LinkInputs& inputs, const LinkerCommand& command, const std::vector<size_t>& namesakes,
                   Witnesses& witnesses) {
  std::map<std::string_view, std::vector<size_t>> definers;
  for (const size_t object : namesakes.size() > 1 ? namesakes : std::vector<size_t>()) {
    for (const HostSymbol& symbol : inputs.symbols(object)) {
      if (symbol.defined) definers[symbol.name].push_back(object);
    }
  }

  for (const size_t object : namesakes) {
    const auto is_its_own = [&](std::string_view name) { return definers[name].size() < 2; };
    const auto is_first = [&](std::string_view name) { return definers[name].empty() || definers[name][0] == object; };
    std::vector<std::string_view> names = witnesses_of(inputs.symbols(object), command, is_its_own);
    if (names.empty()) names = witnesses_of(inputs.symbols(object), command, is_first);
    for (const std::string_view name : names) witnesses[name].push_back(object);
  }
}

Witnesses choose_witnesses(LinkInputs& inputs, const LinkerCommand& command, const std::set<size_t>& files) {
  Witnesses witnesses;
  for (const size_t index : files) {
    const InputFile& file = inputs.files()[index];
    std::map<std::pair<std::string_view, std::string_view>, std::vector<size_t>> by_name;
    for (size_t object = file.first_object; object < file.first_object + file.object_count; ++object)
      by_name[{inputs.objects()[object].own_path, inputs.objects()[object].member_name}].push_back(object);
    for (const auto& [name, namesakes] : by_name) add_witnesses(inputs, command, namesakes, witnesses);
  }
  return witnesses;
}

std::string object_defining(const LinkContext& context, Strings symbols) {
  sort_unique(symbols);
  std::string source;
  for (const std::string& symbol : symbols) source += fmt::format("char {} = 1;\n", symbol);

  const fs::path path = context.scratch().new_folder() / "trial.o";
  write_file(path, compile_c(context, {.source = source}));
  return path;
}

// lld and mold stop at a symbol that is defined twice, GNU ld at a file that it cannot read, and host LTO at a
// compiler that fails. gold has no such stop, and is only spared the debug sections.
Strings trial_line(const LinkContext& context, const LinkerCommand& command, LinkerKind linker, Strings predefined,
                   const Witnesses& witnesses) {
  const fs::path folder = context.scratch().new_folder();
  const bool is_lld = linker == LinkerKind::Lld;

  // The first object and the last both define one symbol, which makes the trial fail. The last also defines
  // kLastSymbol, whose trace shows that the linker got through all its inputs.
  predefined.emplace_back(kTwiceDefined);
  Strings words{object_defining(context, predefined)};
  for (const std::string& word : command.words) {
    const bool names_lto_compiler = word.starts_with("-plugin-opt=") && word.ends_with("/lto-wrapper");
    words.push_back(names_lto_compiler && !is_lld ? "-plugin-opt=/bin/false" : word);
    if (word.ends_with("/LLVMgold.so") && !is_lld) words.emplace_back("-plugin-opt=disable-output");
  }
  words.push_back(object_defining(context, {std::string(kTwiceDefined), std::string(kLastSymbol)}));

  append(words,
         {"-o", folder / "trial", "--strip-debug", "--no-demangle", fmt::format("--trace-symbol={}", kLastSymbol)});
  for (const auto& [name, objects] : witnesses) words.push_back(fmt::format("--trace-symbol={}", name));
  for (const Listing& listing : command.listings)
    words.push_back(fmt::format("--{}={}/list", listing.option, folder.native()));

  if (is_lld) words.emplace_back("--error-limit=0");
  if (linker == LinkerKind::GnuLd) {
    write_file(folder / "unreadable", {"\0", 1});
    words.push_back(folder / "unreadable");
  }
  return words;
}

// A place is "file", or "archive(member)". Of a thin archive, each linker names another of the files involved.
// lld calls a remapped archive by the name that it had before.
bool is_place_of(std::string_view place, const LinkerCommand& command, const LinkInputs& inputs, size_t index) {
  const Object& object = inputs.objects()[index];
  const InputFile& file = inputs.file_of(index);
  const auto holds_it = [&](std::string_view path) {
    const bool may_be_remapped = command.remaps_like_lld && file.kind == InputKind::Archive;
    if (may_be_remapped && FileSearch(command).find({std::string(path)}, is_file) == file.path) return true;
    return is_same_file(path, file.path) || (!object.own_path.empty() && is_same_file(path, object.own_path));
  };

  constexpr std::string_view kFromPlugin = " (symbol from plugin)";
  if (place.ends_with(kFromPlugin)) {
    place.remove_suffix(kFromPlugin.size());
    const auto is_named = [place](const InputFile& other) { return !other.is_searched() && other.path == place; };
    if (place == object.member_name) return std::ranges::none_of(inputs.files(), is_named);
  }

  if (!place.ends_with(')')) return holds_it(place);

  for (size_t open = place.find('('); open != std::string_view::npos; open = place.find('(', open + 1)) {
    const fs::path member = place.substr(open + 1, place.size() - open - 2);
    if (file.kind == InputKind::Object) {
      if (holds_it(member.native())) return true;
    } else if (member.filename() == fs::path(object.member_name).filename() && holds_it(place.substr(0, open))) {
      return true;
    }
  }
  return false;
}

// False if the linker did not come to the end of its inputs.
bool read_trace(std::string_view text, const LinkerCommand& command, const LinkInputs& inputs,
                const Witnesses& witnesses, LinkerChoice& choice) {
  constexpr std::string_view kDefinition = ": definition of ";
  bool is_complete = false;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const size_t phrase_start = line.rfind(kDefinition);
    if (phrase_start == std::string_view::npos) continue;

    const std::string_view symbol = line.substr(phrase_start + kDefinition.size());
    is_complete |= symbol == kLastSymbol;

    const auto witness = witnesses.find(symbol);
    if (witness == witnesses.end()) continue;

    // Most linkers put their own name first.
    const std::string_view place = line.substr(0, phrase_start);
    const size_t colon = place.find(": ");
    for (const size_t object : witness->second) {
      if (is_place_of(place, command, inputs, object) ||
          (colon != std::string_view::npos && is_place_of(place.substr(colon + 2), command, inputs, object)))
        choice.objects.insert(object);
    }
  }
  return is_complete;
}

}  // namespace

std::optional<LinkerChoice> ask_linker(const LinkContext& context, const Strings& predefined) {
  const RealLinker& linker = *context.linker;
  const LinkerCommand& command = context.command;
  LinkInputs& inputs = context.inputs;
  LinkerChoice choice;
  for (size_t object = 0; object < inputs.objects().size(); ++object) {
    if (inputs.file_of(object).is_searched() && inputs.objects()[object].has_device_code)
      choice.files.insert(inputs.objects()[object].file);
  }
  const Witnesses witnesses = choose_witnesses(inputs, command, choice.files);

  const Strings trial = trial_line(context, command, linker.kind(), predefined, witnesses);
  if (!read_trace(linker.answer_to(trial), command, inputs, witnesses, choice)) return std::nullopt;

  for (const size_t object : logging() ? choice.objects : std::set<size_t>())
    log("the linker takes {}", inputs.name(object));
  return choice;
}

}  // namespace autordc
