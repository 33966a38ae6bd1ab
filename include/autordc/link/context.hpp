// All that is known of one link. The passes in passes.hpp fill it in, from top to bottom.
#pragma once

#include "autordc/codegen/job.hpp"
#include "autordc/link/inputs/selection.hpp"
#include "autordc/link/real_linker.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// By name, the units whose local stub or shadow host code elsewhere refers to. See host/aliases.cpp.
using HostAliases = std::map<std::string_view, size_t>;

// What nvcc made of a kernel that has been joined unasked. See device/launch_limits.hpp.
struct OriginalKernel {
  size_t unit = 0;
  Target target{};
  cubin::Kernel kernel{};
  std::string name_in_module{};
  bool needs_alignment = false;  // More than relocatable code gives to dynamic shared memory.

  static auto fields(auto& self) {
    return std::tie(self.unit, self.target, self.kernel, self.name_in_module, self.needs_alignment);
  }
};

// How a kernel in a module differs from the whole-program code that nvcc made of it.
struct KernelChange {
  enum class Kind { Capped, SmallerBlock, SharedMemory, Stack, Alignment };

  Kind kind;
  size_t unit;
  cubin::Kernel before;
  cubin::Kernel after;
};

// Why a module has no code.
struct Failure {
  enum class Cause {
    MissingSymbols,
    Objects,  // They cannot be changed to register with it.
    Code,     // The tools refuse it with every candidate.
  };

  Cause cause;
  std::string errors;
  Strings missing{};
  std::vector<size_t> pieces{};  // None if it is their link that failed.
  std::vector<size_t> units{};   // Those whose objects cannot be changed.
};

struct BuiltModule {
  codegen::ModuleJob job;
  std::string key{};  // Of its code.
  std::optional<codegen::ModuleCode> code{};
  std::optional<Failure> failure{};  // If there is no code.

  // A shared library of -dc objects may leave its device link to the program that loads it.
  bool is_left_to_loader = false;
  std::vector<OriginalKernel> originals{};
  std::vector<KernelChange> changes{};
  std::optional<std::string> tuning_id{};  // By which `autordc tune` knows it, if it has something to tune.
};

struct Glue {
  std::string bytes;
  size_t first_object;  // It stands before this member on the link line.
};

// A shared library on the link line that lends device code.
struct Library {
  size_t object;
  Lending lending;
  std::vector<size_t> units{};  // One for each of its files.
};

struct LentVariable {
  plan::Place place;
  std::string stamp;
  std::optional<std::string> name_in_object;  // If its object registers it.
};

// What the shared library that is being linked lends. See libraries/lending.hpp.
struct LentCode {
  Lending lending;
  std::vector<LentVariable> variables;
  std::set<std::string> plain_stamps;       // Those of all else.
  std::vector<plan::Place> passed_on;       // What it has of other libraries for that.
  std::map<std::string, Strings> left_out;  // By the reason, the names in the source.
};

// See libraries/glue.hpp.
struct LibraryGlue {
  std::string bytes;
  Strings linker_options{};
  std::optional<std::string> version_script{};  // Stands for the link's first, if the stamps need that.
};

// What register_modules() has made, and how that is to get into the link. See host/registration.cpp.
struct JoinedObjects {
  std::map<size_t, std::string> copies;  // By object.
  std::map<size_t, std::string> forced;  // For the copies that the linker may not take by itself, a symbol of each.
  std::set<size_t> unforced_archives;    // Those whose other copies it takes where it would take the originals.
  std::set<size_t> dropped;              // The user's own device links that a module has taken over.
  std::vector<Glue> glue;
  std::optional<LibraryGlue> library_glue;
  std::optional<std::string> member_references;  // An object that needs the modules' members that are not forced.
};

enum class Purpose {
  Link,
  Explain,  // The passes go on past what cannot be linked, print nothing, and end with the device code.
};

// How much of other people's device code is read. Vendors' archives are large, so it grows only for what is missing.
enum class Search { LinkedObjects, AllObjects, AlsoIr };

struct LinkContext : Context {
  LinkContext(const Context& context, const LinkerCommand& linker_command, LinkInputs& link_inputs,
              LinkRequest link_request = {}, Purpose link_purpose = Purpose::Link)
      : Context(context),
        command(linker_command),
        inputs(link_inputs),
        request(std::move(link_request)),
        purpose(link_purpose) {}

  const LinkerCommand& command;
  LinkInputs& inputs;
  LinkRequest request;
  Purpose purpose;

  plan::Units units;
  size_t objects_read = 0;
  std::deque<Library> libraries;
  std::map<std::string, size_t> library_units;  // By a digest of the file.

  const RealLinker* linker = nullptr;  // Null without a link, as under `explain`.
  bool asks_for_members = false;
  std::map<std::string, bool> is_exported_by_script;
  std::optional<LinkerChoice> linker_choice;
  bool is_linker_mute = false;  // It was asked, and gave no answer.
  bool forces_members = false;  // Each changed member gets a -u.
  std::optional<Selection> selection;

  Search search = Search::LinkedObjects;
  plan::Overrides overrides;
  plan::Plan plan;
  LentCode lent;
  HostAliases aliases;
  std::vector<size_t> added_members;  // Of archives, which only device code or an alias brings into the link.

  std::vector<plan::DeviceModule> modules;

  std::deque<BuiltModule> built;  // One for each of the modules.

  JoinedObjects joined;

  // The object as the user knows it; the source, for one compiled into scratch.
  [[nodiscard]] std::string object_name(size_t object) const;

  // In the unit's relocatable code, which must be at hand.
  [[nodiscard]] const DeviceSymbol& symbol_at(plan::Place place) const {
    return units[place.unit].code()->symbols[place.symbol];
  }

  // The link's own libcudadevrt.a, or else that of its target.
  [[nodiscard]] std::optional<fs::path> device_runtime() const;

  // False for what the driver supplies, and for what libcudadevrt itself needs.
  [[nodiscard]] bool is_truly_missing(const plan::Need& need) const;
};

// Reading code that is only IR takes as long as optimising it. Code that is skipped shows no symbols.
enum class ForeignIr { Skip, Read };

// Reads the symbols of a unit that has no record.
void read_foreign(const Context& context, plan::Unit& unit, ForeignIr ir);

}  // namespace autordc
