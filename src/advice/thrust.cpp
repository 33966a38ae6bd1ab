// Thrust and CUB put their version and the file's architecture list into every name, and need nvcc for device code.
#include "autordc/advice/missing.hpp"

namespace autordc::advice {
namespace {

// What the host compiler leaves unexpanded.
constexpr std::string_view kUnexpandedList = "__CUDA_ARCH_LIST__";

struct Untagged {
  std::string text;
  std::string tag;  // The inline namespace, such as THRUST_300001_SM_900_NS.
};

Untagged without_tags(std::string text) {
  std::string tag;
  for (const std::string_view library : {"thrust::", "cub::"}) {
    for (size_t at = text.find(library); at != std::string::npos; at = text.find(library, at)) {
      at += library.size();
      const size_t end = text.find("::", at);
      if (end == std::string::npos || !starts_with_any(std::string_view(text).substr(at), {"THRUST_", "CUB_", "_V_"}))
        continue;

      tag = text.substr(at, end - at);
      text.erase(at, end + 2 - at);
    }
  }
  return {std::move(text), std::move(tag)};
}

size_t library_version(std::string_view tag) {
  return leading_number(tag.substr(std::min(tag.size(), tag.find_first_of("0123456789"))));
}

std::string compile_as_cuda(std::string_view source) {
  return fmt::format("compile {} as CUDA: rename it to .cu, or pass -x cu to nvcc", source);
}

std::string built_for(const File& file, std::string_view tag) {
  return fmt::format(
      "{} has {}{}", file.label(), tag,
      file.records.empty() ? "" : fmt::format(", from {}", join(target_names(file.records[0]->targets), ", ")));
}

Note mismatch(const Missing& missing, const Untagged& wanted, const File& provider, const std::string& provided_tag) {
  const File& user = missing.user;
  Note note = missing.note("",
                           fmt::format("{} defines it in Thrust's or CUB's namespace {}, not {}", provider.label(),
                                       provided_tag, wanted.tag),
                           "");

  if (library_version(wanted.tag) != library_version(provided_tag)) {
    note.problem = fmt::format("{} is declared and defined with different versions of Thrust or CUB", wanted.text);
    note.fix = fmt::format("compile {} and {} with the same toolkit's headers", user.origin(), provider.origin());
  } else if (contains(wanted.tag + provided_tag, kUnexpandedList) || !user.has_device_code() ||
             !provider.has_device_code()) {
    const File& host_file = contains(wanted.tag, kUnexpandedList) || !user.has_device_code() ? user : provider;
    note.problem =
        fmt::format("the host compiler saw Thrust or CUB in {}, so its types are not nvcc's", host_file.origin());
    note.evidence[0] = fmt::format("{} needs {}", user.label(), wanted.text);
    note.fix = compile_as_cuda(host_file.origin());
  } else {
    note.problem = fmt::format("{} has Thrust or CUB types, which differ between architecture lists", wanted.text);
    note.evidence = {note.evidence[0], built_for(user, wanted.tag), built_for(provider, provided_tag)};
    note.fix =
        fmt::format("compile {} and {} with the same -arch or -gencode options", user.origin(), provider.origin());
  }
  return note;
}

bool is_in_library(std::string_view line) { return contains(line, "/thrust/") || contains(line, "/cub/"); }

// These come from the headers or are identifiers, so they are the same in every language.
std::optional<std::string> sign_of_device_code(std::string_view errors) {
  if (contains(errors, "unimplemented for this system") && is_in_library(errors))
    return "Thrust's device algorithms are \"unimplemented for this system\" outside nvcc";

  const bool includes_library = is_in_library(errors);
  while (!errors.empty()) {
    const std::string_view line = take_line(errors);
    const std::string_view place = line.substr(0, line.find(':'));
    if (includes_library && contains(place, "/cuda/__ptx/") && contains(line, "__cvta_"))
      return "their headers use the __cvta functions, which only nvcc knows";
    if (!is_in_library(place)) continue;

    for (const char* word :
         {"threadIdx", "blockIdx", "blockDim", "__syncthreads", "__syncwarp", "__shfl_sync", "__CUDA_ARCH_LIST__"}) {
      if (count_word(line, word) > 0) return fmt::format("their headers use {}, which only nvcc knows", word);
    }
    if (contains(line, "#error") && contains(line, "CUDA compil")) return "their headers ask for a CUDA compiler";
  }
  return std::nullopt;
}

}  // namespace

std::optional<Note> other_thrust_namespace(const Missing& missing) {
  const Untagged wanted = without_tags(missing.name.text);
  if (wanted.tag.empty()) return std::nullopt;

  for (const Definition& definition : missing.namesakes) {
    const Untagged found = without_tags(definition.name.text);
    if (found.text == wanted.text && found.tag != wanted.tag)
      return mismatch(missing, wanted, *definition.file, found.tag);
  }

  const bool is_librarys_own = !missing.name.scope.empty() && is_one_of(missing.name.scope[0], {"thrust", "cub"});
  if (!is_librarys_own || !contains(wanted.tag, kUnexpandedList)) return std::nullopt;
  return missing.note("is part of Thrust or CUB that only nvcc can compile",
                      fmt::format("{} in its name shows that the host compiler saw those headers", kUnexpandedList),
                      compile_as_cuda(missing.user.origin()));
}

Strings for_host_compile(const std::string& source, std::string_view errors) {
  const std::optional<std::string> sign = sign_of_device_code(without_colours(errors));
  if (!sign) return {};

  return {Note{source,
               fmt::format("{} uses device code from Thrust or CUB, and was compiled as host code", source),
               {"nvcc hands a file that does not end in .cu to the host compiler", *sign},
               compile_as_cuda(source)}
              .text()};
}

}  // namespace autordc::advice
