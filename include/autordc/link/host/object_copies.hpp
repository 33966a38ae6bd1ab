// Changes copies of objects so that their host code registers with a module. The user's files are never touched.
//
// An object that joins a module still holds its own device code, and a constructor that registers it. Compiling its
// host code again would be slow, and needs the source. So a copy is edited: the device code is emptied, and the calls
// that register it are renamed to functions of the glue (see glue.hpp). The new names end in a tag, a short digest of
// the module, which keeps the modules of one program apart.
#pragma once

#include "autordc/binary/elf_editor.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/host/glue.hpp"
#include "autordc/record/shadow.hpp"

namespace autordc {

// Why the object of a module's owner cannot be changed, with the fix. Nothing if it can.
std::optional<std::string> why_object_cannot_join(const LinkContext& context, size_t index);

class ObjectCopies {
 public:
  explicit ObjectCopies(const LinkContext& context) : context_(context) {}

  // Takes the owners' own device code out, and redirects their registration to the glue.
  std::vector<GlueMember> join_module(const plan::DeviceModule& module);

  // Adds a suffix to the functions with which the object registers variables. Returns the one that they had for its
  // module, if any.
  std::string redirect_variables(size_t object, const std::string& suffix);

  // Gives global names to the stubs and shadows that other objects refer to.
  void add_exports();

  // Makes sure that each linked object with a tripwire has a copy, in which it is disarmed.
  void disarm_linked_objects();

  // Makes sure that `object` has a copy, and returns a symbol that only the copy defines. Two sealed libraries may
  // each have a copy of one object, which the tags of their modules tell apart.
  std::string member_symbol(size_t object, std::string_view tag = {});

  [[nodiscard]] std::vector<size_t> changed_objects() const;

  // The bytes of each changed object.
  [[nodiscard]] std::map<size_t, std::string> finish() const;

 private:
  // The object's copy, which the first call makes.
  elf::Editor& editor(size_t object);
  void redirect_registration(size_t unit, const GlueMember& glue);
  GlueMember join_promoted(size_t unit, const std::string& suffix, const Names& names);
  GlueMember join_relocatable(size_t unit, const std::string& tag, const std::string& suffix, const Names& renamed);
  void bind_shadows(const plan::DeviceModule& module, const std::string& tag);

  // False if the object has no such symbol.
  bool export_symbol(size_t object, std::string_view device_name, std::string_view name);

  const LinkContext& context_;
  std::map<size_t, elf::Editor> editors_;
  std::map<size_t, HostSymbolIndex> indexes_;
  std::map<size_t, std::string> member_symbols_;
  std::map<size_t, std::string> suffixes_;
};

}  // namespace autordc
