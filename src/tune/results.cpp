#include "autordc/tune/results.hpp"

#include <iomanip>
#include <sstream>

namespace autordc::tune {
namespace {

using tuning::Entry;

tuning::Method method_for(const Way& way, const tuning::Kernel& kernel) {
  tuning::Method method{way.candidate.uncapped()};
  if (way.register_caps.contains(kernel.name_in_module))
    method.register_cap = way.register_caps.at(kernel.name_in_module);
  return method;
}

// Names that tell a kernel from the program's others, with as little as could change.
class ShortNames {
 public:
  explicit ShortNames(const Trials& trials) {
    for (const LoadedModule& module : trials.modules) {
      for (const tuning::Kernel& kernel : module.kernels) by_name_[kernel.name].push_back(&kernel);
    }
  }

  [[nodiscard]] std::string name_of(const tuning::Kernel& kernel) const {
    const auto is_overload = [&kernel](const tuning::Kernel* other) {
      return other->source == kernel.source && other->signature != kernel.signature;
    };
    return std::ranges::any_of(by_name_.at(kernel.name), is_overload) ? kernel.signature : kernel.name;
  }

  [[nodiscard]] std::string file_of(const tuning::Kernel& kernel) const {
    const fs::path source = tuning::as_field(kernel.source);
    Entry entry{{}, {}, source.filename(), {}};
    const auto is_confused = [&](const tuning::Kernel* other) {
      return other->source != kernel.source && names_file(entry, other->source);
    };
    for (fs::path above = source.parent_path(); above.has_relative_path(); above = above.parent_path()) {
      if (std::ranges::any_of(by_name_.at(kernel.name), is_confused)) entry.file = above.filename() / entry.file;
    }
    return entry.file;
  }

 private:
  std::map<std::string, std::vector<const tuning::Kernel*>> by_name_;
};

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

Row row_of(const Group& group, const tuning::Kernel& kernel, const ShortNames& names) {
  constexpr size_t kLongestName = 60;
  const Contest& contest = group.contest;
  const std::string& key = kernel.name_in_module;
  const double standard = time_with(contest.entrants.data(), key).value_or(contest.launched.at(key).milliseconds);
  const std::string name = names.name_of(kernel);
  const std::string method = describe(method_for(group.winner.value_or(contest.entrants[0].way), kernel));
  return {time_with(contest.find({codegen::kBaseline}), key), standard,
          group.winner ? contest.find(*group.winner)->time_of(key) : standard,
          fmt::format("{}{} ({}): {}{}", name.substr(0, kLongestName), name.size() > kLongestName ? "..." : "",
                      names.file_of(kernel), group.winner ? "" : "the default, ", method)};
}

void print_row(const Row& row, std::ostream& table) {
  constexpr int kWidth = 10;
  if (row.rdc) {
    table << std::setw(kWidth) << *row.rdc;
  } else {
    table << std::setw(kWidth) << '-';
  }
  table << std::setw(kWidth) << row.standard << std::setw(kWidth) << row.tuned << "  " << row.text << '\n';
}

}  // namespace

std::string table_of(const Trials& trials, const Timing& first) {
  const ShortNames names(trials);
  std::vector<Row> rows;
  Sample others = first.kernels;
  Row total{0.0, 0, 0, "all of these"};
  for (const Group& group : trials.groups) {
    for (const tuning::Kernel* kernel : group.kernels) {
      const Row& row = rows.emplace_back(row_of(group, *kernel, names));
      if (others.erase(kernel->name_in_module) == 0) continue;  // Two modules' kernels of one name are timed as one.
      total.rdc = total.rdc && row.rdc ? std::optional(*total.rdc + *row.rdc) : std::nullopt;
      total.standard += row.standard;
      total.tuned += row.tuned;
    }
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::standard);
  if (rows.size() > 1) rows.push_back(total);
  if (!others.empty()) rows.push_back({{}, total_of(others), total_of(others), "the kernels that cannot be tuned"});

  std::ostringstream table;
  table << std::fixed << std::setprecision(3) << "      -rdc   default     tuned  ms of each kernel, and its method\n";
  for (const Row& row : rows) print_row(row, table);
  return table.str();
}

// Only the lines that the runs have outdated go. Where the default has won, it gets a line if another would apply.
std::string tuning_text(const Trials& trials, std::string_view old_text, const std::vector<Entry>& old_entries) {
  const ShortNames names(trials);
  const tuning::EntryIndex old_index(old_entries);

  std::set<size_t> dropped;
  std::map<Strings, Entry> added;
  for (const Group& group : trials.groups) {
    if (!group.contest.is_open()) continue;
    for (const tuning::Kernel* kernel : group.kernels) {
      Entry entry{group.module->saved->program(), group.module->target(), names.file_of(*kernel),
                  names.name_of(*kernel)};
      if (group.winner) entry.method = method_for(*group.winner, *kernel);

      bool is_needed = group.winner.has_value();
      for (const Entry* old : old_index.entries_for(*kernel)) {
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
