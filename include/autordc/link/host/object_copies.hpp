// Changes copies of objects so that their host code registers with a module. The user's files are never touched.
//
// An object that joins a module still holds its own device code, and a constructor that registers it. Compiling its
// host code again would be slow, and needs the source. So a copy is edited: the device code is emptied, and the calls
// that register it are renamed to functions of the glue (see glue.hpp). The new names end in a short digest of the
// module, which keeps the modules of one program apart.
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

  // Gives a global name to the local stub or shadow of a device symbol. False if the object has none.
  bool add_alias(size_t object, std::string_view device_name, std::string_view name);

  // The object's copy, which the first call makes. Its tripwires are disarmed.
  elf::Editor& editor(size_t object);

  // Makes sure that `object` has a copy, and returns a symbol that only the copy defines. Two sealed libraries may
  // each have a copy of one object, which the suffixes of their modules tell apart.
  std::string member_symbol(size_t object, std::string_view module_suffix = {});

  // By object.
  [[nodiscard]] const std::map<size_t, elf::Editor>& editors() const { return editors_; }

 private:
  GlueMember join(size_t index, Names names, const std::string& module_suffix, size_t position);
  void bind_shadows(const plan::DeviceModule& module, size_t index, const std::string& module_suffix,
                    const std::map<std::string_view, size_t>& definers);

  const LinkContext& context_;
  std::map<size_t, elf::Editor> editors_;
  std::map<size_t, HostSymbolIndex> indexes_;
  std::map<size_t, std::string> member_symbols_;
  std::map<size_t, std::string> suffixes_;
};

}  // namespace autordc
