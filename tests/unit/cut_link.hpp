// Plans a link and cuts it into pieces, as the link's passes do.
#pragma once

#include <functional>
#include <stdexcept>

#include "autordc/plan/pieces.hpp"
#include "scenario.hpp"

namespace autordc::test {

class CutLink {
 public:
  using Change = std::function<void(plan::Units&)>;

  explicit CutLink(const std::vector<SourceFile>& files, const Change& change = {}) : link(files) {
    if (change) change(link.units);
    modules = plan::cut_into_pieces(link.plan, link.units, link.overrides);
  }

  // Such as "0<2 1s | 3+4": bars part the modules. A piece is its owners, with "<" before each file that it copies
  // from, and s or g if it is separate or given. One that only lends is in brackets.
  [[nodiscard]] std::string pieces() const {
    Strings lists;
    for (const plan::DeviceModule& module : modules) {
      Strings texts;
      for (const plan::Piece& piece : module.pieces) texts.push_back(text_of(piece));
      std::ranges::sort(texts);
      lists.push_back(join(texts, " "));
    }
    std::ranges::sort(lists);
    return join(lists, " | ");
  }

  [[nodiscard]] const plan::Piece& piece_of(size_t owner) const {
    for (const plan::DeviceModule& module : modules) {
      for (const plan::Piece& piece : module.pieces) {
        if (has(piece.owners, owner)) return piece;
      }
    }
    throw std::logic_error("no piece has that owner");
  }

  // Such as "total:own", without the kernels that it owns.
  [[nodiscard]] std::string symbols_of(size_t owner) const {
    Strings texts;
    for (const plan::SharedSymbol& symbol : piece_of(owner).contents.symbols) {
      if (symbol.is_kernel && symbol.holding == plan::Holding::Own) continue;
      texts.push_back(fmt::format("{}:{}", symbol.name_in_module,
                                  Strings{"own", "weak", "extern"}[static_cast<size_t>(symbol.holding)]));
    }
    return join(texts, " ");
  }

  Scenario link;
  std::vector<plan::DeviceModule> modules;

 private:
  static std::string text_of(const plan::Piece& piece) {
    std::string text;
    for (const size_t unit : piece.files)
      text += fmt::format("{}{}", text.empty() ? "" : has(piece.owners, unit) ? "+" : "<", unit);
    text += Strings{"", "s", "g"}[static_cast<size_t>(piece.contents.method)];
    return piece.owners.empty() ? fmt::format("({})", text) : text;
  }
};

}  // namespace autordc::test
