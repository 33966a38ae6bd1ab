// Asks the real linker which archive members it takes.
//
// The four linkers differ in order, repeats, groups, --as-needed, --wrap, scripts and more, and a member that we
// prepare but the linker leaves out, or the reverse, spoils the link. So the user's own line is run as a trial, with
// --trace-symbol on one definition from each member of the archives that hold device code. All four then print
//
//   libgpu.a(caller.o): definition of run_caller
//
// for the members that they take. (--trace would not do: mold lists every member, and two members may have one name.)
// The trial is made to fail as soon as the symbols are resolved, before host LTO and before any output is written.
#include "autordc/link/host/c_compiler.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/record/tripwires.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

// The trial's first object and its last both define this, which makes it fail.
constexpr const char* kTwiceDefined = "__autordc_trial";

// The last also defines this, whose trace shows that the linker got through all its inputs.
constexpr const char* kLastSymbol = "__autordc_trial_end";

// For each traced symbol, the members that it stands for.
using Witnesses = std::map<std::string_view, std::vector<size_t>>;

// The symbols whose trace shows that a member was taken. One definition that must win is enough. A linker may say
// nothing of a definition that loses, so without such a one all are traced.
std::vector<std::string_view> witnesses_of(const LinkContext& context, size_t object,
                                           const std::function<bool(std::string_view)>& is_telling) {
  std::vector<std::string_view> names;
  for (const HostSymbol& symbol : context.inputs.symbols(object)) {
    if (!symbol.defined || symbol.name.starts_with("__gnu_lto_") || !is_telling(symbol.name)) continue;
    const bool must_win = !symbol.weak && !context.command.allows_multiple_definitions;
    if (must_win && !contains(symbol.name, "@")) return {symbol.name};
    names.push_back(symbol.name);
  }
  return names;
}

// Members of one name, as CMake makes of a/util.cu and b/util.cu, differ only in what they define.
void add_witnesses(const LinkContext& context, const std::vector<size_t>& namesakes, Witnesses& witnesses) {
  std::map<std::string_view, std::vector<size_t>> definers;
  for (const size_t object : namesakes) {
    for (const HostSymbol& symbol : context.inputs.symbols(object)) {
      if (symbol.defined && namesakes.size() > 1) definers[symbol.name].push_back(object);
    }
  }

  for (const size_t object : namesakes) {
    const auto is_its_own = [&](std::string_view name) { return definers[name].size() < 2; };
    const auto is_first = [&](std::string_view name) { return definers[name].empty() || definers[name][0] == object; };
    std::vector<std::string_view> names = witnesses_of(context, object, is_its_own);
    if (names.empty()) names = witnesses_of(context, object, is_first);
    for (const std::string_view name : names) witnesses[name].push_back(object);
  }
}

