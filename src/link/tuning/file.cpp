#include "autordc/link/tuning/file.hpp"

#include <regex>

#include "autordc/support/error.hpp"
#include "autordc/support/files.hpp"

namespace autordc::tuning {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kOpening =
    "# Written by `autordc tune`. A link uses it if AUTORDC_TUNING names it.\n"
    "# target | file | kernel | method\n";

constexpr std::string_view kDefault = "default";
constexpr std::string_view kWholeProgram = "whole-program";
constexpr std::string_view kRelocatable = "relocatable";
constexpr std::string_view kNoDirectCalls = "no direct calls";

// ptxas takes no other caps.
constexpr size_t kFewestRegisters = 24;
constexpr size_t kMostRegisters = 255;

std::optional<std::string> heading_in(std::string_view line) {
  if (!line.starts_with('[') || !line.ends_with(']')) return std::nullopt;
  return std::string(trim(line.substr(1, line.size() - 2)));
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kMostShown = 60;
  return fmt::format("'{}'", as_field(text.substr(0, kMostShown)));
}

size_t cap_in(std::string_view words) {
  const size_t cap = leading_number(words);
  if (words != fmt::format("{} registers", cap))
    throw Error("a method may end with '{}' and a cap such as '64 registers', not {}", kNoDirectCalls,
                in_quotes(words));
  if (cap < kFewestRegisters || cap > kMostRegisters)
    throw Error("a cap is from {} to {} registers", kFewestRegisters, kMostRegisters);
  return cap;
}

std::string mode_names() {
  Strings names;
  for (const Mode& mode : kModes) names.push_back(in_quotes(mode.name));
  return join({names.begin(), names.end() - 1}, ", ") + " or " + names.back();
}

std::optional<Method> parse_method(std::string_view text) {
  text = trim(text.substr(0, text.find('#')));
  if (text == kDefault) return std::nullopt;

  Strings parts;
  for (const std::string& part : split(text, ',')) parts.emplace_back(trim(part));
  parts.resize(std::max<size_t>(parts.size(), 2));
  const auto* mode = std::ranges::find(kModes, parts[0], &Mode::name);
  if (mode == kModes.end())
    throw Error("the method {} must be '{}', or start with {}", in_quotes(text), kDefault, mode_names());
  if (!is_one_of(parts[1], {kWholeProgram, kRelocatable}))
    throw Error("after '{}' comes ', {}' or ', {}'", parts[0], kWholeProgram, kRelocatable);

  Method method{mode->candidate};
  method.candidate.is_relocatable = parts[1] == kRelocatable;
  for (size_t part = 2; part < parts.size(); ++part) {
    if (parts[part] == kNoDirectCalls) {
      method.candidate.has_direct_calls = false;
      continue;
    }
    const size_t cap = cap_in(parts[part]);
    if (method.register_cap != 0) throw Error("it has two caps");
    method.register_cap = cap;
  }
  return method;
}

// A kernel's name may hold a bar, as an operator among its template arguments.
Entry parse_entry(std::string_view line) {
  if (std::ranges::count(line, '|') < 3) throw Error("an entry is TARGET | FILE | KERNEL | METHOD");
  const auto take_field = [&line](size_t bar) {
    std::string field(trim(line.substr(0, bar)));
    line.remove_prefix(bar + 1);
    return field;
  };

  Entry entry;
  entry.target = take_field(line.find('|'));
  entry.file = take_field(line.find('|'));
  entry.kernel = take_field(line.rfind('|'));
  static const std::regex target("(sm|compute)_[0-9]{2,4}[a-z]?");
  if (!std::regex_match(entry.target, target)) throw Error("{} is no target, such as sm_90", in_quotes(entry.target));
  if (entry.file.empty()) throw Error("it names no file");
  if (entry.kernel.empty()) throw Error("it names no kernel");

  entry.method = parse_method(line);
  return entry;
}

std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace

std::string describe(const codegen::Candidate& candidate) {
  codegen::Candidate bare = candidate.uncapped();
  bare.is_relocatable = false;
  bare.has_direct_calls = true;
  const Mode& mode = kModes.at(std::ranges::find(kModes, bare, &Mode::candidate) - kModes.begin());

  Strings parts{std::string(mode.name)};
  parts.emplace_back(candidate.is_relocatable ? kRelocatable : kWholeProgram);
  if (candidate.is_capped) parts.emplace_back("capped");
  if (!candidate.has_direct_calls) parts.emplace_back(kNoDirectCalls);
  return join(parts, ", ");
}

std::string describe(const Method& method) {
  if (method.register_cap == 0) return describe(method.candidate);
  return fmt::format("{}, {} registers", describe(method.candidate), method.register_cap);
}

std::string as_field(std::string_view name) {
  std::string field(trim(name));
  std::ranges::replace_if(
      field, [](unsigned char c) { return c == '|' || c < ' '; }, '?');
  return field;
}

std::string program_name(std::string_view path) { return as_field(fs::path(path).filename().native()); }

bool names_file(const Entry& entry, std::string_view source) {
  return ('/' + as_field(source)).ends_with('/' + entry.file);
}

std::vector<Entry> parse(std::string_view text, std::string_view path) {
  std::vector<Entry> entries;
  std::map<Strings, size_t> first_lines;
  std::string program;
  text = without_mark(text);
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trim(take_line(text));
    const std::optional<std::string> heading = heading_in(line);
    program = heading.value_or(program);
    if (heading || line.empty() || line.starts_with('#')) continue;

    try {
      Entry& entry = entries.emplace_back(parse_entry(line));
      entry.program = program;
      entry.line = number;
      const auto [first, is_new] = first_lines.try_emplace({program, entry.target, entry.file, entry.kernel}, number);
      if (!is_new) throw Error("line {} is for the same kernel and target", first->second);
    } catch (const Error& error) {
      throw Error("{}:{}: this line of the tuning file is damaged\n{}\nfix: correct the line, or delete it", path,
                  number, error.what());
    }
  }
  return entries;
}

std::string edited(std::string_view text, const std::set<size_t>& dropped_lines, const std::vector<Entry>& added) {
  const std::string line_end = contains(text, "\r\n") ? "\r\n" : "\n";
  std::map<std::string, std::string> by_program;
  for (const Entry& entry : added) {
    const std::string method = entry.method ? describe(*entry.method) : std::string(kDefault);
    by_program[entry.program] += join({entry.target, entry.file, entry.kernel, method}, " | ") + line_end;
  }

  std::string result(text.empty() ? kOpening : "");
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!dropped_lines.contains(number)) result.append(line).append(line_end);
    if (const std::optional<std::string> heading = heading_in(trim(without_mark(line))))
      result += std::exchange(by_program[*heading], {});
  }

  for (const auto& [program, lines] : by_program) {
    if (!lines.empty()) result += fmt::format("{0}[{1}]{0}{2}", line_end, program, lines);
  }
  return result;
}

}  // namespace autordc::tuning
