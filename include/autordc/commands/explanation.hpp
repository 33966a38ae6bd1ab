// What `autordc explain` has to say, apart from how it is shown. docs/explain.md describes each field.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc::explanation {

// Files and islands are referred to by their positions.

struct Symbol {
  std::string name;
  std::string mangled;
};

// One reason for a file's mode. The remedy removes it; a reason that costs nothing has none.
struct Cause {
  std::string kind;
  std::optional<Symbol> symbol;
  std::optional<size_t> other_file;
  std::string text;
  std::string remedy;
};

struct File {
  std::string object;
  std::string source{};
  std::string mode{};
  std::optional<size_t> island{};
  Strings targets{};
  std::vector<Symbol> provides{};
  std::vector<Symbol> needs{};
  std::vector<Cause> causes{};

  [[nodiscard]] const std::string& short_name() const { return source.empty() ? object : source; }
};

struct Edge {
  size_t user;
  size_t provider;
  std::string kind;
  Symbol symbol;
};

struct IndirectCall {
  Symbol caller;
  std::string prototype;
  std::string reason;
  size_t targets;
  size_t direct_targets;
  std::string text;
};

struct Piece {
  size_t module;  // Among all of the link's.
  std::vector<size_t> files;
  std::vector<size_t> borrows_from;
  std::string lto_obstacle;  // Empty if it has LTO.
  std::string assembly{};    // Empty if its code could not be made.
  std::string ptx{};         // How the driver assembles it for a newer GPU. Empty if there is no PTX.
  size_t calls_made_direct = 0;
  std::vector<IndirectCall> indirect_calls{};
};

struct Island {
  std::vector<size_t> files;
  Strings targets;
  std::string lto_obstacle;  // Empty if all its pieces have LTO.
  std::vector<Piece> pieces{};
};

struct Suspect {
  std::string prototype;
  std::vector<size_t> callers;
  std::vector<size_t> address_takers;
};

struct Problem {
  std::string kind;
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

Symbol symbol_named(std::string_view mangled);
Symbol symbol_of(const plan::Edge& edge);

std::string as_text(const Explanation& explanation);
std::string as_json(const Explanation& explanation);
std::string as_dot(const Explanation& explanation);

// `text` with control characters, and bytes that are not UTF-8, written as \xNN.
std::string visible(std::string_view text);

}  // namespace autordc::explanation
