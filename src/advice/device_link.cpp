// Advice for a device link that has failed, or that a file needs and will not get.
#include <map>

#include "autordc/advice/findings.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/toolkit/compile_messages.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc::advice {
namespace {

// The member that needs the symbol. One with only LTO IR shows no symbols, so the tool's own word comes first.
const IslandMember& user_of(const DeviceFailure& failure, std::string_view name) {
  const auto rank = [&](const IslandMember& member) {
    if (names_user(failure.errors, name, member.name)) return 0;
    const DeviceSymbol* symbol = symbol_in(*member.code, name);
    if (symbol != nullptr && !symbol->is_defined()) return 1;
    return 2;
  };
  return *std::ranges::min_element(failure.members, {}, rank);
}

std::string gencode_options(const std::vector<Target>& targets) {
  Strings options;
  for (const Target& target : targets) {
    const auto is_its_machine_code = [&target](const Target& other) {
      return !other.is_ptx() && other.virtual_architecture == target.virtual_architecture;
    };
    if (target.is_ptx() && std::ranges::any_of(targets, is_its_machine_code)) continue;
    options.push_back(
        fmt::format("-gencode arch={},code={}", target.virtual_architecture.virtual_name(), target.name()));
  }
  return join(options, " ");
}

std::optional<Note> other_architecture(const Missing& missing, const DeviceFailure& failure) {
  for (const IslandMember& member : failure.members) {
    const DeviceSymbol* symbol = symbol_in(*member.code, missing.name.symbol);
    if (symbol == nullptr || !symbol->is_provided() || member.missing_targets.empty()) continue;

    const std::string lacked = target_list(member.missing_targets);
    const std::string built = target_list(member.targets);
    if (member.is_device_runtime) {  // Nobody but NVIDIA can compile it.
      return missing.note(
          "is in a libcudadevrt that has no code for " + lacked, member.name + " has it only for " + built,
          fmt::format(
              "link the libcudadevrt.a of that GPU's own toolkit, such as JetPack's, with -L for its folder first and "
              "-lcudadevrt; or do not build for {}",
              lacked));
    }
    const std::string& source = missing.link.files[member.file].origin();
    return missing.note("is not built for " + lacked, member.name + " defines it only for " + built,
                        fmt::format("compile {} also with {}", source, gencode_options(member.missing_targets)));
  }
  return std::nullopt;
}

void add_undefined(const Link& link, const DeviceFailure& failure, std::vector<Note>& notes) {
  Strings names = missing_symbols(failure.errors);
  names.resize(std::min(names.size(), kMostSearches));
  for (const std::string& name : names) {
    const Missing missing(link, link.files[user_of(failure, name).file], name, Side::Device);
    std::optional<Note> note = other_architecture(missing, failure);
    if (!note) note = why_undefined(missing);
    const std::string fix =
        fmt::format("add the file or static library that defines {} to the link", missing.name.text);
    notes.push_back(note.value_or(missing.note("is not defined for the device in this link", std::nullopt, fix)));
  }
}

void add_duplicates(const Link& link, const DeviceFailure& failure, std::vector<Note>& notes) {
  for (const std::string& name : duplicate_symbols(failure.errors)) {
    const File* first = nullptr;
    for (const IslandMember& member : failure.members) {
      const DeviceSymbol* symbol = symbol_in(*member.code, name);
      if (symbol == nullptr || symbol->linkage != Linkage::Strong) continue;
      if (first != nullptr) notes.push_back(device_symbol_defined_twice(*symbol, *first, link.files[member.file]));
      if (first == nullptr) first = &link.files[member.file];
    }
  }
}

void add_constant_overflow(const DeviceFailure& failure, std::vector<Note>& notes) {
  constexpr size_t kMostListed = 5;
  if (!has_constant_overflow(failure.errors)) return;

  std::multimap<uint64_t, std::pair<std::string, std::string>, std::greater<>> by_size;
  for (const IslandMember& member : failure.members) {
    for (const DeviceSymbol& symbol : member.code->symbols) {
      if (symbol.in_constant_bank && symbol.is_defined())
        by_size.insert({symbol.bytes, {demangle(symbol.name), member.name}});
    }
  }
  if (by_size.empty()) return;

  Strings largest;
  for (const auto& [bytes, variable] : by_size)
    largest.push_back(fmt::format("{} in {} takes {} bytes", variable.first, variable.second, bytes));
  largest.resize(std::min(largest.size(), kMostListed));
  notes.push_back(
      {"constant memory", "files that share device code also share 64 KiB of constant memory, and these need more",
       largest,
       fmt::format("make {} __device__ instead of __constant__, or keep the files apart: `autordc explain` shows "
                   "what joins them",
                   by_size.begin()->second.first)});
}

// Without LTO a function is compiled before its callers are known, and takes as many registers as it likes.
void add_register_shortages(const Link& link, const DeviceFailure& failure, std::vector<Note>& notes) {
  for (const RegisterShortage& shortage : register_shortages(failure.errors)) {
    const auto definer = std::ranges::find_if(failure.members, [&shortage](const IslandMember& member) {
      const DeviceSymbol* symbol = symbol_in(*member.code, shortage.function);
      return symbol != nullptr && symbol->is_defined();
    });

    const std::string function = demangle(shortage.function);
    const std::string file = definer == failure.members.end() ? "its file" : link.files[definer->file].origin();
    notes.push_back(
        {function,
         function + " takes more registers than a kernel that calls it may have",
         {fmt::format("it was compiled without LTO and takes {}, and the __launch_bounds__ or cap of {} allow {}",
                      shortage.needed, demangle(shortage.kernel), shortage.allowed)},
         fmt::format("compile {} with -maxrregcount={}", file, shortage.allowed)});
  }
}

std::pair<size_t, size_t> release_of(std::string_view version) {
  return {leading_number(version), leading_number(version.substr(version.find('.') + 1))};
}

void add_other_toolkits(const DeviceFailure& failure, std::vector<Note>& notes) {
  const CodeOrigin origin = origin_of_refused_code(failure.errors);
  if (origin == CodeOrigin::NoComplaint) return;

  for (const IslandMember& member : failure.members) {
    if (member.toolkit_version && release_of(*member.toolkit_version) <= release_of(failure.toolkit_version)) continue;
    if (!member.toolkit_version && !contains(failure.errors, member.name)) continue;

    const char* which = member.toolkit_version || origin == CodeOrigin::NewerToolkit ? "a newer" : "another";
    std::string evidence =
        fmt::format("the link uses CUDA {}, which cannot read its device code", failure.toolkit_version);
    if (member.toolkit_version) evidence += " from CUDA " + *member.toolkit_version;
    notes.push_back({member.name,
                     fmt::format("{} was compiled by {} CUDA toolkit than this link uses", member.name, which),
                     {evidence},
                     "set AUTORDC_NVCC to the nvcc that compiled it, or compile it again with this one"});
  }
}

}  // namespace

