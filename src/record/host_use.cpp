#include "autordc/record/host_use.hpp"

#include "autordc/binary/host_symbols.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/text_digest.hpp"

namespace autordc {

RuntimeCalls::RuntimeCalls(std::string_view object) {
  for (const HostSymbol& symbol : read_host_symbols(object)) {
    if (symbol.defined) continue;
    const std::string_view name = symbol.name;
    configures_kernels |= starts_with_any(name, {"cudaFuncSet", "cudaKernelSet", "cuFuncSet", "cuKernelSet"});
    if (!is_symbol_function(name)) continue;
    to_variables.stores |= contains(name, "ToSymbol");
    to_variables.loads |= contains(name, "FromSymbol");
    to_variables.leaks |= name == "cudaGetSymbolAddress";
  }
}

// The toolkit's and the system's headers are left out, as they have many a `count` and `value` of their own.
const std::vector<HostMention>& HostUses::mentions(std::string_view identifier, std::string_view defining_file) {
  if (!text_) text_.emplace(transcript_.host_text());
  const bool is_among_systems = headers_.is_beside_implicit_header(defining_file);
  const auto is_skipped = [&](std::string_view file) {
    return headers_.contains(file) || (!is_among_systems && headers_.is_beside_implicit_header(file));
  };
  return code_.try_emplace(is_among_systems, text_->bytes(), is_skipped).first->second.mentions_of(identifier);
}

// The instances of a template would each walk through the mentions of all.
ptx::Access HostUses::access_to(const RegisteredVariable& variable, const LoweredVariable& definition) {
  const auto [known, is_new] = accesses_.try_emplace({variable.identifier, definition.file, definition.is_managed});
  if (is_new) known->second = find_access(variable, definition);
  return known->second;
}

// To take a copy for both read and set leaves it apart, so each of the two must be certain. A header's function may not
// be compiled, and a template's instances share their identifier.
ptx::Access HostUses::find_access(const RegisteredVariable& variable, const LoweredVariable& definition) {
  const ptx::Access& compiled = calls_.to_variables;
  const std::vector<HostMention>& found = mentions(variable.identifier, definition.file);
  const std::string source = source_of(text_->bytes());

  ptx::Access possible;
  ptx::Access certain{.leaks = true};
  for (const HostMention& mention : found) {
    if (!mention.is_use()) continue;
    const auto access = definition.is_managed ? mention.access_to_managed() : mention.access_by_call(compiled);
    possible.add(access.value_or(compiled));
    if (access && mention.file == source && named_[variable.identifier] == 1) certain.add(*access);
  }

  if (!possible.loads && !possible.stores) return {.leaks = true};
  const bool has_all_calls = named_count_ == 1 && !definition.is_managed;
  return possible.loads && possible.stores && !has_all_calls ? certain : possible;
}

ptx::Access HostUses::access_to_kernel(std::string_view name) {
  if (!calls_.configures_kernels) return {.loads = true};
  const auto [known, is_new] = kernels_.try_emplace(template_identifier(name));
  ptx::Access& access = known->second;
  if (!is_new) return access;

  for (const HostMention& mention : mentions(known->first, {})) access.add(mention.access_to_kernel());
  return access;
}

HostUse HostUses::of(const RegisteredVariable& variable, const LoweredVariable* definition, bool is_from_header) {
  const auto [known, is_new] = known_.try_emplace(variable.name);
  if (!is_new) return known->second;

  known->second = find_use(variable, definition, is_from_header);
  if (known->second != HostUse::None) {
    ++named_[variable.identifier];
    ++named_count_;
  }
  return known->second;
}

// The options also keep it from writing over a dependency file, and from leaving only IR.
void HostUses::read_object_without_anchors() {
  const auto compile = [this] {
    log("the host code is compiled once more, without section anchors, to see which device variables it names");
    const fs::path folder = context_.scratch().new_folder();
    const std::string no_anchors = transcript_.has_clang_as_host() ? "-mno-global-merge" : "-fno-section-anchors";
    const Strings options{no_anchors, "-fno-lto", "-g0", "-w", "-MD", "-MF", folder / "host.d"};
    const bool has_object = context_.run(transcript_.host_compile(options, folder / "host.o")).succeeded();
    return has_object ? read_file(folder / "host.o") : "";
  };

  // The object's code stands for the compiler, its options and its headers. Which variable an anchor leads to is in it.
  Hasher key;
  key.add("without anchors").add(digest_of_code(text_->bytes(), Lines::Ignored));
  const elf::File object(object_);
  for (size_t section = 0; section < object.sections().size(); ++section) {
    if ((object.sections()[section].header.sh_flags & SHF_EXECINSTR) != 0) key.add(object.contents(section));
  }

  object_without_anchors_ = context_.step_cache().find(key.digest()).value_or("");
  if (object_without_anchors_.empty()) {
    object_without_anchors_ = compile();
    context_.step_cache().store(key.digest(), object_without_anchors_);
  }
  shadows_ = ShadowUses(object_without_anchors_, Anchors::TurnedOff);
}

HostUse HostUses::find_use(const RegisteredVariable& variable, const LoweredVariable* definition, bool is_from_header) {
  const std::optional<bool> is_shadow_used = shadows_.is_used(variable.name);
  if (is_shadow_used == false) return HostUse::None;
  const bool may_stay_in_header = is_from_header && !variable.is_extern;
  if (is_shadow_used.has_value() && !may_stay_in_header) return HostUse::Some;

  const std::string file(definition != nullptr ? definition->file : "");
  const std::vector<HostMention>& found = mentions(variable.identifier, file);

  // Where the object cannot tell, any mention beyond the declaration counts as a use.
  const size_t declarations = definition != nullptr && definition->from_toolkit ? 0 : 1;
  if (!is_shadow_used.has_value() && found.size() <= declarations) return HostUse::None;
  if (shadows_.is_hidden_by_anchors()) {
    read_object_without_anchors();
    if (shadows_.is_used(variable.name) == false) return HostUse::None;
  }

  const auto is_in_its_file = [&file](const HostMention& mention) { return mention.file == file; };
  const bool stays_in_header = may_stay_in_header && !found.empty() && std::ranges::all_of(found, is_in_its_file);
  return stays_in_header ? HostUse::OnlyInItsHeader : HostUse::Some;
}

}  // namespace autordc
