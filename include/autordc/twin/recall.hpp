// Compiles a whole-program file again at the link, from the recipe in its record, unless the cache has the result.
// That is always of exactly the code that was compiled, or else these throw an Error.
#pragma once

#include "autordc/toolkit/context.hpp"
#include "autordc/twin/twin.hpp"

namespace autordc {

// `object` is the file that holds the record.
Twin recall_twin(const Context& context, const Record& record, const fs::path& object);

// The object that the file gives as an importer, with its record. Nothing if it does not compile with the macro.
std::optional<std::string> recall_relocatable_object(const Context& context, const Record& record,
                                                     const fs::path& object, RdcMacro macro);

}  // namespace autordc
