#include "autordc/codegen/driver_code.hpp"

#include "autordc/plan/ptxas_options.hpp"
#include "autordc/ptx/linker.hpp"

namespace autordc::codegen {
namespace {

// The parts' PTX as one text. `caps` has the register cap of each piece that has one. A text has only one set of
// options, so the caps are written onto the kernels.
Blob joined_text(const std::vector<const Part*>& parts, const std::map<size_t, size_t>& caps = {}) {
  if (parts.size() == 1 && caps.empty()) return parts[0]->ptx.objects[0].text;

  std::vector<ptx::Program> programs;
  for (const Part* part : parts) {
    ptx::Program& program = programs.emplace_back(ptx::read(part->ptx.objects[0].text.bytes()));
    for (ptx::Definition& definition : program.definitions) {
      if (caps.contains(part->piece) && definition.kind == ptx::Kind::Kernel && !definition.is_extern())
        definition.cap_registers(caps.at(part->piece));
    }
  }

  const Strings roots = ptx::visible_names(programs);
  return Blob(ptx::write(ptx::link(std::move(programs), roots)));
}

// What one text can say of several pieces' options, with each piece's register cap in `caps`. Caps and line information
// can be reconciled, but there is nothing if the options that shape the code differ.
std::optional<Strings> common_options(const ModuleJob& job, std::map<size_t, size_t>& caps) {
  std::map<size_t, Strings> by_piece;  // Of those with kernels.
  for (size_t piece = 0; piece < job.module.pieces.size(); ++piece) {
    if (job.module.pieces[piece].contents.has_kernels())
      by_piece[piece] = ptxas_options_of(job, job.module.pieces[piece]);
  }
  if (by_piece.empty()) return ptxas_options_of(job, job.module.pieces[0]);
  const Strings& first = by_piece.begin()->second;
  if (std::ranges::all_of(by_piece, [&first](const auto& other) { return other.second == first; })) return first;

  std::set<Strings> shapings;
  bool has_line_information = false;
  for (const auto& [piece, words] : by_piece) {
    const plan::PtxasOptions options({job.first_file_of(job.module.pieces[piece]).options.floating_point, words});
    shapings.insert(options.shaping);
    if (options.register_cap > 0) caps[piece] = options.register_cap;
    has_line_information |= has(words, "--generate-line-info");
  }
  if (shapings.size() > 1) return std::nullopt;

  Strings words = split(join(*shapings.begin(), " "), ' ');
  if (has_line_information) words.emplace_back("--generate-line-info");
  return words;
}

// What the texts of one DriverPart have in common on all targets.
struct PartKey {
  Strings options;
  bool has_debug_code = false;
  size_t number = 0;  // 0 for the text that joins all that it can, and from 1 for those that stay apart.

  auto operator<=>(const PartKey&) const = default;
};

// A baseline's texts stay apart, as they were measured, and given code may have debug information that cannot be
// joined.
std::map<PartKey, Blob> relocatable_texts(const ModuleJob& job, const std::vector<Part>& parts) {
  std::map<PartKey, Blob> texts;
  std::map<PartKey, std::vector<const Part*>> to_join;
  size_t apart = 0;
  for (const Part& part : parts) {
    const plan::Piece& piece = job.module.pieces[part.piece];
    PartKey key{relocatable_options_of(job, part)};
    if (part.way.candidate != kBaseline) {
      to_join[key].push_back(&part);
      continue;
    }

    key.has_debug_code = piece.contents.method == plan::Method::Given && has_debug_code(job.first_file_of(piece));
    for (const Object& object : part.ptx.objects) {
      key.number = ++apart;
      texts[key] = object.text;
    }
  }

  for (const auto& [key, joined] : to_join) texts[key] = joined_text(joined);
  return texts;
}

Blob empty_like(const Blob& text) {
  const ptx::Program model = ptx::read(text.bytes());
  return Blob(ptx::write({model.version, split(model.target, ',').at(0), {}, {}, {}, {}}));
}

// The driver takes the newest text that each part has. Targets may have different candidates, and it must not mix an
// older one's text with a newer one's. So each target has a text in every part, if only an empty one.
std::vector<DriverPart> relocatable_parts(const ModuleJob& job, const PartsByTarget& parts) {
  std::vector<std::map<PartKey, Blob>> by_target;
  std::set<PartKey> keys;
  for (const std::vector<Part>& of_target : parts) {
    by_target.push_back(relocatable_texts(job, of_target));
    for (const auto& [key, text] : by_target.back()) keys.insert(key);
  }

  for (std::map<PartKey, Blob>& texts : by_target) {
    if (texts.empty() || texts.size() == keys.size()) continue;
    const Blob empty = empty_like(texts.begin()->second);
    for (const PartKey& key : keys) texts.try_emplace(key, empty);
  }

  std::vector<DriverPart> for_driver;
  for (const PartKey& key : keys) {
    DriverPart& part = for_driver.emplace_back(DriverPart{{}, key.options, key.has_debug_code});
    for (size_t target = 0; target < parts.size(); ++target) {
      if (!by_target[target].empty()) part.texts.emplace_back(job.targets[target], by_target[target].at(key));
    }
  }
  return for_driver;
}

}  // namespace

DriverCode code_for_driver(const ModuleJob& job, const PartsByTarget& parts) {
  bool needs_relocatable = false;
  for (const plan::Piece& piece : job.module.pieces)
    needs_relocatable |= piece.contents.method != plan::Method::Optimised;
  for (const std::vector<Part>& of_target : parts) {
    for (const Part& part : of_target) needs_relocatable |= part.way.candidate.is_relocatable;
  }

  std::map<size_t, size_t> caps;
  const std::optional<Strings> options = common_options(job, caps);
  if (needs_relocatable || !options) return {false, relocatable_parts(job, parts)};

  DriverPart whole{{}, *options};
  for (size_t target = 0; target < parts.size(); ++target) {
    std::vector<const Part*> all;
    for (const Part& part : parts[target]) all.push_back(&part);
    if (!all.empty()) whole.texts.emplace_back(job.targets[target], joined_text(all, caps));
  }
  return {true, {std::move(whole)}};
}

}  // namespace autordc::codegen
