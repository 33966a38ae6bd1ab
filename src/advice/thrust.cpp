// Thrust and CUB put their version and the file's architecture list into every name, and need nvcc for device code.
#include "autordc/advice/findings.hpp"

namespace autordc::advice {
namespace {

// What the host compiler leaves unexpanded.
constexpr std::string_view kUnexpandedList = "__CUDA_ARCH_LIST__";

// A name without its inline namespace, such as THRUST_300001_SM_900_NS.
struct PlainName {
  std::string text;
  std::string inline_namespace{};
};

PlainName plain_name(const Name& name) {
  PlainName plain{name.text};
  std::string& text = plain.text;
  for (const std::string_view library : {"thrust::", "cub::"}) {
    for (size_t at = text.find(library); at != std::string::npos; at = text.find(library, at)) {
      at += library.size();
      const size_t end = text.find("::", at);
      if (end == std::string::npos || !starts_with_any(std::string_view(text).substr(at), {"THRUST_", "CUB_", "_V_"}))
        continue;

      plain.inline_namespace = text.substr(at, end - at);
      text.erase(at, end + 2 - at);
    }
  }
  return plain;
}

size_t library_version(std::string_view space) {
  return leading_number(space.substr(std::min(space.size(), space.find_first_of("0123456789"))));
}

std::string compile_as_cuda(std::string_view source) {
  return fmt::format("compile {} as CUDA: rename it to .cu, or pass -x cu to nvcc", source);
}

std::string built_for(const File& file, const std::string& space) {
  if (file.records.empty()) return file.label() + " has " + space;
  return fmt::format("{} has {}, from {}", file.label(), space, target_list(file.records[0]->targets));
}

Note mismatch(const Missing& missing, const PlainName& wanted, const File& provider, const std::string& provided) {
  const File& user = missing.user;
  const std::string& needed = wanted.inline_namespace;
  const std::string found =
      fmt::format("{} defines it in Thrust's or CUB's namespace {}, not {}", provider.label(), provided, needed);
  const std::string both = user.origin() + " and " + provider.origin();
  const bool user_is_host_code = contains(needed, kUnexpandedList) || !user.has_device_code();
  const bool provider_is_host_code = contains(provided, kUnexpandedList) || !provider.has_device_code();

  Note note = missing.note("", found, "");
  if (library_version(needed) != library_version(provided)) {
    note.problem = wanted.text + " is declared and defined with different versions of Thrust or CUB";
    note.fix = fmt::format("compile {} with the same toolkit's headers", both);
  } else if (user_is_host_code || provider_is_host_code) {
    const std::string& source = user_is_host_code ? user.origin() : provider.origin();
    note.problem = fmt::format("the host compiler saw Thrust or CUB in {}, so its types are not nvcc's", source);
    note.evidence[0] = fmt::format("{} needs {}", user.label(), wanted.text);
    note.fix = compile_as_cuda(source);
  } else {
    note.problem = wanted.text + " has Thrust or CUB types, which differ between architecture lists";
    note.evidence = {note.evidence[0], built_for(user, needed), built_for(provider, provided)};
    note.fix = fmt::format("compile {} with the same -arch or -gencode options", both);
  }
  return note;
}

bool is_in_library(std::string_view line) { return contains(line, "/thrust/") || contains(line, "/cub/"); }

// These come from the headers or are identifiers, so they are the same in every language.
std::optional<std::string> sign_of_device_code(std::string_view errors) {
  if (contains(errors, "unimplemented for this system") && is_in_library(errors))
    return "Thrust's device algorithms are \"unimplemented for this system\" outside nvcc";

  const bool includes_library = is_in_library(errors);
  for (const std::string_view line : lines_of(errors)) {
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
  const PlainName wanted = plain_name(missing.name);
  if (wanted.inline_namespace.empty()) return std::nullopt;

  for (const Definition& definition : missing.namesakes) {
    const PlainName found = plain_name(definition.name);
    if (found.text == wanted.text && found.inline_namespace != wanted.inline_namespace)
      return mismatch(missing, wanted, *definition.file, found.inline_namespace);
  }

  const bool is_librarys_own = !missing.name.scope.empty() && is_one_of(missing.name.scope[0], {"thrust", "cub"});
  if (!is_librarys_own || !contains(wanted.inline_namespace, kUnexpandedList)) return std::nullopt;
  return missing.note("is part of Thrust or CUB that only nvcc can compile",
                      fmt::format("{} in its name shows that the host compiler saw those headers", kUnexpandedList),
                      compile_as_cuda(missing.user.origin()));
}

Strings for_host_compile(const std::string& source, std::string_view errors) {
  const std::optional<std::string> sign = sign_of_device_code(without_colours(errors));
  if (!sign) return {};

  const std::string problem = source + " uses device code from Thrust or CUB, and was compiled as host code";
  const Strings evidence{"nvcc hands a file that does not end in .cu to the host compiler", *sign};
  return {Note{source, problem, evidence, compile_as_cuda(source)}.text()};
}

}  // namespace autordc::advice
