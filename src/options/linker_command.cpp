#include "autordc/options/linker_command.hpp"

#include <map>

#include "autordc/options/words.hpp"

namespace autordc {
namespace {

struct InputState {
  bool whole_archive = false;
  bool static_only = false;
  bool reads_data = false;  // After -b binary a file is embedded as it is, whatever it holds.
};

// A walk through the words.
struct Parser {
  LinkerCommand command{};
  Strings default_folders{};          // Of the last -Y. They are searched after those of every -L.
  std::vector<InputState> states{1};  // The stack of --push-state.
  bool is_in_library = false;

  // The argument that is being read: its first and its last word, and an option's name and value.
  size_t start = 0;
  size_t at = 0;
  std::string name{};
  std::string value{};

  InputState& state() { return states.back(); }
  [[nodiscard]] ValuePlace value_place() const { return {at, command.words[at].size() - value.size()}; }
};

LinkerInput& add_input(Parser& parser, const std::string& name) {
  const InputState& state = parser.state();
  parser.command.inputs.push_back({.name = name,
                                   .whole_archive = state.whole_archive,
                                   .static_only = state.static_only,
                                   .word = parser.start,
                                   .word_count = parser.at - parser.start + 1,
                                   .is_lazy = parser.is_in_library && !state.whole_archive});
  return parser.command.inputs.back();
}

void add_library(Parser& parser) {
  if (!parser.state().reads_data) add_input(parser, parser.value).is_library = true;
}

// The linker refuses any other form.
void add_remap(Parser& parser, const Strings& parts) {
  if (parts.size() != 2) return;
  parser.command.remaps.push_back({std::string(trim(parts[0])), std::string(trim(parts[1])), parser.start});
}

// GNU ld also takes spaces for the equals sign.
void add_remap_file(Parser& parser) {
  if (!is_file(parser.value)) return;
  const std::string text = read_file(parser.value);
  for (const std::string_view line : lines_of(text)) {
    const std::string rule = replace_all(trim(line.substr(0, line.find('#'))), "\t", " ");
    add_remap(parser, split(rule, contains(rule, "=") ? '=' : ' '));
  }
}

void set_default_folders(Parser& parser) {
  if (parser.value.starts_with("P,")) parser.value.erase(0, 2);
  parser.default_folders = split(parser.value, ':');
}

void exclude_archives(Parser& parser) {
  append(parser.command.excluded_archives, split(replace_all(parser.value, ":", ","), ','));
}

enum class Form { Flag, WithValue };

// The names are without dashes, since a linker takes a long name after one or two.
struct LinkerOption {
  std::string_view names;
  Form form;
  void (*apply)(Parser&) = nullptr;
};

using OptionTable = std::map<std::string, LinkerOption, std::less<>>;

OptionTable by_name(std::initializer_list<LinkerOption> options) {
  OptionTable table;
  for (const LinkerOption& option : options) {
    for (const std::string& name : split(option.names, ' ')) table.emplace(name, option);
  }
  return table;
}

const OptionTable& linker_options() {
  using enum Form;
  static const OptionTable table = by_name({
      {"l library", WithValue, add_library},
      {"T script dT default-script", WithValue, [](Parser& p) { add_input(p, p.value).is_script_option = true; }},
      {"L library-path", WithValue, [](Parser& p) { p.command.library_folders.push_back(p.value); }},
      {"Y", WithValue, set_default_folders},
      {"o output", WithValue, [](Parser& p) { p.command.output = p.value; }},
      {"u undefined require-defined e entry", WithValue,
       [](Parser& p) { p.command.required_symbols.push_back(p.value); }},
      {"dependency-file Map print-archive-stats print-symbol-counts why-extract", WithValue,
       [](Parser& p) {
         p.command.listings.push_back({p.name, p.value});
       }},
      {"b format", WithValue, [](Parser& p) { p.state().reads_data = p.value == "binary"; }},
      {"sysroot", WithValue, [](Parser& p) { p.command.sysroot = p.value; }},
      {"m", WithValue, [](Parser& p) { p.command.emulation = p.value; }},
      {"z", WithValue, [](Parser& p) { p.command.allows_multiple_definitions |= p.value == "muldefs"; }},
      {"rpath R", WithValue, [](Parser& p) { p.command.run_paths.push_back(p.value_place()); }},
      {"remap-inputs", WithValue, [](Parser& p) { add_remap(p, split(p.value, '=')); }},
      {"remap-inputs-file", WithValue, add_remap_file},
      {"h soname", WithValue, [](Parser& p) { p.command.soname = p.value; }},
      {"version-script", WithValue, [](Parser& p) { p.command.version_scripts.push_back(p.value_place()); }},
      {"exclude-libs", WithValue, exclude_archives},
      {"shared Bshareable", Flag, [](Parser& p) { p.command.shared = true; }},
      {"r i Ur relocatable", Flag, [](Parser& p) { p.command.partial = true; }},
      {"allow-multiple-definition", Flag, [](Parser& p) { p.command.allows_multiple_definitions = true; }},
      {"whole-archive", Flag, [](Parser& p) { p.state().whole_archive = true; }},
      {"no-whole-archive", Flag, [](Parser& p) { p.state().whole_archive = false; }},
      {"start-lib", Flag, [](Parser& p) { p.is_in_library = true; }},
      {"end-lib", Flag, [](Parser& p) { p.is_in_library = false; }},
      {"Bstatic static dn non_shared", Flag, [](Parser& p) { p.state().static_only = true; }},
      {"Bdynamic dy call_shared", Flag, [](Parser& p) { p.state().static_only = false; }},
      {"push-state", Flag, [](Parser& p) { p.states.push_back(p.state()); }},
      {"pop-state", Flag, [](Parser& p) { p.states.resize(std::max<size_t>(p.states.size() - 1, 1)); }},

      // These would else be taken for the abbreviations of others.
      {"export-dynamic trace version", Flag},

      // The values of these would else be taken for inputs.
      {"a A c f F G I O P y architecture audit auxiliary defsym depaudit "
       "dynamic-linker dynamic-list error-handling-script export-dynamic-symbol "
       "export-dynamic-symbol-list filter fini hash-style image-base init just-symbols mllvm mri-script "
       "oformat out-implib plugin plugin-opt retain-symbols-file rpath-link section-start "
       "symbol-ordering-file Tbss Tdata trace-symbol Ttext Ttext-segment unresolved-symbols wrap",
       WithValue},
  });
  return table;
}

// GNU ld takes any start of a long name that fits only one option. It refuses one that fits several, so the first that
// fits will do. With one dash, a word that starts as -l, -L or -o is always that option.
OptionTable::const_iterator find_linker_option(std::string_view word) {
  const std::string_view spelling = word.substr(word.starts_with("--") ? 2 : 1);
  const std::string_view name = spelling.substr(0, spelling.find('='));
  const OptionTable& table = linker_options();
  if (name.size() == 1 && spelling != name) return table.end();
  if (name.size() < 2 || starts_with_any(word, {"-l", "-L", "-o"})) return table.find(name);

  const auto found = table.lower_bound(name);
  return found != table.end() && found->first.starts_with(name) ? found : table.end();
}

// Whether the word is a letter and its value, such as "-lm". Other options that start with b, m or u have a dash in
// them, but for one.
bool is_joined_option(std::string_view word) {
  if (starts_with_any(word, {"-l", "-L", "-o", "-R", "-T", "-Y", "-z", "-belf"})) return true;
  return starts_with_any(word, {"-b", "-m", "-u"}) && is_plain(word.substr(1), "$.") && word != "-unique";
}

void read_option(Parser& parser, const std::string& word) {
  auto found = find_linker_option(word);
  parser.value.clear();
  if (found == linker_options().end()) {
    if (!is_joined_option(word)) return;
    found = linker_options().find(word.substr(1, 1));
    parser.value = word.substr(2);
  } else if (contains(word, "=")) {
    parser.value = word.substr(word.find('=') + 1);
  } else if (found->second.form == Form::WithValue && parser.at + 1 < parser.command.words.size()) {
    parser.value = parser.command.words[++parser.at];
  }

  parser.name = found->first;
  if (found->second.apply != nullptr) found->second.apply(parser);
}

}  // namespace

// GNU ld puts the output's path in the place of a %, and names a map in a folder after the output. Other linkers take
// the path as it is.
Strings Listing::possible_files(const std::string& output) const {
  const size_t percent = path.find('%');
  if (percent == std::string::npos) return {path, fs::path(path) / fs::path(output + ".map").filename()};

  const std::string ending = percent + 1 == path.size() ? ".map" : path.substr(percent + 1);
  return {path, path.substr(0, percent) + output + ending};
}

LinkerCommand parse_linker_command(const Strings& arguments) {
  Parser parser;
  parser.command.words = expand_response_files(arguments);
  for (; parser.at < parser.command.words.size(); ++parser.at) {
    parser.start = parser.at;
    const std::string& word = parser.command.words[parser.at];
    if (word.starts_with('-')) {
      read_option(parser, word);
    } else if (!parser.state().reads_data) {
      add_input(parser, word);
    }
  }
  append(parser.command.library_folders, parser.default_folders);
  return std::move(parser.command);
}

}  // namespace autordc
