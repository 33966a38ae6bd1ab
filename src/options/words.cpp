#include "autordc/options/words.hpp"

#include "autordc/support/error.hpp"
#include "autordc/support/files.hpp"

namespace autordc {
namespace {

enum class Syntax { OptionsFile, ResponseFile, Shell };

// Whether a backslash inside `quote` (0 for none) takes the next character literally.
bool escapes(Syntax syntax, char quote, char next) {
  if (syntax != Syntax::Shell || quote == 0) return true;
  return quote == '"' && has(std::string_view("$`\"\\"), next);
}

std::vector<Word> split_words(std::string_view text, Syntax syntax) {
  const std::string_view quotes = syntax == Syntax::OptionsFile ? "\"" : "\"'";
  std::vector<Word> words;
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_space(text[at])) continue;

    const size_t start = at;
    std::string word;
    for (char quote = 0; at < text.size() && (quote != 0 || !is_space(text[at])); ++at) {
      if (text[at] == '\\' && at + 1 < text.size() && escapes(syntax, quote, text[at + 1])) {
        word += text[++at];
      } else if (quote == 0 && has(quotes, text[at])) {
        quote = text[at];
      } else if (quote != 0 && text[at] == quote) {
        quote = 0;
      } else {
        word += text[at];
      }
    }

    words.push_back({std::move(word), std::string(text.substr(start, at - start))});
  }
  return words;
}

Strings texts(std::vector<Word> words) {
  Strings result;
  for (Word& word : words) result.push_back(std::move(word.text));
  return result;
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

}  // namespace

std::string OptionsFileReader::read(const std::string& path, int depth) {
  if (depth >= kMostOptionsFileDepth || ++files_ > kMostOptionsFiles) {
    throw Error(
        "options files name each other too deeply or too often, at {}\n"
        "the limits are {} levels and {} files",
        path, kMostOptionsFileDepth, kMostOptionsFiles);
  }

  const MappedFile file(path);
  bytes_ += file.bytes().size();
  if (bytes_ > kMostOptionsFileBytes) throw Error("options files are past the limit of 64 MiB, at {}", path);
  return std::string(file.bytes());
}

std::vector<Word> split_nvcc_options_file(std::string_view text) { return split_words(text, Syntax::OptionsFile); }

Strings split_response_file(std::string_view text) { return texts(split_words(text, Syntax::ResponseFile)); }

std::string response_file(const Strings& words) {
  std::string text;
  for (const std::string& word : words)
    text += fmt::format("\"{}\"\n", replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\""));
  return text;
}

Strings expand_response_files(const Strings& arguments) {
  OptionsFileReader files;
  Strings words;
  expand(arguments, files, 0, words);
  return words;
}

Strings split_shell_command(std::string_view text) { return texts(split_words(text, Syntax::Shell)); }

}  // namespace autordc
