// The link's own symbols say what is wrong, and the linker's output only confirms it.
#include <set>
#include <unordered_map>

#include "autordc/advice/findings.hpp"

namespace autordc::advice {
namespace {

using Definers = std::unordered_map<std::string_view, std::vector<const File*>>;

Definers find_definers(const Link& link) {
  Definers definers;
  for (const File& file : link.files) {
    for (const HostSymbol& symbol : file.symbols) {
      if (symbol.defined) definers[symbol.name].push_back(&file);
    }
  }
  return definers;
}

// Whether the linker went past the library before it came to `user`. If its errors name the member or the library, it
// has taken it.
bool was_passed_over(const File& library, const File& user, const LinkerErrors& errors) {
  const auto is_named = [&errors](const fs::path& path) { return contains(errors.text(), path.filename().native()); };
  if (library.position >= user.position) return false;
  if (library.is_shared_library) return !user.is_shared_library && !is_named(library.name);
  if (!library.container) return false;

  const std::string_view in_brackets = std::string_view(library.name).substr(library.name.rfind('(') + 1);
  return !is_named(*library.container) || !stands_in(errors.text(), in_brackets.substr(0, in_brackets.size() - 1));
}

bool archive_needs(const std::string& archive, const std::string& other, const Link& link, const Definers& definers) {
  const auto is_in_other = [&](const HostSymbol& symbol) {
    return !symbol.defined && definers.contains(symbol.name) && definers.at(symbol.name)[0]->container == other;
  };
  return std::ranges::any_of(link.files, [&](const File& file) {
    return file.is_linked && file.container == archive && std::ranges::any_of(file.symbols, is_in_other);
  });
}

Note wrong_order(const Missing& missing, const File& provider, const Definers& definers) {
  const File& user = missing.user;
  std::string fix = fmt::format("put {} after {} in the link", provider.path(), user.path());
  if (provider.container && user.container &&
      archive_needs(*provider.container, *user.container, missing.link, definers))
    fix = fmt::format("name {} again after {}, as the two need each other", provider.path(), user.path());
  return missing.note("is in a library that is listed before its user",
                      provider.name + " defines it, but the linker takes from a library only what earlier files need",
                      fix);
}

void add_undefined(const Link& link, const Definers& definers, const LinkerErrors& errors, std::vector<Note>& notes) {
  std::set<std::string_view> searched;
  for (const File& user : link.files) {
    if (!user.is_linked) continue;
    const auto is_too_early = [&](const File* definer) { return was_passed_over(*definer, user, errors); };

    for (const HostSymbol& symbol : user.symbols) {
      if (symbol.defined || symbol.weak || searched.contains(symbol.name)) continue;
      const std::vector<const File*>* known = find_in(definers, symbol.name);
      if (known != nullptr && !std::ranges::all_of(*known, is_too_early)) continue;
      if (!errors.names(symbol.name)) continue;

      const Missing missing(link, user, symbol.name, Side::Host);
      if (known != nullptr) {
        notes.push_back(wrong_order(missing, *known->front(), definers));
      } else if (const std::optional<Note> note = why_undefined(missing)) {
        notes.push_back(*note);
      }

      searched.insert(symbol.name);
      if (searched.size() == kMostSearches) return;
    }
  }
}

// The C runtime's objects, such as Scrt1.o and crtbeginS.o, which the host compiler adds to a link.
bool is_startup_object(const File& file) {
  return starts_with_any(fs::path(file.name).filename().native(),
                         {"crt", "Scrt", "gcrt", "rcrt", "grcrt", "clang_rt.crt"});
}

// The file that the linking command has just compiled, if the user named no other source or object. Only a scratch
// object goes by the name of its source.
const File* lone_source(const Link& link) {
  std::vector<const File*> own;
  for (const File& file : link.files) {
    if (!file.is_shared_library && !file.container && !is_startup_object(file)) own.push_back(&file);
  }
  return own.size() == 1 && own[0]->name == own[0]->source ? own[0] : nullptr;
}

// This is no Explanation, of which only one is shown: a command may lack -c though a file nearby has a main.
void add_missing_main(const Link& link, const Definers& definers, const LinkerErrors& errors,
                      std::vector<Note>& notes) {
  const auto caller = std::ranges::find_if(
      link.files, [](const File& file) { return is_startup_object(file) && file.refers_to("main"); });
  if (caller == link.files.end() || definers.contains("main") || !errors.names("main")) return;

  const Missing missing(link, *caller, "main", Side::Host);
  const File* source = lone_source(link);
  if (source != nullptr && missing.namesakes.empty()) {
    notes.push_back({"main",
                     source->name + " has no main, and is being linked as a program",
                     {"a command without -c links what it compiles"},
                     "add -c to make only an object, or add the file that defines main"});
  } else if (!why_undefined(missing)) {
    notes.push_back({"main",
                     "no file in this link defines main",
                     {"the link makes a program, which must have one"},
                     "add the file that defines main, or pass -shared to make a library"});
  }
}

const DeviceSymbol* device_definition(const File& file, std::string_view name) {
  for (const Record* record : file.records) {
    const DeviceSymbol* symbol = symbol_in(record->summary, name);
    if (symbol != nullptr && symbol->is_provided()) return symbol;
  }
  return nullptr;
}

// For host symbols that clash in any other way, the linker's own message says all there is.
std::optional<Note> why_duplicate(std::string_view name, const File& one, const File& other) {
  if (contains(name, "__device_stub_")) return std::nullopt;  // Its kernel clashes too.
  const DeviceSymbol* symbol = device_definition(one, name);
  if (symbol != nullptr && device_definition(other, name) != nullptr)
    return device_symbol_defined_twice(*symbol, one, other);
  return included_and_compiled(name, one, other);
}

void add_duplicates(const Link& link, const LinkerErrors& errors, std::vector<Note>& notes) {
  std::unordered_map<std::string_view, const File*> first_definers;
  size_t searches = 0;
  for (const File& file : link.files) {
    for (const HostSymbol& symbol : file.symbols) {
      if (!file.is_linked_object() || !symbol.defined || symbol.weak) continue;
      const File* first = first_definers.try_emplace(symbol.name, &file).first->second;
      if (first == &file || !errors.names(symbol.name)) continue;

      if (const std::optional<Note> note = why_duplicate(symbol.name, *first, file)) notes.push_back(*note);
      if (++searches == kMostSearches) return;
    }
  }
}

}  // namespace

Strings for_host_link(const Link& link, std::string_view errors) {
  const LinkerErrors said(errors);
  const Definers definers = find_definers(link);

  std::vector<Note> notes = faults_of_device_objects(link, said);
  add_duplicates(link, said, notes);
  add_undefined(link, definers, said, notes);
  add_missing_main(link, definers, said, notes);
  return messages_of(notes);
}

}  // namespace autordc::advice
