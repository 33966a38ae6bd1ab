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
  Sysroot,
  Script,  // These take a value.
  Shared,
  Partial,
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
        {Listing, "dependency-file Map"},
        {Sysroot, "sysroot"},
        {Script, "T script"},
        {Shared, "shared Bshareable"},
        {Partial, "r i Ur relocatable"},
        {Whole, "whole-archive"},
        {NotWhole, "no-whole-archive"},
        {StartLibrary, "start-lib"},
        {EndLibrary, "end-lib"},
        {Static, "Bstatic static dn non_shared"},
        {Dynamic, "Bdynamic dy call_shared"},
        {Push, "push-state"},
        {Pop, "pop-state"},
        {None,
         "a A b c f F G h I m O P R y Y z architecture audit auxiliary default-script defsym depaudit dT "
         "dynamic-linker dynamic-list error-handling-script exclude-libs export-dynamic-symbol "
         "export-dynamic-symbol-list filter fini format hash-style image-base init just-symbols mllvm mri-script "
         "oformat out-implib plugin plugin-opt retain-symbols-file rpath rpath-link section-start soname "
         "symbol-ordering-file Tbss Tdata trace-symbol Ttext Ttext-segment unresolved-symbols version-script wrap"}};
    std::map<std::string, Effect, std::less<>> map;
    for (const auto& [effect, names] : rows) {
      for (const std::string& name : split(names, ' ')) map[name] = effect;
    }
    return map;
  }();
  return table;
}

// Response files nest, to a bounded depth.
void expand(const Strings& arguments, OptionsFileReader& files, int depth, Strings& words) {
  for (const std::string& argument : arguments) {
    if (argument.starts_with('@') && is_file(argument.substr(1))) {
      expand(split_response_file(files.read(argument.substr(1), depth)), files, depth + 1, words);
    } else {
      words.push_back(argument);
    }
  }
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
  }

 private:
  void option(const std::string& word) {
    const std::string name = word.substr(word.starts_with("--") ? 2 : 1);
    const size_t equals = name.find('=');
    const auto found = linker_options().find(name.substr(0, equals));
    if (found == linker_options().end() || equals == 1) {
      // "-lm", "-Lfolder" and "-uname". Other options that start with u have a dash in them, but for one.
      const bool names_symbol = word.starts_with("-u") && is_plain(name, "$.") && name != "unique";
      if (names_symbol || starts_with_any(word, {"-l", "-L", "-o", "-T"}))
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
        break;
      case Effect::Folder:
        command_.library_folders.push_back(value);
        break;
      case Effect::Output:
        command_.output = value;
        break;
      case Effect::Require:
        command_.required_symbols.push_back(value);
        break;
      case Effect::Listing:
        command_.listings.push_back(value);
        break;
      case Effect::Sysroot:
        command_.sysroot = value;
        break;
      case Effect::Shared:
        command_.shared = true;
        break;
      case Effect::Partial:
        command_.partial = true;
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

  LinkerCommand& command_;
  std::vector<LinkerInput> states_{1};
  bool is_in_library_ = false;
  size_t start_ = 0;
  size_t at_ = 0;
};

Strings search_folders(const LinkerCommand& command) {
  Strings folders;
  for (const std::string& folder : command.library_folders) {
    folders.push_back(folder.starts_with('=') ? command.sysroot + folder.substr(1) : folder);
  }
  for (const char* usual : {"/usr/local/lib64", "/lib64", "/usr/lib64", "/usr/local/lib", "/lib", "/usr/lib"}) {
    folders.push_back(command.sysroot + usual);
  }
  return folders;
}

Strings script_tokens(std::string_view text) {
  Strings tokens;
  for (size_t at = 0; at < text.size();) {
    size_t end = at + 1;
    if (text.substr(at).starts_with("/*")) {
      end = std::min(text.size(), text.find("*/", at + 2)) + 2;
    } else if (text[at] == '"') {
      end = std::min(text.size(), text.find('"', at + 1)) + 1;
      tokens.emplace_back(text.substr(at + 1, end - at - 2));
    } else if (text[at] == '(' || text[at] == ')') {
      tokens.emplace_back(1, text[at]);
    } else if (!is_space(text[at]) && text[at] != ',' && text[at] != ';') {
      end = std::min(text.size(), text.find_first_of(" \t\r\n,;()", at));
      tokens.emplace_back(text.substr(at, end - at));
    }
    at = end;
  }
  return tokens;
}

}  // namespace

LinkerCommand parse_linker_command(const Strings& arguments) {
  LinkerCommand command;
  OptionsFileReader files;
  expand(arguments, files, 0, command.words);
  Parser(command).parse();
  return command;
}

std::optional<fs::path> locate(const LinkerInput& input, const LinkerCommand& command) {
  if (!input.is_library && is_file(input.name)) return input.name;
  Strings names{input.name};
  if (input.is_library && input.name.starts_with(':')) {
    names = {input.name.substr(1)};
  } else if (input.is_library) {
    names = {cat("lib", input.name, ".a")};
    if (!input.static_only) names.insert(names.begin(), cat("lib", input.name, ".so"));
  }
  for (const std::string& folder : search_folders(command)) {
    for (const std::string& name : names) {
      if (std::string path = cat(folder, '/', name); is_file(path)) return path;
    }
  }
  return std::nullopt;
}

std::vector<LinkerInput> linker_script_inputs(std::string_view text, const LinkerInput& script) {
  std::vector<LinkerInput> inputs;
  int depth = -1;  // Of parentheses inside INPUT or GROUP.
  for (const std::string& token : script_tokens(text)) {
    if (depth < 0) {
      if (token == "INPUT" || token == "GROUP") depth = 0;
    } else if (token == "(") {
      ++depth;
    } else if (token == ")") {
      depth = depth > 1 ? depth - 1 : -1;
    } else if (token != "AS_NEEDED") {
      LinkerInput& input = inputs.emplace_back(script);
      input.is_library = token.starts_with("-l");
      input.name = token.substr(input.is_library ? 2 : 0);
    }
  }
  return inputs;
}

}  // namespace autordc