Strings for_device_link(const Link& link, const DeviceFailure& failure) {
  std::vector<Note> notes;
  add_other_toolkits(failure, notes);
  add_duplicates(link, failure, notes);
  add_constant_overflow(failure, notes);
  add_register_shortages(link, failure, notes);
  add_undefined(link, failure, notes);
  return messages_of(notes);
}

std::string for_private_copy(const Link& link, size_t user, std::string_view variable) {
  const Missing missing(link, link.files[user], variable, Side::Device);
  const std::optional<Note> cause = first_that_fits(
      missing, {built_by_plain_nvcc, in_shared_library, defined_privately, file_left_out, other_namespace});
  Note note =
      cause.value_or(missing.note("", std::nullopt, "add the file that defines it to the link, or remove `extern`"));

  const char* verb = cause ? "provides" : "defines";
  note.problem = fmt::format("no file in this link {} the device variable {}", verb, missing.name.text);
  note.evidence[0] = missing.user.label() + " declares it extern, and gets a copy of its own, as with nvcc";
  return note.text();
}

Strings for_lone_module(const std::string& option, const std::string& source, std::string_view errors) {
  Strings names = missing_symbols(errors);
  for (std::string& name : names) name = demangle(name);
  if (names.empty() && !asks_for_separate_compilation(errors)) return {};

  const std::string problem =
      fmt::format("{} makes a finished module of one file, but {} needs a device link", option, source);
  std::string evidence = "it launches a kernel from the device, which takes libcudadevrt";
  std::string fix = fmt::format("use `-rdc=true -dlink {} {}` with the same -arch and -o", option, source);
  if (!names.empty()) {
    evidence = fmt::format("it uses {}, which it does not define", some_of(names, 3));
    fix.insert(fix.rfind('`'), " OTHER.cu");
    fix += ", where OTHER.cu stands for the files that define what it needs";
  }
  return {Note{source, problem, {evidence}, fix}.text()};
}

}  // namespace autordc::advice
