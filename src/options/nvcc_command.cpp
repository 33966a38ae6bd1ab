#include "autordc/options/nvcc_command.hpp"

#include <utility>

namespace autordc {
namespace {

const NvccOption* find_option(std::string_view spelling) {
  const bool is_long = spelling.starts_with("--");
  for (const NvccOption& option : kNvccOptions) {
    if (is_long ? spelling.substr(2) == option.name : spelling.substr(1) == option.short_name) return &option;
  }
  return nullptr;
}

std::vector<Word> unquoted(const Strings& texts) {
  std::vector<Word> words;
  for (const std::string& text : texts) words.push_back({text, text});
  return words;
}

std::optional<std::string> flags_variable(const std::vector<Argument>& arguments, Origin origin) {
  Strings words;
  for (const Argument& argument : arguments) {
    if (argument.origin == origin) append(words, argument.spelling);
  }
  return words.empty() ? std::nullopt : std::optional(join(words, " "));
}

}  // namespace

NvccCommand::NvccCommand(const Strings& words, std::string_view prepended, std::string_view appended) {
  parse(split_nvcc_options_file(prepended), Origin::Prepended);
  parse(unquoted(words), Origin::CommandLine);
  parse(split_nvcc_options_file(appended), Origin::Appended);
}

// Options files nest, to a bounded depth.
void NvccCommand::parse(const std::vector<Word>& words, Origin origin, int depth) {
  for (size_t at = 0; at < words.size(); ++at) {
    Argument argument = read_argument(words, at);
    argument.origin = origin;
    if (!argument.is("options-file")) {
      arguments_.push_back(std::move(argument));
      continue;
    }

    for (const std::string& path : split(argument.value, ',')) {
      complete_ &= is_file(path);
      if (is_file(path)) parse(split_nvcc_options_file(files_.read(path, depth)), Origin::OptionsFile, depth + 1);
    }
  }
}

// Moves `at` to the argument's last word.
Argument NvccCommand::read_argument(const std::vector<Word>& words, size_t& at) {
  const std::string& text = words[at].text;
  Argument argument{.value = text, .is_input = text == "-" || !text.starts_with('-'), .spelling = {words[at].spelling}};
  if (argument.is_input) return argument;

  const size_t equals = text.find('=');
  argument.option = find_option(text.substr(0, equals));
  if (argument.option == nullptr) {
    const NvccOption* letter = find_option(text.substr(0, 2));
    if (letter == nullptr || letter->takes != Takes::JoinedValue) return argument;
    argument.option = letter;
    argument.value = text.substr(2);
  } else if (equals != std::string::npos) {
    argument.value = text.substr(equals + 1);
  } else if (argument.option->takes != Takes::Nothing && at + 1 < words.size()) {
    argument.value = words[++at].text;
    argument.spelling.push_back(words[at].spelling);
  } else {
    argument.value.clear();
    complete_ &= argument.option->takes == Takes::Nothing;
  }
  return argument;
}

bool NvccCommand::has(OptionName name) const { return !values(name).empty(); }

bool NvccCommand::has_role(Role role) const {
  return std::ranges::any_of(arguments_, [role](const Argument& argument) { return argument.has_role(role); });
}

Strings NvccCommand::values(OptionName name) const {
  Strings found;
  for (const Argument& argument : arguments_) {
    if (argument.is(name)) found.push_back(argument.value);
  }
  return found;
}

std::optional<std::string> NvccCommand::value(OptionName name) const {
  const Strings found = values(name);
  return found.empty() ? std::nullopt : std::optional(found.back());
}

Strings NvccCommand::inputs() const {
  Strings paths;
  for (const Argument& argument : arguments_) {
    if (argument.is_input) paths.push_back(argument.value);
  }
  return paths;
}

bool NvccCommand::is_cuda_source(const std::string& input) const {
  const std::optional<std::string> language = value("x");
  return language ? *language == "cu" : input.ends_with(".cu");
}

NvccCommand& NvccCommand::remove(std::initializer_list<OptionName> names) {
  return remove_if([names](const Argument& argument) {
    return std::ranges::any_of(names, [&argument](OptionName name) { return argument.is(name); });
  });
}

NvccCommand& NvccCommand::remove_if(const std::function<bool(const Argument&)>& unwanted) {
  std::erase_if(arguments_, unwanted);
  return *this;
}

NvccCommand& NvccCommand::add(const Strings& words) {
  parse(unquoted(words), Origin::CommandLine);
  return *this;
}

NvccCommand& NvccCommand::add_first(const Strings& words) {
  const std::vector<Argument> later = std::exchange(arguments_, {});
  add(words);
  append(arguments_, later);
  return *this;
}

NvccCommand& NvccCommand::add_last(const Strings& words) {
  parse(unquoted(words), Origin::Appended);
  return *this;
}

void NvccCommand::replace_input(size_t argument, const std::string& path) {
  arguments_.at(argument) = {.value = path, .is_input = true, .spelling = {path}};
}

void NvccCommand::move_inputs_to_options_file() {
  for (Argument& argument : arguments_) {
    if (!argument.is_input || argument.value.find_first_of("\"\\\n") != std::string::npos) continue;
    argument.origin = Origin::OptionsFile;
    argument.spelling = {fmt::format("\"{}\"", argument.value)};
  }
}

Command NvccCommand::invocation(const fs::path& nvcc, Scratch& scratch) const {
  Command command{.words = {nvcc}};
  command.environment = {{"NVCC_PREPEND_FLAGS", flags_variable(arguments_, Origin::Prepended)},
                         {"NVCC_APPEND_FLAGS", flags_variable(arguments_, Origin::Appended)}};

  // Each run of arguments that came from options files goes into a new options file, in the same place.
  for (auto argument = arguments_.begin(); argument != arguments_.end();) {
    const Origin origin = argument->origin;
    Strings words;
    for (; argument != arguments_.end() && argument->origin == origin; ++argument) append(words, argument->spelling);

    if (origin == Origin::CommandLine) append(command.words, words);
    if (origin == Origin::OptionsFile) {
      const fs::path file = scratch.new_folder() / "options";
      write_file(file, join(words, " "));
      append(command.words, {"--options-file", file});
    }
  }
  return command;
}

}  // namespace autordc
