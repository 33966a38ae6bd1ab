// Changes copies of objects so that their host code registers with an island. The user's files are never touched.
#pragma once

#include "autordc/binary/elf_editor.hpp"
#include "autordc/link/glue.hpp"

namespace autordc {

// Why one of the island's objects cannot be changed, with the fix. Empty if all can.
std::string surgery_obstacle(const Analysis& analysis, const IslandJob& job);

class Surgery {
 public:
  explicit Surgery(const Analysis& analysis) : analysis_(analysis) {}

  // Takes the members' own device code out, and redirects their registration to the glue.
  std::vector<GlueMember> join_island(const IslandJob& job);

  // Gives global names to the stubs and shadows that other objects refer to.
  void add_exports();

  void silence_warnings();

  // Makes sure that `object` has a copy, and returns a symbol that only the copy defines.
  std::string marker(size_t object);

  [[nodiscard]] std::vector<size_t> changed_objects() const;

  // The bytes of each changed object.
  [[nodiscard]] std::map<size_t, std::string> finish() const;

 private:
  elf::Editor& editor(size_t object);
  GlueMember promote(const Member& member, const std::string& tag, size_t position);
  GlueMember adopt(const Member& member, const std::string& tag);
  void bind_shadows(const IslandJob& job, const std::string& tag);
  // False if the object has no such symbol.
  bool export_symbol(size_t object, std::string_view device_name, std::string_view name);

  const Analysis& analysis_;
  std::map<size_t, elf::Editor> editors_;
  std::map<size_t, std::string> markers_;
};

}  // namespace autordc
