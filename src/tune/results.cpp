#include "autordc/tune/results.hpp"

namespace autordc::tune {
namespace {

using tuning::Entry;

tuning::Method method_for(const Way& way, const tuning::Kernel& kernel) {
  tuning::Method method{way.candidate.uncapped()};
  if (way.register_caps.contains(kernel.name_in_module))
    method.register_cap = way.register_caps.at(kernel.name_in_module);
  return method;
}

// The program's kernels, by their names without parameters.
using Namesakes = std::map<std::string, std::vector<const tuning::Kernel*>>;

Namesakes namesakes_in(const Trials& trials) {
  Namesakes namesakes;
  for (const LoadedModule& module : trials.modules) {
    for (const tuning::Kernel& kernel : module.kernels) namesakes[kernel.name].push_back(&kernel);
  }
  return namesakes;
}

// Its names tell the kernel from the program's others, with as little as could change.
Entry entry_for(const Group& group, const tuning::Kernel& kernel, const Namesakes& namesakes) {
  const fs::path source = tuning::as_field(kernel.source);
  Entry entry{group.module->program, group.module->target(), source.filename(), kernel.name};
  if (group.winner) entry.method = method_for(*group.winner, kernel);

  fs::path above = source.parent_path();
  for (const tuning::Kernel* other : namesakes.at(kernel.name)) {
    if (other->source == kernel.source && other->signature != kernel.signature) entry.kernel = kernel.signature;
    while (other->source != kernel.source && names_file(entry, other->source) && above.has_relative_path()) {
      entry.file = above.filename() / entry.file;
      above = above.parent_path();
    }
  }
  return entry;
}

struct Row {
  std::optional<double> rdc;  // Unknown where that method is not offered, or has failed.
  double standard = 0;
  double tuned = 0;
  std::string text;
};

std::optional<double> time_with(const Entrant* entrant, const std::string& kernel) {
  if (entrant == nullptr || entrant->samples.empty()) return std::nullopt;
  return entrant->time_of(kernel);
}

Row row_of(const Group& group, const tuning::Kernel& kernel, const Entry& entry) {
  constexpr size_t kLongestName = 60;
  std::string name = entry.kernel;
  if (name.size() > kLongestName) name = name.substr(0, kLongestName) + "...";

  const Contest& contest = group.contest;
  const std::string& key = kernel.name_in_module;
  const std::optional<double> rdc = time_with(contest.find({codegen::kBaseline}), key);
  const double standard = time_with(contest.entrants.data(), key).value_or(contest.launched.at(key).milliseconds);
  const std::string method = describe(method_for(group.winner.value_or(group.default_way()), kernel));
  if (!group.winner)
    return {rdc, standard, standard, fmt::format("{} ({}): the default, {}", name, entry.file, method)};
  return {rdc, standard, contest.find(*group.winner)->time_of(key),
          fmt::format("{} ({}): {}", name, entry.file, method)};
}

}  // namespace

std::string table_of(const Trials& trials, const Timing& first) {
  const Namesakes namesakes = namesakes_in(trials);
  std::vector<Row> rows;
  Sample others = first.kernels;
  Row total{0.0, 0, 0, "all of these"};
  for (const Group& group : trials.groups) {
    for (const tuning::Kernel* kernel : group.kernels) {
      const Row& row = rows.emplace_back(row_of(group, *kernel, entry_for(group, *kernel, namesakes)));
      if (others.erase(kernel->name_in_module) == 0) continue;  // Two modules' kernels of one name are timed as one.
      total.rdc = total.rdc && row.rdc ? std::optional(*total.rdc + *row.rdc) : std::nullopt;
      total.standard += row.standard;
      total.tuned += row.tuned;
    }
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::standard);
  if (rows.size() > 1) rows.push_back(total);
  if (!others.empty()) rows.push_back({{}, total_of(others), total_of(others), "the kernels that cannot be tuned"});

  std::string table = "      -rdc   default     tuned  ms of each kernel, and its method\n";
  for (const Row& row : rows) {
    const std::string rdc = row.rdc ? fmt::format("{:.3f}", *row.rdc) : "-";
    table += fmt::format("{:>10}{:10.3f}{:10.3f}  {}\n", rdc, row.standard, row.tuned, row.text);
  }
  return table;
}

// Only the lines that the runs have outdated go. Where the default has won, it gets a line if another would apply.
std::string tuning_text(const Trials& trials, std::string_view old_text, const std::vector<Entry>& old_entries) {
  const Namesakes namesakes = namesakes_in(trials);
  const tuning::EntryIndex old_index = tuning::index_of(old_entries);

  std::set<size_t> dropped;
  std::map<Strings, Entry> added;
  for (const Group& group : trials.groups) {
    if (!group.contest.is_open()) continue;
    for (const tuning::Kernel* kernel : group.kernels) {
      const Entry entry = entry_for(group, *kernel, namesakes);
      bool is_needed = group.winner.has_value();
      for (const Entry* old : entries_for(*kernel, old_index)) {
        if (old->target != entry.target) continue;
        const bool is_outdated =
            old->program == entry.program && (old->kernel == entry.kernel || old->kernel == kernel->signature);
        if (is_outdated) dropped.insert(old->line);
        is_needed |= !is_outdated;
      }
      if (is_needed) added.try_emplace({entry.program, entry.target, entry.file, entry.kernel}, entry);
    }
  }

  std::vector<Entry> entries;
  for (const auto& [key, entry] : added) entries.push_back(entry);
  return tuning::edited(old_text, dropped, entries);
}

}  // namespace autordc::tune
