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
  Dependencies,
  Map,
  Sysroot,
  Emulation,
  Keyword,
  DefaultFolders,
  RunPath,
  Remap,
  RemapFile,
  Script,  // This one and all before it take a value.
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

// Without dashes, since a linker takes a long name after one or two. Options with no value and no effect are left out.
const std::map<std::string, Effect, std::less<>>& linker_options() {
  static const auto table = [] {
    using enum Effect;
    const std::vector<std::pair<Effect, std::string_view>> rows{
        {Library, "l library"},
        {Folder, "L library-path"},
        {Output, "o output"},
        {Require, "u undefined require-defined e entry"},
        {Dependencies, "dependency-file"},
        {Map, "Map"},
        {Sysroot, "sysroot"},
        {Emulation, "m"},
        {Keyword, "z"},
        {DefaultFolders, "Y"},
        {RunPath, "rpath R"},
        {Remap, "remap-inputs"},
        {RemapFile, "remap-inputs-file"},
        {Script, "T script dT default-script"},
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
         "a A b c f F G h I O P y architecture audit auxiliary defsym depaudit "
         "dynamic-linker dynamic-list error-handling-script exclude-libs export-dynamic-symbol "
         "export-dynamic-symbol-list filter fini format hash-style image-base init just-symbols mllvm mri-script "
         "oformat out-implib plugin plugin-opt retain-symbols-file rpath-link section-start soname "
         "symbol-ordering-file Tbss Tdata trace-symbol Ttext Ttext-segment unresolved-symbols version-script wrap"}};

    std::map<std::string, Effect, std::less<>> map;
    for (const auto& [effect, names] : rows) {
      for (const std::string& name : split(names, ' ')) map[name] = effect;
    }
    return map;
  }();
  return table;
}

class Parser {
 public:
  explicit Parser(LinkerCommand& command) : command_(command) {}

  void parse() {
    for (; at_ < command_.words.size(); ++at_) {
      start_ = at_;
      const std::string& word = command_.words[at_];
      word.starts_with('-') ? option(word) : add_input(word, false);
    }
    append(command_.library_folders, default_folders_);
  }

 private:
  void option(const std::string& word) {
    const std::string name = word.substr(word.starts_with("--") ? 2 : 1);
    const size_t equals = name.find('=');
    const auto found = linker_options().find(name.substr(0, equals));

    if (found == linker_options().end() || equals == 1) {
      // "-lm", "-Lfolder" and "-uname". Other options that start with u have a dash in them, but for one.
      const bool names_symbol = word.starts_with("-u") && is_plain(name, "$.") && name != "unique";
      if (names_symbol || starts_with_any(word, {"-l", "-L", "-o", "-R", "-T", "-Y", "-z"}))
        apply(linker_options().at(name.substr(0, 1)), name.substr(1));
    } else if (equals != std::string::npos) {
      apply(found->second, name.substr(equals + 1));
    } else {
      const bool has_value = takes_value(found->second) && at_ + 1 < command_.words.size();
      apply(found->second, has_value ? command_.words[++at_] : "");
    }
  }

  void apply(Effect effect, const std::string& value) {
    switch (effect) {
      case Effect::None:
        break;
      case Effect::Library:
        add_input(value, true);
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
      case Effect::Output:
        command_.output = value;
        break;
      case Effect::Require:
        command_.required_symbols.push_back(value);
        break;
      case Effect::Dependencies:
      case Effect::Map:
        command_.listings.push_back({effect == Effect::Map ? "Map" : "dependency-file", value});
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
  Strings default_folders_;             // Of the last -Y. They are searched after those of every -L.
  std::vector<LinkerInput> states_{1};  // The stack of --push-state. Only the two flags of each are used.
  bool is_in_library_ = false;
  size_t start_ = 0;  // The first word of the argument that is being read.
  size_t at_ = 0;
};

}  // namespace

LinkerCommand parse_linker_command(const Strings& arguments) {
  LinkerCommand command;
  command.words = expand_response_files(arguments);
  Parser(command).parse();
  return command;
}

}  // namespace autordc
