// Makes the device code of a link of the given files, and goes no further.
#include "autordc/binary/elf.hpp"
#include "autordc/commands/commands.hpp"
#include "autordc/commands/explanation.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/message.hpp"

namespace autordc::commands {
namespace {

constexpr std::string_view kUsage =
    "\nfix: run autordc explain [--format text|json|dot] OBJECTS, ARCHIVES OR FOLDERS...";
constexpr std::string_view kWhatItReads = "explain reads what the compiler made";

using Format = std::string (*)(const explanation::Explanation&);

const std::map<std::string, Format> kFormats{
    {"text", explanation::as_text}, {"json", explanation::as_json}, {"dot", explanation::as_dot}};

struct Request {
  std::string format = "text";
  Strings inputs;
};

Request read_request(const Strings& arguments) {
  constexpr std::string_view kJoinedFormat = "--format=";
  Request request;
  bool options_ended = false;

  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (options_ended || !word->starts_with('-')) {
      request.inputs.push_back(*word);
    } else if (*word == "--") {
      options_ended = true;
    } else if (word->starts_with(kJoinedFormat)) {
      request.format = word->substr(kJoinedFormat.size());
    } else if (*word == "--format") {
      if (++word == arguments.end()) throw Error("--format needs a value{}", kUsage);
      request.format = *word;
    } else {
      throw Error("explain has no option {}{}", *word, kUsage);
    }
  }

  if (!kFormats.contains(request.format)) throw Error("explain has no format '{}'{}", request.format, kUsage);
  if (request.inputs.empty()) throw Error("explain needs something to explain{}", kUsage);
  return request;
}

bool holds_cmake_probes(const fs::path& folder) {
  const std::string name = folder.filename();
  return name.starts_with("CompilerId") || is_one_of(name, {"CMakeScratch", "CMakeTmp"});
}

// Taking both an archive and the objects that it was made of would define everything twice.
bool is_made_of(const std::string& archive, const std::unordered_set<std::string>& object_names) {
  const auto is_named = [&](const ar::Member& member) {
    return object_names.contains(fs::path(member.name).filename());
  };
  const MappedFile file(archive);
  try {
    return !ar::is_archive(file.bytes()) || std::ranges::any_of(ar::read(file.bytes()).members, is_named);
  } catch (const FormatError&) {
    return false;  // It is listed among the problems.
  }
}

Strings files_in(const std::string& folder) {
  Strings files;
  Strings archives;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied);
       entry != fs::end(entry); ++entry) {
    const fs::path path = entry->path().lexically_normal();
    if (holds_cmake_probes(path)) entry.disable_recursion_pending();
    if (path.extension() == ".o" && is_file(path)) files.push_back(path);
    if (path.extension() == ".a" && is_file(path)) archives.push_back(path);
  }

  std::unordered_set<std::string> object_names;
  for (const std::string& object : files) object_names.insert(fs::path(object).filename());
  std::erase_if(archives, [&object_names](const std::string& archive) { return is_made_of(archive, object_names); });
  append(files, archives);

  if (files.empty()) throw Error("there are no objects or archives in {}\nfix: build first; {}", folder, kWhatItReads);

  std::ranges::sort(files);
  return files;
}

// The link pass would take any other file for a linker script.
Strings files_meant_by(const std::string& path) {
  if (fs::is_directory(path)) return files_in(path);
  const MappedFile file(path);
  if (elf::is_elf(file.bytes()) || ar::is_archive(file.bytes()) || is_llvm_bitcode(file.bytes())) return {path};
  throw Error("{} is not an object or an archive\nfix: compile it first; {}", path, kWhatItReads);
}

LinkerCommand link_of(const Strings& inputs) {
  LinkerCommand command;
  std::unordered_set<std::string> seen;
  for (const std::string& input : inputs) {
    for (const std::string& path : files_meant_by(input)) {
      if (!seen.insert(real_path(path)).second) continue;
      command.inputs.push_back({.name = path, .whole_archive = true, .word = command.words.size()});
      command.words.push_back(path);
    }
  }
  return command;
}

// Which objects go into which program is known only to the build.
void warn_of_several_programs(LinkInputs& inputs) {
  const auto is_main = [](const HostSymbol& symbol) { return symbol.defined && symbol.name == "main"; };
  Strings starts;
  for (size_t object = 0; object < inputs.objects().size(); ++object) {
    if (std::ranges::any_of(inputs.symbols(object), is_main)) starts.push_back(inputs.name(object));
  }
  if (starts.size() < 2) return;

  say(Severity::Note, fmt::format("these files are explained as one program, though {} of them define main, such as\n"
                                  "{} and {}\n"
                                  "fix: name the folders or objects of one program to see its own islands",
                                  starts.size(), starts[0], starts[1]));
}

}  // namespace

int explain(const Context& context, const Strings& arguments) {
  const Request request = read_request(arguments);
  const LinkerCommand command = link_of(request.inputs);
  LinkInputs inputs(command);
  warn_of_several_programs(inputs);

  LinkContext link(context, command, inputs, {}, Purpose::Explain);
  run_passes(link);
  print(kFormats.at(request.format)(explanation::describe(link)));
  return 0;
}

}  // namespace autordc::commands
