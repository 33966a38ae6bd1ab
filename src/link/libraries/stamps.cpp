#include "autordc/link/libraries/stamps.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/ptx/fingerprints.hpp"
#include "autordc/support/hash.hpp"

namespace autordc {
namespace {

// A private name has its file's module ID, which changes with the file's first symbol and with its path.
std::string lasting_name(std::string_view name) { return name_in_source(name_before_link(name)); }

// The linker prints a stamp as it is, and c++filt finds a mangled name in it.
std::string stamp_named(const DeviceSymbol& symbol, const std::string& digest) {
  constexpr size_t kMostCharacters = 200;
  const bool is_private = symbol.linkage == Linkage::Private || is_private_name(symbol.name);
  std::string name = is_private ? lasting_name(symbol.name) : std::string(name_before_link(symbol.name));
  std::ranges::replace_if(name, std::not_fn(is_word_character), '_');
  return fmt::format("autordc_library_changed__relink_for_{}_{}", name.substr(0, kMostCharacters),
                     digest.substr(0, 16));
}

class Stamper {
 public:
  Stamper(const LinkContext& context, LentGraph& graph, const std::function<const FilePtxFacts&(size_t)>& facts_of)
      : context_(context), graph_(graph), facts_of_(facts_of) {}

  // The members of a recursion all lead to the same.
  Strings run(std::string_view library) {
    const std::vector<LentGraph::Node>& nodes = graph_.nodes();
    number_namesakes();
    Strings digests(nodes.size());
    for (const std::vector<size_t>& component : strong_components(graph_.edges())) {
      if (nodes[component[0]].obstacle) continue;
      Strings parts;
      for (const size_t node : component) {
        parts.push_back(own_digest(node));
        for (const size_t next : graph_.edges()[node]) parts.push_back(digests[next]);
      }
      sort_unique(parts);
      for (const size_t node : component) digests[node] = digest_of(parts);
    }

    Strings stamps(nodes.size());
    for (size_t node = 0; node < nodes.size(); ++node) {
      if (nodes[node].obstacle) continue;
      const size_t home = nodes[node].home.value_or(node);
      const DeviceSymbol& symbol = graph_.symbol(nodes[home].place);
      const std::string number = numbers_functions(nodes[home].place.unit) && symbol.is_code() ? symbol.name : "";
      stamps[node] = stamp_named(symbol, digest_of(library, own_digest(home), digests[home], name_before_link(number)));
    }
    return stamps;
  }

 private:
  [[nodiscard]] bool numbers_functions(size_t unit) const {
    const std::optional<plan::Origin>& origin = context_.units[unit].origin;
    return origin ? origin->numbers_functions : context_.overrides.numbers_functions;
  }

  // Files may each have a variable of one name. Their sources' names tell most apart, whatever their order.
  void number_namesakes() {
    std::map<std::string, size_t> counts;
    for (size_t node = 0; node < graph_.nodes().size(); ++node) {
      const LentGraph::Node& own = graph_.nodes()[node];
      if (own.obstacle || own.home != node) continue;

      const DeviceSymbol& symbol = graph_.symbol(own.place);
      const bool is_files_own = symbol.linkage == Linkage::Private || symbol.is_from_header;
      const fs::path source =
          is_files_own && symbol.linkage != Linkage::Weak ? graph_.record_of(own.place.unit)->source : "";
      const std::string name = fmt::format("{} {}", source.filename().native(), lasting_name(symbol.name));
      const LentSymbol* passed_on = lent_symbol(context_, own.place);
      variable_names_[node] = passed_on != nullptr ? passed_on->stamp : fmt::format("{} {}", name, counts[name]++);
    }
  }

  std::string own_digest(size_t node) {
    const plan::Place place = graph_.nodes()[node].place;
    const DeviceSymbol& symbol = graph_.symbol(place);
    const Record& record = *graph_.record_of(place.unit);
    const FilePtxFacts& file = facts_of_(place.unit);
    const auto facts = file.find(symbol.name);
    if (graph_.nodes()[node].home.value_or(node) != node || !symbol.is_defined()) return lasting_name(symbol.name);

    Hasher digest;
    digest.add(facts != file.end() ? facts->second.digest : record.twin->digest);
    if (symbol.is_code()) digest.add(record.options.floating_point).add(record.options.optimiser);
    if (variable_names_.contains(node)) digest.add(variable_names_.at(node));

    // A number is made from the whole name.
    const bool has_numbers = symbol.touches_pointers && numbers_functions(place.unit);
    digest.add(has_numbers ? "1" : "0");
    if (has_numbers && facts != file.end() && !symbol.is_mutable) digest.add(facts->second.addresses_taken);
    return digest.digest();
  }

  const LinkContext& context_;
  LentGraph& graph_;
  const std::function<const FilePtxFacts&(size_t)>& facts_of_;
  std::map<size_t, std::string> variable_names_;  // By node.
};

}  // namespace

FilePtxFacts read_ptx_facts(const plan::Unit& unit, const Twin& twin) {
  std::unordered_map<std::string_view, const DeviceSymbol*> in_module;
  for (const DeviceSymbol& symbol : twin.summary.symbols) in_module[symbol.name] = &symbol;
  const auto module_name = [&unit](std::string_view name) {
    const auto changed = unit.own_names.find(name);
    return changed == unit.own_names.end() ? std::string(name) : changed->second;
  };
  const auto is = [&](const ptx::Symbol& symbol, const auto& test) {
    const auto found = in_module.find(module_name(symbol.name));
    return found != in_module.end() && test(*found->second);
  };

  // The name of a string, such as $str1, depends on what else its file has.
  const ptx::Meaning meaning = [&](const ptx::Symbol& symbol) {
    const bool is_data = symbol.kind != ptx::Kind::Shared &&
                         is(symbol, [](const DeviceSymbol& own) { return own.kind == SymbolKind::Literal; });
    return is_data ? digest_of(std::to_string(symbol.bytes), symbol.body) : lasting_name(symbol.name);
  };

  FilePtxFacts file;
  for (const fatbin::Image& image : fatbin::images(twin.fatbin.bytes())) {
    if (image.kind != fatbin::Kind::Ptx) continue;
    const std::string text = image.contents();
    std::vector<ptx::Symbol> symbols = ptx::parse(text);
    for (ptx::Symbol& symbol : symbols) {
      if (is(symbol, [](const DeviceSymbol& own) {
            return own.is_mutable && own.kind == SymbolKind::Variable && !is_class_data(own.name);
          }))
        symbol.body = {};
    }

    const Strings digests = ptx::fingerprints(symbols, meaning);
    for (size_t index = 0; index < symbols.size(); ++index) {
      const ptx::Symbol& symbol = symbols[index];
      PtxFacts& facts = file[module_name(symbol.name)];
      facts.digest = digest_of(facts.digest, image.architecture.text, digests[index]);
      facts.prototype = symbol.prototype;
      facts.is_managed = contains(symbol.signature, ".managed");
      for (const uint32_t mentioned : symbol.mentions) {
        if (symbols[mentioned].kind == ptx::Kind::Function)
          facts.addresses_taken.push_back(module_name(symbols[mentioned].name));
      }
      sort_unique(facts.addresses_taken);
    }
  }
  return file;
}

Strings name_stamps(const LinkContext& context, LentGraph& graph, std::string_view library,
                    const std::function<const FilePtxFacts&(size_t)>& facts_of) {
  return Stamper(context, graph, facts_of).run(library);
}

}  // namespace autordc
