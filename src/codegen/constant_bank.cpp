#include "autordc/codegen/constant_bank.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/ptx/linker.hpp"
#include "autordc/support/log.hpp"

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

class BankBuilder {
 public:
  BankBuilder(const ModuleJob& job, std::vector<Part>& parts) : job_(job) {
    for (Part& part : parts) {
      for (Object& object : part.objects) users_.push_back({part, object});
    }
  }

  ConstantBank run(const Target& target) {
    std::vector<ptx::Program> programs;
    for (size_t user = 0; user < users_.size(); ++user) {
      if (!users_[user].object.ptx.constants.movable.empty()) programs.push_back(take_constants(user));
    }

    ConstantBank bank;
    if (!programs.empty()) {
      bank.names = ptx::visible_names(programs);
      const ptx::Program all = ptx::link(std::move(programs), bank.names);
      bank.cubin = assemble(job_, "the module's constants", ptx::write(all), target, {"--compile-only"});
      offsets_ = offsets_in(bank.cubin.bytes());
    }

    for (const User& user : users_) place_constants(user);
    return bank;
  }

 private:
  struct User {
    Part& part;
    Object& object;
    ptx::Renames private_names{};
  };

  // The object's movable constants. Private ones become visible, under names that no other object has.
  ptx::Program take_constants(size_t user) {
    ptx::Program program = ptx::read(users_[user].object.ptx.constants.movable);
    ptx::Renames& renames = users_[user].private_names;
    for (ptx::Definition& constant : program.definitions) {
      if (constant.linkage != ptx::Linkage::Private) continue;
      constant.linkage = ptx::Linkage::Visible;
      renames[constant.name] = fmt::format("{}$object{}", constant.name, user);
    }
    program.rename(renames);
    return program;
  }

  void place_constants(const User& user) {
    const auto& [part, object, renames] = user;
    const ptx::Constants& constants = object.ptx.constants;
    for (const std::string& name : constants.names) {
      const auto renamed = renames.find(name);
      const auto place = offsets_.find(renamed != renames.end() ? renamed->second : name);
      if (place != offsets_.end()) object.bank_places.push_back({name, place->first, place->second});
    }

    if (part.assembly != Assembly::Extensible) return;
    if (constants.is_tied || object.bank_places.size() < constants.names.size()) {
      log("{}: relocatable, as it uses a constant that cannot be moved",
          job_.lead_of(job_.module.pieces[part.piece]).name);
      part.assembly = Assembly::Relocatable;
    }
  }

  const ModuleJob& job_;
  std::vector<User> users_;
  Offsets offsets_;
};

}  // namespace

ConstantBank lay_out_constants(const ModuleJob& job, const Target& target, std::vector<Part>& parts) {
  std::vector<size_t> users;
  for (size_t part = 0; part < parts.size(); ++part) {
    const bool is_extensible = parts[part].assembly == Assembly::Extensible;
    if (is_extensible && !parts[part].objects[0].ptx.constants.names.empty()) users.push_back(part);
  }
  if (users.empty()) return {};

  // A single part that has all its constants needs no bank: its offsets hold if nvlink gets it first.
  const ptx::Constants& first = parts[users[0]].objects[0].ptx.constants;
  if (users.size() == 1 && !first.has_extern) return {{}, first.names, users[0]};
  return BankBuilder(job, parts).run(target);
}

void check_constant_offsets(std::string_view first, std::string_view linked) {
  const Offsets in_the_end = offsets_in(linked);
  for (const auto& constant : offsets_in(first)) {
    const auto [start, end] = in_the_end.equal_range(constant.first);
    if (std::find(start, end, constant) == end)
      throw DeviceLinkError("nvlink moved the constant {}", demangle(constant.first));
  }
}

}  // namespace autordc::codegen
