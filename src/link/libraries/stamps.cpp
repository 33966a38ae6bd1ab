#include "autordc/link/libraries/stamps.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/ptx/fingerprints.hpp"
#include "autordc/support/hash.hpp"

namespace autordc {
namespace {

// By name in the twin's summary.
using FilePtxFacts = std::map<std::string, PtxFacts>;

// The linker prints a stamp as it is, and c++filt finds a mangled name in it.
std::string stamp_named(const DeviceSymbol& symbol, const std::string& digest) {
  constexpr size_t kMostCharacters = 200;
  const bool is_private = symbol.linkage == Linkage::Private || is_private_name(symbol.name);
  std::string name = is_private ? name_as_written(symbol.name) : std::string(name_before_link(symbol.name));
  std::ranges::replace_if(name, std::not_fn(is_word_character), '_');
  return fmt::format("autordc_library_changed__relink_for_{}_{}", name.substr(0, kMostCharacters),
                     digest.substr(0, 16));
}

FilePtxFacts read_ptx_facts(const plan::Unit& unit, const Twin& twin) {
  std::unordered_set<std::string_view> literals;
  std::unordered_set<std::string_view> mutable_variables;
  for (const DeviceSymbol& symbol : twin.summary.symbols) {
    if (symbol.kind == SymbolKind::Literal) literals.insert(symbol.name);
    if (symbol.is_mutable && holds_state(symbol)) mutable_variables.insert(symbol.name);
  }
  const auto name_in_summary = [&unit](const ptx::Symbol& symbol) {
    const std::string* changed = find_in(unit.own_names, symbol.name);
    return changed != nullptr ? *changed : std::string(symbol.name);
  };

  // The name of a string, such as $str1, depends on what else its file has.
  const ptx::Meaning meaning = [&](const ptx::Symbol& symbol) {
    const bool is_data = symbol.kind != ptx::Kind::Shared && literals.contains(name_in_summary(symbol));
    return is_data ? digest_of(std::to_string(symbol.bytes), symbol.body) : name_as_written(symbol.name);
  };

  FilePtxFacts file;
  for (const fatbin::Image& image : fatbin::images(twin.fatbin.bytes())) {
    if (image.kind != fatbin::Kind::Ptx) continue;
    const std::string text = image.contents();
    std::vector<ptx::Symbol> symbols = ptx::parse(text);
    for (ptx::Symbol& symbol : symbols) {
      if (mutable_variables.contains(name_in_summary(symbol))) symbol.body = {};
    }

    const Strings digests = ptx::fingerprints(symbols, meaning);
    for (size_t index = 0; index < symbols.size(); ++index) {
      const ptx::Symbol& symbol = symbols[index];
      PtxFacts& facts = file[name_in_summary(symbol)];
      facts.digest = digest_of(facts.digest, image.architecture.text, digests[index]);
      facts.prototype = symbol.prototype;
      facts.is_managed = contains(symbol.signature, ".managed");
      for (const uint32_t used : symbol.mentions) {
        if (symbols[used].kind == ptx::Kind::Function) facts.addresses_taken.push_back(name_in_summary(symbols[used]));
      }
      sort_unique(facts.addresses_taken);
    }
  }
  return file;
}

bool has_numbered_functions(const LentGraph& graph, size_t node) {
  const std::optional<plan::Origin>& origin = graph.unit_of(node).origin;
  return origin ? origin->numbers_functions : graph.context().overrides.numbers_functions;
}

// Files may each have a variable of one name. Their sources' names tell most apart, whatever their order. `counts` has
// the namesakes so far, which tell the rest apart.
std::string variable_identity(LentGraph& graph, plan::Place place, std::map<std::string, size_t>& counts) {
  if (const LentSymbol* passed_on = lent_symbol(graph.context(), place)) return passed_on->stamp;

  const DeviceSymbol& symbol = graph.symbol(place);
  const bool is_files_own = symbol.linkage == Linkage::Private || symbol.is_from_header;
  std::string file;
  if (is_files_own && symbol.linkage != Linkage::Weak) file = fs::path(graph.record_of(place.unit)->source).filename();
  const std::string name = file + ' ' + name_as_written(symbol.name);
  return fmt::format("{} {}", name, counts[name]++);
}

std::string own_digest(LentGraph& graph, size_t index, std::map<std::string, size_t>& namesake_counts) {
  const LentGraph::Node& node = graph.nodes()[index];
  const DeviceSymbol& symbol = graph.symbol(node.place);
  const Record& record = *graph.record_of(node.place.unit);
  const PtxFacts* facts = ptx_facts_of(graph, node.place);
  if (node.home.value_or(index) != index || !symbol.is_defined()) return name_as_written(symbol.name);

  Hasher digest;
  digest.add(facts != nullptr ? facts->digest : record.twin->digest);
  if (symbol.is_code()) digest.add(record.options.floating_point).add(record.options.optimiser);
  if (node.home) digest.add(variable_identity(graph, node.place, namesake_counts));

  // A number is made from the whole name.
  const bool has_numbers = symbol.touches_pointers && has_numbered_functions(graph, index);
  digest.add(has_numbers ? "1" : "0");
  if (has_numbers && facts != nullptr && !symbol.is_mutable) digest.add(facts->addresses_taken);
  return digest.digest();
}

// By node, a digest of all that it leads to. That is the same for all members of a recursion.
Strings whole_digests(const Edges& edges, const Strings& own_digests) {
  Strings digests(edges.size());
  for (const std::vector<size_t>& component : strong_components(edges)) {
    Strings parts;
    for (const size_t node : component) {
      parts.push_back(own_digests[node]);
      for (const size_t next : edges[node]) parts.push_back(digests[next]);
    }
    sort_unique(parts);
    for (const size_t node : component) digests[node] = digest_of(parts);
  }
  return digests;
}

}  // namespace

// A link may plan many times, and this unpacks and reads all of the PTX.
const PtxFacts* ptx_facts_of(LentGraph& graph, plan::Place place) {
  const plan::Unit& unit = graph.context().units[place.unit];
  const Twin& twin = *graph.record_of(place.unit)->twin;
  const auto read = [&] { return std::make_shared<FilePtxFacts>(read_ptx_facts(unit, twin)); };
  const std::string key = fmt::format("facts of {}{}", twin.digest, unit.own_names.size());
  return find_in(*unit.memo->get(key, read), graph.symbol(place).name);
}

Strings name_stamps(LentGraph& graph, std::string_view library) {
  const std::vector<LentGraph::Node>& nodes = graph.nodes();
  std::map<std::string, size_t> namesake_counts;
  Strings own_digests(nodes.size());
  for (size_t node = 0; node < nodes.size(); ++node) {
    if (!nodes[node].obstacle) own_digests[node] = own_digest(graph, node, namesake_counts);
  }

  const Strings digests = whole_digests(graph.edges(), own_digests);
  Strings stamps(nodes.size());
  for (size_t node = 0; node < nodes.size(); ++node) {
    if (nodes[node].obstacle) continue;
    const size_t home = nodes[node].home.value_or(node);
    const DeviceSymbol& symbol = graph.symbol_of(home);
    std::string_view numbered_name;
    if (symbol.is_code() && has_numbered_functions(graph, home)) numbered_name = name_before_link(symbol.name);
    stamps[node] = stamp_named(symbol, digest_of(library, own_digests[home], digests[home], numbered_name));
  }
  return stamps;
}

}  // namespace autordc
