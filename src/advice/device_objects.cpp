#include "autordc/advice/device_objects.hpp"

#include <map>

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

}  // namespace

std::vector<Note> overlapping_device_links(const Link& link, const LinkerErrors& errors) {
  const std::map<std::string, const File*> relocatable = relocatable_files(link);
  std::map<std::string, const File*> first_links;
  std::map<std::pair<const File*, const File*>, Strings> overlaps;
  for (const File& file : link.files) {
    if (!file.is_linked || file.is_shared_library) continue;

    for (const std::string& id : module_ids(file, kRegisterLinkedPrefix, true)) {
      const File* first = first_links.emplace(id, &file).first->second;
      if (first != &file && errors.names(fmt::format("{}{}", kRegisterLinkedPrefix, id)))
        overlaps[{first, &file}].push_back(relocatable.contains(id) ? relocatable.at(id)->label()
                                                                    : source_in_module_id(id));
    }
  }

  std::vector<Note> notes;
  for (const auto& [links, files] : overlaps) {
    const std::string both = fmt::format("{} and {}", links.first->name, links.second->name);
    notes.push_back({both,
                     fmt::format("the device links {} overlap", both),
                     {fmt::format("each was made by -dlink with {}, which can be in only one", some_of(files, 3))},
                     fmt::format("take {} out of the build, and autordc makes one device link for the program; in "
                                 "CMake, turn CUDA_RESOLVE_DEVICE_SYMBOLS off for static libraries",
                                 both)});
  }
  return notes;
}

std::vector<Note> stale_device_links(const Link& link, const LinkerErrors& errors) {
  const std::map<std::string, const File*> present = relocatable_files(link);
  std::vector<Note> notes;
  for (const File& file : link.files) {
    for (const std::string& id : file.is_linked ? module_ids(file, kFatbinWrapperPrefix, false) : Strings()) {
      if (present.contains(id) || !errors.names(fmt::format("{}{}", kFatbinWrapperPrefix, id))) continue;

      const std::string source = source_in_module_id(id);
      const auto successor =
          std::ranges::find_if(present, [&](const auto& entry) { return source_in_module_id(entry.first) == source; });
      const bool is_left_out = successor == present.end();
      notes.push_back({source,
                       fmt::format("the device link {} is stale", file.name),
                       {is_left_out ? fmt::format("it covers {}, of which this link has no relocatable object", source)
                                    : fmt::format("it covers {} as that was before {} was compiled", source,
                                                  successor->second->name)},
                       fmt::format("{}repeat the -dlink that makes {}, and have it depend on its objects; or take it "
                                   "out of the build, as autordc needs none",
                                   is_left_out ? "add that object to the link, or " : "", file.name)});
    }
  }
  return notes;
}

std::vector<Note> device_code_in_host_ir(const Link& link, const LinkerErrors& errors) {
  std::vector<Note> notes;
  for (const File& file : link.files) {
    if (!file.is_linked || !file.has_host_ir()) continue;

    const auto is_named = [&errors](const std::string& id) {
      return errors.names(fmt::format("{}{}", kRegisterLinkedPrefix, id));
    };
    const bool is_unlinked = std::ranges::any_of(module_ids(file, kRegisterLinkedPrefix, false), is_named);
    const bool has_code =
        file.refers_to("__cudaRegisterFatBinary") || !module_ids(file, kFatbinWrapperPrefix, true).empty();
    if (!is_unlinked && !(has_code && errors.names(kFatbinLabel))) continue;

    notes.push_back(
        {file.name,
         fmt::format("{} has its device code inside the host compiler's IR", file.label()),
         {"it was compiled with -flto, which can neither keep two files' device code apart nor show it to a device "
          "link"},
         "compile it again with autordc, or with nvcc -Xcompiler -fno-lto; the other files may keep -flto"});
  }
  return notes;
}

std::vector<Note> device_code_without_pic(const Link& link, const LinkerErrors& errors) {
  std::vector<Note> notes;
  for (const File& file : link.files) {
    const bool is_suspect = file.is_linked && !file.is_shared_library && file.has_device_code();
    if (!is_suspect || !errors.asks_for_pic(file.name)) continue;

    const bool is_device_link = !module_ids(file, kRegisterLinkedPrefix, true).empty();
    notes.push_back({file.name,
                     fmt::format("{} is not position-independent, as all of a shared library must be", file.label()),
                     {is_device_link ? "it was made by -dlink, which compiles host code of its own"
                                     : "nvcc passes -fPIC on only if it is told to"},
                     is_device_link ? "add -Xcompiler -fPIC to that -dlink, as to the compiles"
                                    : "compile it with -Xcompiler -fPIC"});
  }
  return notes;
}

// Host code reaches its data by offsets of 32 bits, and device code lies between the two.
std::vector<Note> too_much_device_code(const Link& link, const LinkerErrors& errors) {
  constexpr size_t kBlamedBytes = size_t{1} << 30U;
  if (!errors.has_overflow()) return {};

  size_t total = link.joined_code_bytes;
  std::multimap<size_t, std::string, std::greater<>> sizes;
  if (total > 0) sizes.emplace(total, "the files that were joined");
  for (const File& file : link.files) {
    if (!file.is_linked || file.is_shared_library) continue;
    const size_t bytes = file.section(fatbin::kLoadedSection).size() + file.section(fatbin::kRelocatableSection).size();
    if (bytes > 0) sizes.emplace(bytes, file.label());
    total += bytes;
  }
  if (total < kBlamedBytes) return {};

  Strings largest;
  for (const auto& [bytes, name] : sizes) largest.push_back(fmt::format("{} with {} MiB", name, bytes >> 20U));
  return {{"device code",
           fmt::format("the link has {} MiB of device code, and host code cannot reach across more than 2 GiB",
                       total >> 20U),
           {"most is in " + some_of(largest, 3)},
           fmt::format("{}build for fewer architectures, compress with -Xfatbin -compress-all, or move some files into "
                       "a shared library",
                       link.can_move_device_code
                           ? ""
                           : "link with GNU ld or lld (-fuse-ld=bfd or -fuse-ld=lld), which can put it last; or ")}};
}

}  // namespace autordc::advice
