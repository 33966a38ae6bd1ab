// Device-links a static library in place, so that a link without autordc can use it.
#include "autordc/binary/elf_editor.hpp"
#include "autordc/commands/commands.hpp"
#include "autordc/link/host/link_line.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/error.hpp"

namespace autordc::commands {
namespace {

// A library that is built for machine code only must not show its code in any other form, and twins have PTX and IR.
// Adds to the copies one without a record, for each such member of the sealed archive.
void take_out_records(LinkContext& link) {
  for (const plan::Unit& unit : link.units) {
    const Object& object = link.inputs.objects()[unit.object];
    const bool is_member = object.file == 0 || link.joined.forced.contains(unit.object);
    if (!is_member || !unit.record || std::ranges::any_of(unit.record->targets, &Target::is_ptx)) continue;

    std::string& copy = link.joined.copies.try_emplace(unit.object, object.bytes).first->second;
    elf::Editor editor(copy);
    editor.discard_section(kRecordSection);
    editor.discard_section(kRdcObjectSection);
    copy = editor.finish();
  }
}

}  // namespace

// The archive is planned as a link of all its members. Archives after the first only supply what it lacks.
int seal(const Context& context, const Strings& arguments) {
  if (arguments.empty() || arguments[0].starts_with('-'))
    throw Error("seal needs a static library, as in: autordc seal libgpu.a");
  for (const std::string& path : arguments) {
    if (!ar::is_archive(MappedFile(path).bytes())) throw Error("{} is not a static library", path);
  }

  Strings words{"--whole-archive", arguments[0], "--no-whole-archive"};
  words.insert(words.end(), arguments.begin() + 1, arguments.end());
  LinkerCommand command = parse_linker_command(words);
  command.seals = true;
  LinkInputs inputs(command);
  if (!inputs.unreadable().empty()) throw Error("cannot read {}", inputs.unreadable()[0]);

  LinkContext link(context, command, inputs);
  if (!run_passes(link)) return 1;
  take_out_records(link);
  const JoinedObjects& joined = link.joined;
  if (joined.copies.empty()) return 0;

  std::vector<ar::Member> members = joined_members(inputs, inputs.files()[0], joined);

  // The members that came from the other archives join this one, and so does the glue.
  for (const auto& [object, symbol] : joined.forced)
    members.push_back({inputs.objects()[object].member_name, joined.copies.at(object)});
  std::deque<std::string> names;
  for (const Glue& glue : joined.glue)
    members.push_back({names.emplace_back(fmt::format("autordc_island_{}.o", members.size())), glue.bytes});

  const fs::path archive = real_path(arguments[0]);
  const fs::perms permissions = fs::status(archive).permissions();
  write_file_atomically(archive, ar::write(members));
  fs::permissions(archive, permissions);
  return 0;
}

}  // namespace autordc::commands
