#include "autordc/advice/duplicates.hpp"

#include "autordc/advice/sources.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc::advice {

std::optional<Note> included_and_compiled(std::string_view symbol, const File& one, const File& other) {
  for (const auto& [outer, inner] : {std::pair(&one, &other), std::pair(&other, &one)}) {
    const std::optional<std::string> place = inclusion(*outer, *inner);
    if (!place) continue;
    return Note{demangle(symbol),
                cat(inner->origin(), " is both included and compiled"),
                {cat(*place, " includes it, so ", outer->name, " defines ", demangle(symbol), " a second time")},
                cat("at ", *place, ", include a header with only the declarations, or take ", inner->origin(),
                    " out of the build")};
  }
  return std::nullopt;
}

Note device_symbol_defined_twice(const DeviceSymbol& symbol, const File& one, const File& other) {
  if (std::optional<Note> note = included_and_compiled(symbol.name, one, other)) return *note;

  const std::string name = demangle(symbol.name);
  const Strings evidence{cat(one.label(), " defines it"), cat(other.label(), " defines it too")};
  if (symbol.kind == SymbolKind::Variable) {
    return {name, cat("the device variable ", name, " is defined twice, in files that are linked together"), evidence,
            cat("declare it `extern` in ", other.origin(), " to share one variable, or `static` to keep two")};
  }

  const bool is_kernel = symbol.kind == SymbolKind::Kernel;
  return {name, cat(is_kernel ? "the kernel " : "the device function ", name, " is defined twice"), evidence,
          cat("remove the definition from ", other.origin(), "; if it comes from a header, mark it ",
              is_kernel ? "`static`" : "`inline`", " there")};
}

}  // namespace autordc::advice
