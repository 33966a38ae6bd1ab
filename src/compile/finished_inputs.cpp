#include "autordc/compile/finished_inputs.hpp"

#include <deque>

#include "autordc/binary/archive.hpp"
#include "autordc/binary/elf_editor.hpp"
#include "autordc/codegen/lto.hpp"
#include "autordc/record/record.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

// The IR stays, for a link with -dlto.
std::string finished_fatbin(const Context& context, const plan::Unit& member) {
  const LinkRequest request;
  codegen::DeviceTools tools(context, request, member.name);

  std::vector<codegen::PackedImage> ptx_images;
  std::vector<fatbin::Image> ir_images;
  for (const fatbin::Image& image : codegen::images_of(member)) {
    if (image.kind == fatbin::Kind::LtoIr) ir_images.push_back(image);
    if (image.kind != fatbin::Kind::Ptx) continue;
    const std::string text = ptx::write(codegen::finished_ptx(context, member, image.architecture));
    ptx_images.push_back({Target::ptx(image.architecture), tools.add_file(text, ".ptx", member.name)});
  }

  const std::string packed = tools.pack(ptx_images, codegen::Packing::Relocatable, member.options.ptxas, false);
  return fatbin::with_more_images(packed, ir_images);
}

// Nothing if it holds no draft.
std::optional<std::string> finished_object(const Context& context, std::string_view bytes, const std::string& name) {
  if (!elf::is_elf(bytes)) return std::nullopt;

  const elf::File file(bytes);
  const std::vector<Record> records = decode_records(file.contents(kRecordSection));
  const std::vector<std::string_view> fatbins = fatbin::split_section(file.contents(fatbin::kRelocatableSection));
  if (records.size() != 1 || fatbins.size() != 1) return std::nullopt;

  const Record& record = records[0];
  if (!record.relocatable || !record.options.has_draft_ptx || !is_safe(record.options)) return std::nullopt;

  elf::Editor editor(bytes);
  const plan::Unit unit{.name = name,
                        .build = plan::Build::Relocatable,
                        .record = record,
                        .fatbins = fatbins,
                        .options = record.options,
                        .digest = digest_of(fatbins[0], serialize(record.options))};
  editor.replace_contents(fatbin::kRelocatableSection, finished_fatbin(context, unit));
  return editor.finish();
}

std::optional<std::string> finished_archive(const Context& context, std::string_view bytes, const std::string& path) {
  ar::Archive archive = ar::read(bytes);

  std::deque<MappedFile> thin_members;
  for (ar::Member& member : archive.members) {
    if (!archive.thin) break;
    member.bytes = thin_members.emplace_back(fs::path(path).parent_path() / member.name).bytes();
    member.name = member.name.substr(member.name.rfind('/') + 1);
  }

  std::vector<std::optional<std::string>> copies(archive.members.size());
  for_each_in_parallel(copies.size(), [&](size_t index) {
    ar::Member& member = archive.members[index];
    copies[index] = finished_object(context, member.bytes, fmt::format("{}({})", path, member.name));
    if (copies[index]) member.bytes = *copies[index];
  });

  const bool has_changed = std::ranges::any_of(copies, [](const auto& copy) { return copy.has_value(); });
  if (!has_changed) return std::nullopt;
  return ar::write(archive.members);
}

}  // namespace

NvccCommand with_finished_inputs(const Context& context, NvccCommand command) {
  for_each_in_parallel(command.arguments().size(), [&](size_t position) {
    const Argument& input = command.arguments()[position];
    if (!input.is_input || !is_file(input.value)) return;

    try {
      const MappedFile file(input.value);
      const auto finished = ar::is_archive(file.bytes()) ? finished_archive : finished_object;
      const std::optional<std::string> copy = finished(context, file.bytes(), input.value);
      if (!copy) return;

      const fs::path path = context.scratch().new_folder() / fs::path(input.value).filename();
      write_file(path, *copy);
      command.replace_input(position, path);
    } catch (const Error& error) {
      log("{} goes to nvlink as it is: {}", input.value, error.what());
    }
  });
  return command;
}

}  // namespace autordc
