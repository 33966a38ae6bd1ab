// Advice for a device link that has failed.
#include <map>

#include "autordc/advice/duplicates.hpp"
#include "autordc/advice/missing.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc::advice {
namespace {

const DeviceSymbol* find_symbol(const IslandMember& member, std::string_view name) {
  const auto found = std::ranges::find(member.code->symbols, name, &DeviceSymbol::name);
  return found == member.code->symbols.end() ? nullptr : &*found;
}

// The member that needs the symbol. One with only LTO IR shows no symbols, so the tool's own word comes first.
const IslandMember& user_of(const DeviceFailure& failure, std::string_view name) {
  const auto rank = [&](const IslandMember& member) {
    if (names_user(failure.errors, name, member.name)) return 0;
    const DeviceSymbol* symbol = find_symbol(member, name);
    return symbol != nullptr && symbol->linkage == Linkage::Imported ? 1 : 2;
  };
  return *std::ranges::min_element(failure.members, {}, rank);
}

std::string gencode_options(const std::vector<Target>& targets) {
  Strings options;
  for (const Target& target : targets) {
    const bool comes_with_machine_code = std::ranges::any_of(targets, [&target](const Target& other) {
      return target.is_ptx() && !other.is_ptx() && other.virtual_architecture == target.virtual_architecture;
    });
    if (!comes_with_machine_code)
      options.push_back(
          fmt::format("-gencode arch={},code={}", target.virtual_architecture.virtual_name(), target.name()));
  }
  return join(options, " ");
}

// Nobody but NVIDIA can compile libcudadevrt.
Note runtime_lacks_gpu(const Missing& missing, const IslandMember& runtime) {
  const std::string gpus = join(target_names(runtime.missing_targets), ", ");
  return missing.note(fmt::format("is in a libcudadevrt that has no code for {}", gpus),
                      fmt::format("{} has it only for {}", runtime.name, join(target_names(runtime.targets), ", ")),
                      fmt::format("link the libcudadevrt.a of that GPU's own toolkit, such as JetPack's, with -L for "
                                  "its folder first and -lcudadevrt; or do not build for {}",
                                  gpus));
}

std::optional<Note> other_architecture(const Missing& missing, const DeviceFailure& failure) {
  for (const IslandMember& member : failure.members) {
    const DeviceSymbol* symbol = find_symbol(member, missing.name.symbol);
    if (symbol == nullptr || !symbol->is_provided() || member.missing_targets.empty()) continue;

    if (member.is_device_runtime) return runtime_lacks_gpu(missing, member);
    return missing.note(fmt::format("is not built for {}", join(target_names(member.missing_targets), ", ")),
                        fmt::format("{} defines it only for {}", member.name, join(target_names(member.targets), ", ")),
                        fmt::format("compile {} also with {}", missing.link.files[member.file].origin(),
                                    gencode_options(member.missing_targets)));
  }
  return std::nullopt;
}

std::optional<Note> why_undefined_on_device(const Missing& missing) {
  return first_that_fits(missing, {built_by_plain_nvcc, in_shared_library, defined_for_host_only,
                                   other_thrust_namespace, c_linkage_on_one_side, defined_privately, never_instantiated,
                                   file_left_out, other_signature, other_namespace, c_linkage_in_namespace});
}

void add_undefined(const Link& link, const DeviceFailure& failure, std::vector<Note>& notes) {
  Strings names = missing_symbols(failure.errors);
  names.resize(std::min(names.size(), kMostSearches));
  for (const std::string& name : names) {
    const Missing missing(link, link.files[user_of(failure, name).file], name, Side::Device);
    std::optional<Note> note = other_architecture(missing, failure);
    if (!note) note = why_undefined_on_device(missing);
    notes.push_back(note.value_or(
        missing.note("is not defined for the device in this link", "",
                     fmt::format("add the file or static library that defines {} to the link", missing.name.text))));
  }
}

void add_duplicates(const Link& link, const DeviceFailure& failure, std::vector<Note>& notes) {
  for (const std::string& name : duplicate_symbols(failure.errors)) {
    const IslandMember* first = nullptr;
    for (const IslandMember& member : failure.members) {
      const DeviceSymbol* symbol = find_symbol(member, name);
      if (symbol == nullptr || symbol->linkage != Linkage::Strong) continue;
      if (first != nullptr)
        notes.push_back(device_symbol_defined_twice(*symbol, link.files[first->file], link.files[member.file]));
      if (first == nullptr) first = &member;
    }
  }
}

void add_constant_overflow(const DeviceFailure& failure, std::vector<Note>& notes) {
  constexpr size_t kMostListed = 5;
  if (!has_constant_overflow(failure.errors)) return;

  std::multimap<uint64_t, std::pair<std::string, std::string>, std::greater<>> by_size;
  for (const IslandMember& member : failure.members) {
    for (const DeviceSymbol& symbol : member.code->symbols) {
      if (symbol.in_constant_bank && symbol.linkage != Linkage::Imported)
        by_size.insert({symbol.bytes, {demangle(symbol.name), member.name}});
    }
  }
  if (by_size.empty()) return;

  Note note{"constant memory",
            "files that share device code also share 64 KiB of constant memory, and these need more",
            {},
            fmt::format("make {} __device__ instead of __constant__, or keep the files apart: `autordc explain` shows "
                        "what joins them",
                        by_size.begin()->second.first)};

  for (const auto& [bytes, variable] : by_size) {
    if (note.evidence.size() < kMostListed)
      note.evidence.push_back(fmt::format("{} in {} takes {} bytes", variable.first, variable.second, bytes));
  }
  notes.push_back(std::move(note));
}

// Without LTO a function is compiled before its callers are known, and takes as many registers as it likes.
void add_register_shortages(const Link& link, const DeviceFailure& failure, std::vector<Note>& notes) {
  for (const RegisterShortage& shortage : register_shortages(failure.errors)) {
    const auto definer = std::ranges::find_if(failure.members, [&shortage](const IslandMember& member) {
      const DeviceSymbol* symbol = find_symbol(member, shortage.function);
      return symbol != nullptr && symbol->linkage != Linkage::Imported;
    });

    const std::string function = demangle(shortage.function);
    const std::string file = definer == failure.members.end() ? "its file" : link.files[definer->file].origin();
    notes.push_back(
        {function,
         fmt::format("{} takes more registers than a kernel that calls it may have", function),
         {fmt::format("it was compiled without LTO and takes {}, and the __launch_bounds__ or cap of {} allow {}",
                      shortage.needed, demangle(shortage.kernel), shortage.allowed)},
         fmt::format("compile {} with -maxrregcount={}", file, shortage.allowed)});
  }
}

std::pair<size_t, size_t> release_of(std::string_view version) {
  return {leading_number(version), leading_number(version.substr(version.find('.') + 1))};
}

void add_other_toolkits(const DeviceFailure& failure, std::vector<Note>& notes) {
  const std::string_view errors = failure.errors;
  const CodeOrigin origin = origin_of_refused_code(errors);
  if (origin == CodeOrigin::NoComplaint) return;

  const bool is_newer = origin == CodeOrigin::NewerToolkit;
  for (const IslandMember& member : failure.members) {
    const bool is_known = !member.toolkit_version.empty();
    if (is_known ? release_of(member.toolkit_version) <= release_of(failure.toolkit_version)
                 : !contains(errors, member.name))
      continue;

    notes.push_back({member.name,
                     fmt::format("{} was compiled by {} CUDA toolkit than this link uses", member.name,
                                 is_newer || is_known ? "a newer" : "another"),
                     {fmt::format("the link uses CUDA {}, which cannot read its device code{}{}",
                                  failure.toolkit_version, is_known ? " from CUDA " : "", member.toolkit_version)},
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
  Note note = cause.value_or(missing.note("", "", "add the file that defines it to the link, or remove `extern`"));

  note.problem =
      fmt::format("no file in this link {} the device variable {}", cause ? "provides" : "defines", missing.name.text);
  note.evidence[0] =
      fmt::format("{} declares it extern, and gets a copy of its own, as with nvcc", missing.user.label());
  return note.text();
}

}  // namespace autordc::advice
