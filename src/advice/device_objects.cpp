// Host links that fail for the device code in their objects: the build's own device links, host options, and size.
#include <map>

#include "autordc/advice/findings.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc::advice {
namespace {

// The module IDs that follow `prefix` in the file's symbols.
Strings module_ids(const File& file, std::string_view prefix, bool defined) {
  Strings ids;
  for (const HostSymbol& symbol : file.symbols) {
    if (symbol.defined == defined && symbol.name.starts_with(prefix))
      ids.emplace_back(symbol.name.substr(prefix.size()));
  }
  return ids;
}

// The files of relocatable code, by module ID.
std::map<std::string, const File*> relocatable_files(const Link& link) {
  std::map<std::string, const File*> files;
  for (const File& file : link.files) {
    for (const std::string& id : module_ids(file, kFatbinWrapperPrefix, true)) files.emplace(id, &file);
  }
  return files;
}

// Two objects of nvcc -dlink were made with the same file.
void add_overlapping_device_links(const Link& link, const LinkerErrors& errors, std::vector<Note>& notes) {
  const std::map<std::string, const File*> relocatable = relocatable_files(link);
  std::map<std::string, const File*> first_links;
  std::map<std::pair<const File*, const File*>, Strings> overlaps;
  for (const File& file : link.files) {
    if (!file.is_linked_object()) continue;

    for (const std::string& id : module_ids(file, kRegisterLinkedPrefix, true)) {
      const File* first = first_links.emplace(id, &file).first->second;
      if (first == &file || !errors.names(std::string(kRegisterLinkedPrefix) + id)) continue;
      const std::string label = relocatable.contains(id) ? relocatable.at(id)->label() : source_in_module_id(id);
      overlaps[{first, &file}].push_back(label);
    }
  }

  for (const auto& [links, files] : overlaps) {
    const std::string both = links.first->name + " and " + links.second->name;
    notes.push_back({both,
                     fmt::format("the device links {} overlap", both),
                     {fmt::format("each was made by -dlink with {}, which can be in only one", some_of(files, 3))},
                     fmt::format("take {} out of the build, and autordc makes one device link for the program; in "
                                 "CMake, turn CUDA_RESOLVE_DEVICE_SYMBOLS off for static libraries",
                                 both)});
  }
}

// An object of nvcc -dlink was made with a file that has since been compiled again, or left out of the link.
void add_stale_device_links(const Link& link, const LinkerErrors& errors, std::vector<Note>& notes) {
  const std::map<std::string, const File*> present = relocatable_files(link);
  for (const File& file : link.files) {
    if (!file.is_linked) continue;

    for (const std::string& id : module_ids(file, kFatbinWrapperPrefix, false)) {
      if (present.contains(id) || !errors.names(std::string(kFatbinWrapperPrefix) + id)) continue;

      const std::string source = source_in_module_id(id);
      const auto successor =
          std::ranges::find_if(present, [&](const auto& entry) { return source_in_module_id(entry.first) == source; });
      std::string evidence = "it covers " + source;
      std::string fix = "repeat the -dlink that makes " + file.name;
      fix += ", and have it depend on its objects; or take it out of the build, as autordc needs none";
      if (successor == present.end()) {
        evidence += ", of which this link has no relocatable object";
        fix.insert(0, "add that object to the link, or ");
      } else {
        evidence += fmt::format(" as that was before {} was compiled", successor->second->name);
      }
      notes.push_back({source, fmt::format("the device link {} is stale", file.name), {evidence}, fix});
    }
  }
}

// Objects that plain nvcc, or an earlier autordc, compiled with host LTO. See options/host_options.hpp.
void add_device_code_in_host_ir(const Link& link, const LinkerErrors& errors, std::vector<Note>& notes) {
  for (const File& file : link.files) {
    const bool is_readable = !file.symbols.empty();
    if (!file.is_linked || !is_readable || !has_host_ir(file.bytes)) continue;

    const auto is_named = [&errors](const std::string& id) {
      return errors.names(std::string(kRegisterLinkedPrefix) + id);
    };
    const bool is_unlinked = std::ranges::any_of(module_ids(file, kRegisterLinkedPrefix, false), is_named);
    const bool has_code =
        file.refers_to("__cudaRegisterFatBinary") || !module_ids(file, kFatbinWrapperPrefix, true).empty();
    if (!is_unlinked && !(has_code && errors.names(kFatbinLabel))) continue;

    notes.push_back(
        {file.name,
         file.label() + " has its device code inside the host compiler's IR",
         {"it was compiled with -flto, which can neither keep two files' device code apart nor show it to a device "
          "link"},
         "compile it again with autordc, or with nvcc -Xcompiler -fno-lto; the other files may keep -flto"});
  }
}

void add_device_code_without_pic(const Link& link, const LinkerErrors& errors, std::vector<Note>& notes) {
  for (const File& file : link.files) {
    if (!file.is_linked_object() || !file.has_device_code() || !errors.asks_for_pic(file.name)) continue;

    Note note{file.name,
              file.label() + " is not position-independent, as all of a shared library must be",
              {"nvcc passes -fPIC on only if it is told to"},
              "compile it with -Xcompiler -fPIC"};
    if (!module_ids(file, kRegisterLinkedPrefix, true).empty()) {
      note.evidence = {"it was made by -dlink, which compiles host code of its own"};
      note.fix = "add -Xcompiler -fPIC to that -dlink, as to the compiles";
    }
    notes.push_back(note);
  }
}

// Host code reaches its data by offsets of 32 bits, and device code lies between the two.
void add_too_much_device_code(const Link& link, std::vector<Note>& notes) {
  constexpr size_t kBlamedBytes = size_t{1} << 30U;
  size_t total = link.joined_code_bytes;
  std::multimap<size_t, std::string, std::greater<>> sizes;
  if (total > 0) sizes.emplace(total, "the files that were joined");
  for (const File& file : link.files) {
    if (!file.is_linked_object()) continue;
    const size_t bytes = file.section(fatbin::kLoadedSection).size() + file.section(fatbin::kRelocatableSection).size();
    if (bytes > 0) sizes.emplace(bytes, file.label());
    total += bytes;
  }
  if (total < kBlamedBytes) return;

  Strings largest;
  for (const auto& [bytes, name] : sizes) largest.push_back(fmt::format("{} with {} MiB", name, bytes >> 20U));
  const std::string problem = fmt::format(
      "the link has {} MiB of device code, and host code cannot reach across more than 2 GiB", total >> 20U);
  std::string fix =
      "build for fewer architectures, compress with -Xfatbin -compress-all, or move some files into a shared library";
  if (!link.can_move_device_code)
    fix.insert(0, "link with GNU ld or lld (-fuse-ld=bfd or -fuse-ld=lld), which can put it last; or ");
  notes.push_back({"device code", problem, {"most is in " + some_of(largest, 3)}, fix});
}

}  // namespace

std::vector<Note> faults_of_device_objects(const Link& link, const LinkerErrors& errors) {
  std::vector<Note> notes;
  add_overlapping_device_links(link, errors, notes);
  add_stale_device_links(link, errors, notes);
  add_device_code_in_host_ir(link, errors, notes);
  add_device_code_without_pic(link, errors, notes);
  if (errors.has_overflow()) add_too_much_device_code(link, notes);
  return notes;
}

}  // namespace autordc::advice