Witnesses choose_witnesses(const LinkContext& context, const std::set<size_t>& files) {
  const std::vector<Object>& objects = context.inputs.objects();
  Witnesses witnesses;
  for (const size_t file : files) {
    std::map<std::pair<std::string_view, std::string_view>, std::vector<size_t>> by_name;
    for (const size_t object : context.inputs.files()[file].objects())
      by_name[{objects[object].own_path, objects[object].member_name}].push_back(object);
    for (const auto& [name, namesakes] : by_name) add_witnesses(context, namesakes, witnesses);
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
Strings trial_line(const LinkContext& context, const Witnesses& witnesses) {
  const LinkerKind linker = context.linker->kind();
  const bool is_lld = linker == LinkerKind::Lld;
  const fs::path folder = context.scratch().new_folder();

  // The trial links the original objects, whose tripwires would stop it unless their symbols are defined.
  Strings predefined{kTwiceDefined};
  for (const plan::Unit& unit : context.units) {
    if (unit.record) append(predefined, tripwire_references(*unit.record));
  }

  Strings words{object_defining(context, predefined)};
  for (const std::string& word : context.command.words) {
    words.push_back(word);
    if (is_lld) continue;
    if (word.starts_with("-plugin-opt=") && word.ends_with("/lto-wrapper")) words.back() = "-plugin-opt=/bin/false";
    if (word.ends_with("/LLVMgold.so")) words.emplace_back("-plugin-opt=disable-output");
  }
  words.push_back(object_defining(context, {kTwiceDefined, kLastSymbol}));

  append(words, {"-o", folder / "trial", "--strip-debug", "--no-demangle"});
  words.push_back(fmt::format("--trace-symbol={}", kLastSymbol));
  for (const auto& [name, objects] : witnesses) words.push_back(fmt::format("--trace-symbol={}", name));
  for (const Listing& listing : context.command.listings)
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
bool is_place_of(std::string_view place, const LinkContext& context, size_t index) {
  const LinkerCommand& command = context.command;
  const Object& object = context.inputs.objects()[index];
  const InputFile& file = context.inputs.file_of(index);
  const auto holds_it = [&](std::string_view path) {
    const bool may_be_remapped = command.remaps_like_lld && file.kind == InputKind::Archive;
    if (may_be_remapped && FileSearch(command).find({std::string(path)}, is_file) == file.path) return true;
    return is_same_file(path, file.path) || (!object.own_path.empty() && is_same_file(path, object.own_path));
  };

  constexpr std::string_view kFromPlugin = " (symbol from plugin)";
  if (place.ends_with(kFromPlugin)) {
    place.remove_suffix(kFromPlugin.size());
    const auto is_named = [place](const InputFile& other) { return !other.is_searched() && other.path == place; };
    if (place == object.member_name) return std::ranges::none_of(context.inputs.files(), is_named);
  }

  if (!place.ends_with(')')) return holds_it(place);

  for (size_t open = place.find('('); open != std::string_view::npos; open = place.find('(', open + 1)) {
    const fs::path member = place.substr(open + 1, place.size() - open - 2);
    const bool has_its_name = member.filename() == fs::path(object.member_name).filename();
    if (file.kind == InputKind::Object && holds_it(member.native())) return true;
    if (file.kind != InputKind::Object && has_its_name && holds_it(place.substr(0, open))) return true;
  }
  return false;
}

// The members that the linker took. Nothing if it did not come to the end of its inputs.
std::optional<std::set<size_t>> read_trace(std::string_view text, const LinkContext& context,
                                           const Witnesses& witnesses) {
  constexpr std::string_view kDefinition = ": definition of ";
  std::set<size_t> taken;
  bool is_complete = false;
  for (const std::string_view line : lines_of(text)) {
    const size_t phrase_start = line.rfind(kDefinition);
    if (phrase_start == std::string_view::npos) continue;

    const std::string_view symbol = line.substr(phrase_start + kDefinition.size());
    is_complete |= symbol == kLastSymbol;
    if (!witnesses.contains(symbol)) continue;

    // Most linkers put their own name first.
    const std::string_view place = line.substr(0, phrase_start);
    const size_t colon = place.find(": ");
    for (const size_t object : witnesses.at(symbol)) {
      if (is_place_of(place, context, object)) taken.insert(object);
      if (colon != std::string_view::npos && is_place_of(place.substr(colon + 2), context, object))
        taken.insert(object);
    }
  }
  if (!is_complete) return std::nullopt;
  return taken;
}

// It does if an archive has device code, and some file may need another.
bool does_choice_matter(const LinkContext& context) {
  bool has_archive = false;
  bool has_needs = false;
  for (const plan::Unit& unit : context.units) {
    LinkInputs& inputs = context.inputs;
    has_archive |= inputs.file_of(unit.object).is_searched() && inputs.brings_device_code(unit.object);
    if (unit.build == plan::Build::WholeProgram) {
      has_needs |= inputs.objects()[unit.object].has_tripwire || !unit.own().pointers.called_prototypes.empty();
    } else {
      has_needs |= unit.build != plan::Build::DeviceRuntime;
    }
  }
  return has_archive && has_needs;
}

}  // namespace

void ask_for_archive_members(LinkContext& context) {
  if (!context.asks_for_members || !does_choice_matter(context)) return;

  std::set<size_t> files;
  for (const Object& object : context.inputs.objects()) {
    if (object.has_device_code && context.inputs.files()[object.file].is_searched()) files.insert(object.file);
  }
  const Witnesses witnesses = choose_witnesses(context, files);
  const std::string trace = context.linker->answer_to(trial_line(context, witnesses));
  const std::optional<std::set<size_t>> taken = read_trace(trace, context, witnesses);
  context.is_linker_mute = !taken;
  if (!taken) return;

  context.linker_choice = {files, *taken};
  for (const size_t object : *taken) log("the linker takes {}", context.inputs.name(object));
}

}  // namespace autordc
