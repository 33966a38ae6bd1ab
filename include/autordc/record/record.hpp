// What autordc stores about a file, inside its object. docs/record.md describes the format.
// Released objects must go on linking: a `fields` list may grow at its end, and any other change needs a new version.
#pragma once

#include <optional>

#include "autordc/binary/target.hpp"
#include "autordc/record/code_options.hpp"
#include "autordc/record/summary.hpp"
#include "autordc/support/blob.hpp"

namespace autordc {

constexpr std::string_view kRecordSection = ".autordc";
constexpr uint32_t kRecordVersion = 3;

// Another whole object of the same source, which was compiled with __CUDACC_RDC__. A link may take it for this one.
constexpr std::string_view kRdcObjectSection = ".autordc.rdc";

// GNU ld prints this section's text when it links the object, which it does only if the hook has not emptied it.
constexpr std::string_view kWarningSection = ".gnu.warning";

// How to compile the file's device code again.
struct Recipe {
  std::string folder;
  std::string output;         // As given, so that the folder can be found from where the object is now.
  std::string host_compiler;  // A name to look up on PATH, never a path.
  Strings preprocessor_options;
  Strings nvcc_options;
  Strings environment;  // NAME=value, for the variables that add include folders.
  std::string code_digest;
  std::string exact_digest;
  bool has_host_debug_information = false;

  // Of a movable record, whose `folder` is empty. See twin/movable.hpp.
  std::string source{};
  uint32_t depth = 0;

  // Digests of the preprocessed host and device text, where a link may compile the whole object again. The first is of
  // the text without __CUDACC_RDC__, and the second with it.
  std::string object_digest{};
  std::string rdc_object_digest{};

  // If `folder` has only a link to the source, as a build's sandbox has: where the same relative path leads to its
  // target.
  std::string linked_folder{};

  static auto fields(auto& self) {
    return std::tie(self.folder, self.output, self.host_compiler, self.preprocessor_options, self.nvcc_options,
                    self.environment, self.code_digest, self.exact_digest, self.has_host_debug_information, self.source,
                    self.depth, self.object_digest, self.rdc_object_digest, self.linked_folder);
  }
};

// A whole-program file's device code, compiled again as relocatable.
struct Twin {
  Summary summary;
  std::string digest;  // Of the fatbin.
  Blob fatbin;         // In an object it stands after the record's fields, so that planning does not read it.

  static auto fields(auto& self) { return std::tie(self.summary, self.digest, self.fatbin); }

  // The fatbin. Throws FormatError if it is damaged.
  [[nodiscard]] std::string_view checked_fatbin() const;
};

// The twin with PTX and IR that an object does not hold, as its targets are machine code only. See twin/full_twin.hpp.
struct FullTwin {
  CodeOptions options;  // The record's own describe the twin that the object does hold.
  std::string digest;   // Of the fatbin.

  static auto fields(auto& self) { return std::tie(self.options, self.digest); }
};

struct Record {
  std::string source;  // As given to the compiler.
  std::string toolkit_version;
  bool relocatable = false;
  std::string whole_program_error{};  // Why it is relocatable, where its imports do not show that.
  bool has_rdc_meaning = false;       // The user asked for rdc, and let autordc decide.
  bool calls_runtime_stubs = false;
  bool uses_openmp = false;
  std::vector<Target> targets;
  CodeOptions options;
  Summary summary;
  std::optional<Recipe> recipe{};
  std::optional<Twin> twin{};
  bool hides_rdc_macro = false;     // Of a relocatable file. A whole-program one never sees __CUDACC_RDC__.
  bool may_need_rdc_macro = false;  // It did not see the macro, and its code may depend on it.
  bool wants_direct_calls = false;  // It is promoted even if it shares nothing.

  // Of the object's global symbols. A link may put another object in its place, but not once ld -r has added to it.
  std::string host_symbols_digest{};
  bool forbids_rdc_macro = false;  // A header stops any compile with it. Only known of a file with variables.
  std::optional<FullTwin> full_twin{};

  static auto fields(auto& self) {
    return std::tie(self.source, self.toolkit_version, self.relocatable, self.whole_program_error, self.has_rdc_meaning,
                    self.calls_runtime_stubs, self.uses_openmp, self.targets, self.options, self.summary, self.recipe,
                    self.twin, self.hides_rdc_macro, self.may_need_rdc_macro, self.wants_direct_calls,
                    self.host_symbols_digest, self.forbids_rdc_macro, self.full_twin);
  }
};

std::string encode_record(Record record);

// The records in a section: ld -r puts one after another. Their twins are views of it. Throws FormatError.
std::vector<Record> decode_records(std::string_view section);

// The payload of format 1, whose fields have no tags.
Record read_format_1(std::string_view fields);

// A record and a lending section both start with a magic, a version, and the length of the zstd frame that follows.
std::string with_header(std::string_view magic, uint32_t version, std::string_view fields);

std::string digest_host_symbols(std::string_view object);

// `object` with the record, and with tripwires for links that autordc does not see.
std::string with_record(std::string_view object, Record record, const std::optional<std::string>& rdc_object = {});

}  // namespace autordc
