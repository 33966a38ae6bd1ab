// What `autordc explain` has to say, apart from how it is shown. docs/explain.md describes each field.
//
// Files and islands are referred to by their positions. A `kind` is the name that the JSON has released, and is written
// once, beside the wording that it goes with.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc::explanation {

struct Symbol {
  std::string name;
  std::string mangled;
};

// One reason for a file's mode. The remedy removes it; a reason that costs nothing has none.
struct Cause {
  std::string_view kind;
  std::string text;
  std::optional<std::string> remedy{};
  std::optional<Symbol> symbol{};
  std::optional<size_t> other_file{};
  bool is_of_header = false;  // The symbol is a variable that every file which includes its header has.
};

// The kinds of cause of which two files may have many between them.
constexpr std::string_view kImports = "imports";
constexpr std::string_view kLends = "lends";
constexpr std::string_view kSharedVariable = "shared-variable";

struct FileMode {
  size_t place;  // In the text's count of files.
  std::string_view name;
  std::string_view colour;     // In a graph.
  std::string_view meaning{};  // Follows the name in the text.
};

struct File {
  std::string object;
  FileMode mode;
  std::optional<std::string> source{};
  std::optional<size_t> island{};
  Strings targets{};
  std::vector<Symbol> provides{};
  std::vector<Symbol> needs{};
  std::vector<Cause> causes{};

  // Of a shared library's file: what others may name, and what this link has of it.
  std::vector<Symbol> lends{};
  std::vector<Symbol> borrowed{};

  [[nodiscard]] std::string short_name() const { return source.value_or(object); }
};

struct Edge {
  size_t user;
  size_t provider;
  std::string_view kind;
  Symbol symbol;
};

constexpr std::string_view kPointerEdge = "pointer";

// Why code was not made in a way that is usually faster.
struct Reason {
  std::string_view kind;
  std::string text;
};

// One kernel, on one target. It has no baseline only if rdc cannot link it.
struct Kernel : codegen::KernelReport {
  Symbol symbol;
  std::string target;
  bool has_lto;
  codegen::Assembly assembly;
  std::vector<Reason> reasons;
};

struct Piece {
  size_t module;  // Among all of the link's.
  std::optional<std::string> why_no_lto;
  std::vector<size_t> files{};
  std::vector<size_t> borrows_from{};
  std::optional<codegen::Assembly> assembly{};  // Nothing if its code could not be made.
  std::optional<codegen::Assembly> ptx{};       // The driver's, for a newer GPU. Nothing if there is no PTX.
  ptx::CallReport calls{};
  std::vector<Kernel> kernels{};
};

struct Island {
  std::vector<size_t> files;
  Strings targets{};
  std::vector<Piece> pieces{};
};

struct Problem {
  std::string_view kind;
  std::string text;
  std::vector<size_t> files{};
  std::optional<Symbol> symbol{};
};

struct Explanation {
  std::vector<File> files;
  std::vector<Edge> edges;
  std::vector<Island> islands;
  std::vector<plan::Suspect> suspects;  // With files in place of units.
  std::vector<Problem> problems;
};

Explanation describe(const LinkContext& context);

// `file_of_unit` gives each unit's position among the files.
std::vector<Cause> causes_of(const LinkContext& context, size_t unit, const std::vector<size_t>& file_of_unit);

// Of one of the link's modules.
std::vector<Piece> pieces_of(const LinkContext& context, size_t module, const std::vector<size_t>& file_of_unit);

// `short_names` has the name by which each file goes.
std::vector<Cause> folded_causes(const File& file, const Explanation& explanation, const Strings& short_names);

// That of its first piece without.
std::optional<std::string> why_no_lto(const Island& island);

Reason why_indirect(const ptx::IndirectCall& call);

Symbol symbol_named(std::string_view mangled);
Symbol symbol_of(const plan::Edge& edge);

std::string as_text(const Explanation& explanation);
std::string as_json(const Explanation& explanation);
std::string as_dot(const Explanation& explanation);

// `text` with control characters, and bytes that are not UTF-8, written as \xNN.
std::string visible(std::string_view text);

}  // namespace autordc::explanation
