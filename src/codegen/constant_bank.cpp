#include "autordc/codegen/constant_bank.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/codegen/ptx/linker.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc::codegen {
namespace {

using Offsets = std::multimap<std::string, uint64_t, std::less<>>;

// Private constants of several pieces may have one name.
Offsets offsets_in(std::string_view cubin) {
  const elf::File file(cubin);
  Offsets offsets;
  for (const elf::Symbol& symbol : file.symbols(elf::Scope::All)) {
    const size_t section = symbol.entry.st_shndx;
    if (symbol.type() != STT_SECTION && section < file.sections().size() &&
        file.sections()[section].name == ".nv.constant3")
      offsets.emplace(symbol.name, symbol.entry.st_value);
  }
  return offsets;
}

bool is_extensible_user(const std::optional<TargetCode>& code) {
  return code && code->assembly == Assembly::Extensible && !code->constants.names.empty();
}

class BankBuilder {
 public:
  BankBuilder(const ModuleJob& job, std::vector<PieceCode>& pieces, size_t target) : job_(job), target_(target) {
    for (size_t piece = 0; piece < pieces.size(); ++piece) {
      if (std::optional<TargetCode>& code = pieces[piece].targets[target]) codes_[piece] = &*code;
    }
  }

  ConstantBank run() {
    std::vector<ptx::Program> parts;
    for (const auto& [piece, code] : codes_) {
      if (!code->constants.movable.empty()) parts.push_back(take_constants(piece));
    }

    ConstantBank bank;
    if (!parts.empty()) {
      bank.names = ptx::visible_names(parts);
      const ptx::Program all = ptx::link(std::move(parts), bank.names);
      bank.cubin = assemble(job_, "the module's constants", ptx::write(all), job_.targets[target_], {"--compile-only"});
      offsets_ = offsets_in(bank.cubin.bytes());
    }

    for (const auto& [piece, code] : codes_) place_constants(piece, *code);
    return bank;
  }

 private:
  // The piece's movable constants. Private ones become visible, under names that no other piece has.
  ptx::Program take_constants(size_t piece) {
    ptx::Program part = ptx::read(codes_.at(piece)->constants.movable);
    ptx::Renames& renames = private_names_[piece];
    for (ptx::Definition& constant : part.definitions) {
      if (constant.linkage != ptx::Linkage::Private) continue;
      constant.linkage = ptx::Linkage::Visible;
      renames[constant.name] = cat(constant.name, "$piece", piece);
    }
    part.rename(renames);
    return part;
  }

  void place_constants(size_t piece, TargetCode& code) {
    const ptx::Renames& renames = private_names_[piece];
    for (const std::string& name : code.constants.names) {
      const auto renamed = renames.find(name);
      const auto place = offsets_.find(renamed != renames.end() ? renamed->second : name);
      if (place != offsets_.end()) code.bank_places.push_back({name, place->first, place->second});
    }

    if (code.assembly != Assembly::Extensible) return;
    if (code.constants.is_tied || code.bank_places.size() < code.constants.names.size()) {
      log(job_.lead_of(job_.module.pieces[piece]).name, ": relocatable, as it uses a constant that cannot be moved");
      code.assembly = Assembly::Relocatable;
    }
  }

  const ModuleJob& job_;
  size_t target_;
  std::map<size_t, TargetCode*> codes_;  // By piece.
  std::map<size_t, ptx::Renames> private_names_;
  Offsets offsets_;
};

}  // namespace

ConstantBank lay_out_constants(const ModuleJob& job, std::vector<PieceCode>& pieces, size_t target) {
  std::vector<size_t> users;
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    if (is_extensible_user(pieces[piece].targets[target])) users.push_back(piece);
  }
  if (users.empty()) return {};

  // A single piece that has all its constants needs no bank: its offsets hold if nvlink gets it first.
  if (users.size() == 1 && !pieces[users[0]].targets[target]->constants.has_extern)
    return {{}, pieces[users[0]].targets[target]->constants.names, users[0]};
  return BankBuilder(job, pieces, target).run();
}

void check_constant_offsets(std::string_view first, std::string_view linked) {
  const Offsets in_the_end = offsets_in(linked);
  for (const auto& constant : offsets_in(first)) {
    const auto [start, end] = in_the_end.equal_range(constant.first);
    if (std::find(start, end, constant) == end)
      throw DeviceLinkError("nvlink moved the constant ", demangle(constant.first));
  }
}

}  // namespace autordc::codegen
