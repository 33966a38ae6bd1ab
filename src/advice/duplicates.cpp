// Two definitions of one symbol.
#include "autordc/advice/findings.hpp"
#include "autordc/binary/symbol_names.hpp"

namespace autordc::advice {

std::optional<Note> included_and_compiled(std::string_view symbol, const File& one, const File& other) {
  for (const auto& [outer, inner] : {std::pair(&one, &other), std::pair(&other, &one)}) {
    const std::optional<std::string> place = inclusion(*outer, *inner);
    if (!place) continue;
    return Note{demangle(symbol),
                fmt::format("{} is both included and compiled", inner->origin()),
                {fmt::format("{} includes it, so {} defines {} a second time", *place, outer->name, demangle(symbol))},
                fmt::format("at {}, include a header with only the declarations, or take {} out of the build", *place,
                            inner->origin())};
  }
  return std::nullopt;
}

Note device_symbol_defined_twice(const DeviceSymbol& symbol, const File& one, const File& other) {
  if (std::optional<Note> note = included_and_compiled(symbol.name, one, other)) return *note;

  const std::string name = demangle(symbol.name);
  const Strings evidence{one.label() + " defines it", other.label() + " defines it too"};
  if (symbol.kind == SymbolKind::Variable) {
    return {name, fmt::format("the device variable {} is defined twice, in files that are linked together", name),
            evidence,
            fmt::format("declare it `extern` in {} to share one variable, or `static` to keep two", other.origin())};
  }

  const bool is_kernel = symbol.kind == SymbolKind::Kernel;
  const char* noun = is_kernel ? "kernel" : "device function";
  const char* mark = is_kernel ? "static" : "inline";
  return {name, fmt::format("the {} {} is defined twice", noun, name), evidence,
          fmt::format("remove the definition from {}; if it comes from a header, mark it `{}` there", other.origin(),
                      mark)};
}

}  // namespace autordc::advice
