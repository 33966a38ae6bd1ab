// What an object carries so that a link which autordc does not see fails where it would be wrong.
//
// Only GNU ld prints a warning that an object asks for, and a plain undefined symbol would stop programs that nvcc
// builds correctly. So each kind of harm has a wire that trips only where that can occur, and whose name, which
// every linker prints, is the way out:
//
//   A file needs a device link    One more reference to the function that a device link defines, from a place with
//                                 that name. So that a shared library fails too, the function is hidden, and the
//                                 reference is relative: mold 2 would settle any other as null.
//   It uses an extern variable    Its users define one symbol in one COMDAT group, and its owners in another, so the
//                                 symbol clashes only where both are linked. To bring an owner out of an archive, the
//                                 users refer to __start_X, which owners define. Where there is no owner the linker
//                                 defines it, as the users have a section X.
//   It has a copy of something    The same clash, with a group for each thing that a file may do with its copy.
//   A call has no target in it    The same clash, between such callers and the files that let out a possible target.
//   It uses its weak default      The same clash, between such files and those with a strong definition.
//   It calls the device runtime   A reference to .startof.X, which only GNU ld defines. That one warns instead, as
//                                 the call may never run, and returns an error code if it does.
//
// The hook disarms them in its copies. An owner needs no copy while it has its group, as its half does nothing alone.
#pragma once

#include "autordc/binary/elf_editor.hpp"
#include "autordc/record/record.hpp"

namespace autordc {

void add_tripwires(elf::Editor& object, const Record& record);

// For the object of a user's -dlink, which stands for the -dc objects in it. They have no halves of their own.
// False if they need none.
bool add_owners_halves(elf::Editor& object, const std::vector<Summary>& summaries);

// For the empty object that stands for a user's -dlink that nvcc could not make. It trips in any link.
void add_tripwire_for_failed_device_link(elf::Editor& object);

bool is_armed(const elf::File& object);
void disarm_tripwires(elf::Editor& object);

bool is_tripwire(std::string_view symbol);

// The symbols by which the file's tripwires take members out of archives.
Strings tripwire_references(const Record& record);

}  // namespace autordc
