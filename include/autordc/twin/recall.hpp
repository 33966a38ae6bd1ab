// Compiles a file again at the link, from the recipe in its record, unless the cache has the result.
// That is always of exactly the code that was compiled, or else these throw an Error.
//
// Much may have happened since the compile. The source may have been edited, and a twin of the new text would give the
// program two versions of one file. So the twin's preprocessed text must have the digest that the recipe holds.
//
// The tree may also have moved. If `nvcc -c ../a.cu -o obj/a.o` ran in /old/build, and the link finds the object at
// /new/build/obj/a.o, the recipe is tried in /new/build first. Then come /old/build, the link's own folder, and the
// folders above the object. The first that gives the right digest is taken. A sandbox, such as Bazel's, is gone by
// then, so the folders to which its links led are tried too.
//
// The object may be someone else's, so the recipe is checked again before it is followed. See replay.hpp.
#pragma once

#include "autordc/toolkit/context.hpp"
#include "autordc/twin/twin.hpp"

namespace autordc {

// `object` is the file that holds the record.
Twin recall_twin(const Context& context, const Record& record, const fs::path& object);

// A fatbin. See codegen/plain_ir.hpp. The last two are those of the file's optimised IR, which has the line numbers
// too.
Blob recall_plain_ir(const Context& context, const Record& record, const fs::path& object, const std::string& module_id,
                     std::string_view code_digest);

// The object that the file gives as an importer, with its record. Nothing if it does not compile with the macro.
std::optional<std::string> recall_relocatable_object(const Context& context, const Record& own_record,
                                                     const fs::path& object, RdcMacro macro);

}  // namespace autordc
