// What `autordc explain` has to say, apart from how it is shown. docs/explain.md describes each field.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc::explanation {

// Files and islands are referred to by their positions.

struct Symbol {
  std::string name;
  std::string mangled;
};

enum class CauseKind {
  RuntimeLibrary,
  ByHand,
  OwnDeviceLink,
  InlineVariable,
  RdcMacro,
  HostLto,
  DemandsRdc,
  DeviceLaunch,
  DeviceRuntime,
  Imports,
  Lends,
  SharedVariable,
  SharedKernel,
  Pointer,
  Class,
  RegisterCap,
  SharedMemory,
  Stack,
  LeftApart,
  DirectCalls,
  SharedAddress,
  LentCodeHasState,
  NoRecord,
};

// One reason for a file's mode. The remedy removes it; a reason that costs nothing has none.
struct Cause {
  CauseKind kind;
  std::optional<Symbol> symbol;
  std::optional<size_t> other_file;
  std::string text;
  std::string remedy;
  bool is_of_header = false;  // The symbol is a variable that every file which includes its header has.
};

enum class FileMode { HostOnly, SharedLibrary, Unlinked, WholeProgram, Lender, Promoted, Relocatable };

struct File {
  std::string object;
  std::string source{};
  FileMode mode = FileMode::HostOnly;
  std::optional<size_t> island{};
  Strings targets{};
  std::vector<Symbol> provides{};
  std::vector<Symbol> needs{};
  std::vector<Cause> causes{};

  // Of a shared library's file: what others may name, and what this link has of it.
  std::vector<Symbol> lends{};
  std::vector<Symbol> borrowed{};

  [[nodiscard]] const std::string& short_name() const { return source.empty() ? object : source; }
};

struct Edge {
  size_t user;
  size_t provider;
  plan::Reason kind;
  Symbol symbol;
};

struct IndirectCall {
  Symbol caller;
  std::string prototype;
  ptx::WhyIndirect reason;
  size_t targets;
  size_t direct_targets;
  std::string text;
};

// Why a kernel was not made in a way that is usually faster.
struct Refusal {
  std::string_view kind;
  std::string text;
};

// One kernel, on one target.
struct Kernel {
  Symbol symbol;
  std::string target;
  bool has_lto;
  codegen::Assembly assembly;
  std::optional<size_t> register_cap;  // If autordc has set one.
  codegen::Usage usage;
  std::optional<codegen::Usage> rdc;  // Nothing if rdc cannot link it.
  std::vector<Refusal> refusals{};
};

struct Piece {
  size_t module;  // Among all of the link's.
  std::vector<size_t> files;
  std::vector<size_t> borrows_from;
  std::optional<std::string> why_no_lto;
  std::optional<codegen::Assembly> assembly{};  // Nothing if its code could not be made.
  std::optional<codegen::Assembly> ptx{};       // The driver's, for a newer GPU. Nothing if there is no PTX.
  size_t calls_made_direct = 0;
  size_t calls_open_to_casts = 0;
  std::vector<IndirectCall> indirect_calls{};
  std::vector<Kernel> kernels{};
};

struct Island {
  std::vector<size_t> files;
  Strings targets;
  std::optional<std::string> why_no_lto;  // Of the first piece that has none.
  std::vector<Piece> pieces{};
};

struct Suspect {
  std::string prototype;
  std::vector<size_t> callers;
  std::vector<size_t> address_takers;
};

enum class ProblemKind { Undefined, Duplicate, PrivateCopy, Unusable, Unreadable, MissingTarget, LinkFails };

struct Problem {
  ProblemKind kind;
  std::vector<size_t> files;
  std::optional<Symbol> symbol;
  std::string text;
};

struct Explanation {
  std::vector<File> files;
  std::vector<Edge> edges;
  std::vector<Island> islands;
  std::vector<Suspect> suspects;
  std::vector<Problem> problems;
};

Explanation describe(const LinkContext& context);

// `file_of_unit` gives each unit's position among the files.
std::vector<Cause> causes_of(const LinkContext& context, size_t unit, const std::vector<size_t>& file_of_unit);

// Of one of the link's modules.
std::vector<Piece> pieces_of(const LinkContext& context, size_t module, const std::vector<size_t>& file_of_unit);

struct Reason {
  std::string text;
  std::string remedy;
};

// `short_names` has the name by which each file goes.
std::vector<Reason> reasons_of(const File& file, const Explanation& explanation, const Strings& short_names);

Symbol symbol_named(std::string_view mangled);
Symbol symbol_of(const plan::Edge& edge);

// What the JSON calls each. These names are released.
std::string_view name_of(FileMode value);
std::string_view name_of(CauseKind value);
std::string_view name_of(ProblemKind value);
std::string_view name_of(plan::Reason value);
std::string_view name_of(ptx::WhyIndirect value);
std::string_view name_of(const codegen::Refusal& refusal);

std::string as_text(const Explanation& explanation);
std::string as_json(const Explanation& explanation);
std::string as_dot(const Explanation& explanation);

// `text` with control characters, and bytes that are not UTF-8, written as \xNN.
std::string visible(std::string_view text);

}  // namespace autordc::explanation
