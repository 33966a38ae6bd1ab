#include "autordc/options/linker_command.hpp"

#include <map>

#include "autordc/options/words.hpp"

namespace autordc {
namespace {

enum class Effect {
  None,
  Library,
  Folder,
  Output,
  Require,
  Listing,
  Format,
  Sysroot,
  Emulation,
  Keyword,
  DefaultFolders,
  RunPath,
  Remap,
  RemapFile,
  Soname,
  VersionScript,
  ExcludedArchives,
  Script,  // This one and all before it take a value.
  Flag,
  Shared,
  Partial,
  MultipleDefinitions,
  Whole,
  NotWhole,
  StartLibrary,
  EndLibrary,
  Static,
  Dynamic,
  Push,
  Pop,
};

bool takes_value(Effect effect) { return effect <= Effect::Script; }

using OptionTable = std::map<std::string, Effect, std::less<>>;

// Without dashes, since a linker takes a long name after one or two. An option with no value and no effect is here only
// if it would else be taken for the abbreviation of another.
const OptionTable& linker_options() {
  static const auto table = [] {
    using enum Effect;
    const std::vector<std::pair<Effect, std::string_view>> rows{
        {Library, "l library"},
        {Folder, "L library-path"},
        {Output, "o output"},
        {Require, "u undefined require-defined e entry"},
        {Listing, "dependency-file Map print-archive-stats print-symbol-counts why-extract"},
        {Format, "b format"},
        {Sysroot, "sysroot"},
        {Emulation, "m"},
        {Keyword, "z"},
        {DefaultFolders, "Y"},
        {RunPath, "rpath R"},
        {Remap, "remap-inputs"},
        {RemapFile, "remap-inputs-file"},
        {Soname, "h soname"},
        {VersionScript, "version-script"},
        {ExcludedArchives, "exclude-libs"},
        {Script, "T script dT default-script"},
        {Flag, "export-dynamic trace version"},
        {Shared, "shared Bshareable"},
        {Partial, "r i Ur relocatable"},
        {MultipleDefinitions, "allow-multiple-definition"},
        {Whole, "whole-archive"},
        {NotWhole, "no-whole-archive"},
        {StartLibrary, "start-lib"},
        {EndLibrary, "end-lib"},
        {Static, "Bstatic static dn non_shared"},
        {Dynamic, "Bdynamic dy call_shared"},
        {Push, "push-state"},
        {Pop, "pop-state"},
        {None,
         "a A c f F G I O P y architecture audit auxiliary defsym depaudit "
         "dynamic-linker dynamic-list error-handling-script export-dynamic-symbol "
         "export-dynamic-symbol-list filter fini hash-style image-base init just-symbols mllvm mri-script "
         "oformat out-implib plugin plugin-opt retain-symbols-file rpath-link section-start "
         "symbol-ordering-file Tbss Tdata trace-symbol Ttext Ttext-segment unresolved-symbols wrap"}};

    OptionTable map;
    for (const auto& [effect, names] : rows) {
      for (const std::string& name : split(names, ' ')) map[name] = effect;
    }
    return map;
  }();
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

class Parser {
 public:
  explicit Parser(LinkerCommand& command) : command_(command) {}

  void parse() {
    for (; at_ < command_.words.size(); ++at_) {
      start_ = at_;
      const std::string& word = command_.words[at_];
      if (word.starts_with('-')) {
        option(word);
      } else if (!states_.back().reads_data) {
        add_input(word, false);
      }
    }
    append(command_.library_folders, default_folders_);
  }

 private:
  struct State {
    bool whole_archive = false;
    bool static_only = false;
    bool reads_data = false;  // After -b binary a file is embedded as it is, whatever it holds.
  };

  void option(const std::string& word) {
    const auto found = find_linker_option(word);
    const size_t equals = word.find('=');

    if (found == linker_options().end()) {
      if (is_joined_option(word)) apply(*linker_options().find(word.substr(1, 1)), word.substr(2));
    } else if (equals != std::string::npos) {
      apply(*found, word.substr(equals + 1));
    } else {
      const bool has_value = takes_value(found->second) && at_ + 1 < command_.words.size();
      apply(*found, has_value ? command_.words[++at_] : "");
    }
  }

  void apply(const OptionTable::value_type& row, const std::string& value) {
    const auto& [name, effect] = row;
    switch (effect) {
      case Effect::None:
      case Effect::Flag:
        break;
      case Effect::Library:
        if (!states_.back().reads_data) add_input(value, true);
        break;
      case Effect::Script:
        add_input(value, false);
        command_.inputs.back().is_script_option = true;
        break;
      case Effect::Folder:
        command_.library_folders.push_back(value);
        break;
      case Effect::DefaultFolders:
        default_folders_ = split(value.substr(value.starts_with("P,") ? 2 : 0), ':');
        break;
      case Effect::RunPath:
        command_.run_paths.push_back({at_, command_.words[at_].size() - value.size()});
        break;
      case Effect::Remap:
        add_remap(split(value, '='));
        break;
      case Effect::RemapFile:
        add_remaps(is_file(value) ? read_file(value) : "");
        break;
      case Effect::Soname:
        command_.soname = value;
        break;
      case Effect::VersionScript:
        command_.version_scripts.push_back({at_, command_.words[at_].size() - value.size()});
        break;
      case Effect::ExcludedArchives:
        append(command_.excluded_archives, split(replace_all(value, ":", ","), ','));
        break;
      case Effect::Output:
        command_.output = value;
        break;
      case Effect::Require:
        command_.required_symbols.push_back(value);
        break;
      case Effect::Listing:
        command_.listings.push_back({name, value});
        break;
      case Effect::Format:
        states_.back().reads_data = value == "binary";
        break;
      case Effect::Sysroot:
        command_.sysroot = value;
        break;
      case Effect::Emulation:
        command_.emulation = value;
        break;
      case Effect::Shared:
        command_.shared = true;
        break;
      case Effect::Partial:
        command_.partial = true;
        break;
      case Effect::Keyword:
      case Effect::MultipleDefinitions:
        command_.allows_multiple_definitions |= effect == Effect::MultipleDefinitions || value == "muldefs";
        break;
      case Effect::Whole:
      case Effect::NotWhole:
        states_.back().whole_archive = effect == Effect::Whole;
        break;
      case Effect::StartLibrary:
      case Effect::EndLibrary:
        is_in_library_ = effect == Effect::StartLibrary;
        break;
      case Effect::Static:
      case Effect::Dynamic:
        states_.back().static_only = effect == Effect::Static;
        break;
      case Effect::Push:
        states_.push_back(states_.back());
        break;
      case Effect::Pop:
        states_.resize(std::max<size_t>(states_.size() - 1, 1));
        break;
    }
  }

  void add_input(const std::string& name, bool is_library) {
    command_.inputs.push_back({name, is_library, states_.back().whole_archive, states_.back().static_only, start_,
                               at_ - start_ + 1, is_in_library_ && !states_.back().whole_archive});
  }

  // The linker refuses any other form.
  void add_remap(const Strings& parts) {
    if (parts.size() == 2)
      command_.remaps.push_back({std::string(trim(parts[0])), std::string(trim(parts[1])), start_});
  }

  // GNU ld also takes spaces for the equals sign.
  void add_remaps(std::string_view text) {
    while (!text.empty()) {
      const std::string_view line = take_line(text);
      const std::string rule = replace_all(trim(line.substr(0, line.find('#'))), "\t", " ");
      add_remap(split(rule, contains(rule, "=") ? '=' : ' '));
    }
  }

  LinkerCommand& command_;
  Strings default_folders_;       // Of the last -Y. They are searched after those of every -L.
  std::vector<State> states_{1};  // The stack of --push-state.
  bool is_in_library_ = false;
  size_t start_ = 0;  // The first word of the argument that is being read.
  size_t at_ = 0;
};

}  // namespace

// GNU ld puts the output's path in the place of a %, and names a map in a folder after the output. Other linkers take
// the path as it is.
Strings Listing::possible_files(const std::string& output) const {
  const size_t percent = path.find('%');
  if (percent == std::string::npos) return {path, fs::path(path) / fs::path(output + ".map").filename()};

  const std::string ending = path.substr(percent + 1);
  return {path, fmt::format("{}{}{}", path.substr(0, percent), output, ending.empty() ? ".map" : ending)};
}

LinkerCommand parse_linker_command(const Strings& arguments) {
  LinkerCommand command;
  command.words = expand_response_files(arguments);
  Parser(command).parse();
  return command;
}

}  // namespace autordc
