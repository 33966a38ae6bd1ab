#include "autordc/codegen/constant_bank.hpp"

#include "autordc/binary/elf.hpp"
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
    if (symbol.type() == STT_SECTION || section >= file.sections().size()) continue;
    if (file.sections()[section].name == ".nv.constant3") offsets.emplace(symbol.name, symbol.entry.st_value);
  }
  return offsets;
}

// The object's movable constants. Private ones become visible, under names that no other object has.
ptx::Program take_constants(const Object& object, size_t number, ptx::Renames& renames) {
  ptx::Program program = ptx::read(object.constants.movable);
  for (ptx::Definition& constant : program.definitions) {
    if (constant.linkage != ptx::Linkage::Private) continue;
    constant.linkage = ptx::Linkage::Visible;
    renames[constant.name] = fmt::format("{}$object{}", constant.name, number);
  }
  program.rename(renames);
  return program;
}

// False if some of them stay in the object.
bool place_constants(Object& object, const ptx::Renames& renames, const Offsets& offsets) {
  for (const std::string& name : object.constants.names) {
    const auto place = offsets.find(renames.contains(name) ? renames.at(name) : name);
    if (place != offsets.end()) object.bank_places.push_back({name, place->first, place->second});
  }
  return !object.constants.is_tied && object.bank_places.size() == object.constants.names.size();
}

ConstantBank make_bank(const ModuleJob& job, const Target& target, std::vector<Part>& parts) {
  std::vector<ptx::Program> programs;
  std::map<const Object*, ptx::Renames> renames;
  for (const Part& part : parts) {
    for (const Object& object : part.ptx.objects) {
      ptx::Renames& its_renames = renames[&object];
      if (!object.constants.movable.empty())
        programs.push_back(take_constants(object, renames.size() - 1, its_renames));
    }
  }

  ConstantBank bank;
  Offsets offsets;
  if (!programs.empty()) {
    bank.names = ptx::visible_names(programs);
    const Object all{Blob(ptx::write(ptx::link(std::move(programs), bank.names)))};
    bank.cubin = assemble(job, "the module's constants", all, Assembly::Relocatable, target, {"--compile-only"}).file;
    offsets = offsets_in(bank.cubin.bytes());
  }

  for (Part& part : parts) {
    for (Object& object : part.ptx.objects) {
      if (place_constants(object, renames.at(&object), offsets) || part.assembly != Assembly::Extensible) continue;
      log("{}: relocatable, as it uses a constant that cannot be moved",
          job.first_file_of(job.module.pieces[part.piece]).name);
      part.assembly = Assembly::Relocatable;
    }
  }
  return bank;
}

}  // namespace

ConstantBank lay_out_constants(const ModuleJob& job, const Target& target, std::vector<Part>& parts) {
  std::vector<size_t> users;
  for (size_t part = 0; part < parts.size(); ++part) {
    const bool is_extensible = parts[part].assembly == Assembly::Extensible;
    if (is_extensible && !parts[part].ptx.objects[0].constants.names.empty()) users.push_back(part);
  }
  if (users.empty()) return {};

  // A single part that has all its constants needs no bank: its offsets hold if nvlink gets it first.
  const ptx::Constants& first = parts[users[0]].ptx.objects[0].constants;
  if (users.size() == 1 && !first.has_extern) return {{}, first.names, users[0]};
  return make_bank(job, target, parts);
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
