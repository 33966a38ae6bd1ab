#include "autordc/twin/unused_options.hpp"

#include <atomic>
#include <deque>
#include <span>

#include "autordc/support/log.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/toolkit/mentions.hpp"
#include "autordc/twin/recipe.hpp"

namespace autordc {
namespace {

// A macro or a folder that a recipe could do without.
struct Item {
  std::string option;  // For a folder of a variable, NAME=folder.
  std::optional<std::string> macro{};
  std::string value{};  // The macro's, or the folder.
};

// Of NAME=a:b. An empty one means the current folder.
std::vector<Item> folders_in(const std::string& variable) {
  const size_t value_at = variable.find('=') + 1;
  std::vector<Item> items;
  for (size_t start = value_at; start > 0; start = variable.find(':', start) + 1) {
    std::string folder = variable.substr(start, variable.find(':', start) - start);
    if (folder.empty()) folder.push_back('.');
    items.push_back({.option = variable.substr(0, value_at) + folder, .value = folder});
  }
  return items;
}

// nvcc's own macros, and the times that a recipe fixes, tell nothing of the build.
std::optional<Item> item_of(const std::string& option) {
  for (const std::string_view prefix : {"-I", "-isystem", "-iquote", "-idirafter"}) {
    if (option.starts_with(prefix)) return Item{.option = option, .value = option.substr(prefix.size())};
  }
  if (!starts_with_any(option, {"-D", "-U"})) return std::nullopt;

  const std::string macro = option.substr(2, option.find_first_of("=( ") - 2);
  if (starts_with_any(macro, {"__CUDA", "__NV", "__TIME__", "__TIMESTAMP__", "__DATE__", "CUDA_DOUBLE_MATH"}))
    return std::nullopt;
  return Item{option, macro, contains(option, "=") ? option.substr(option.find('=') + 1) : ""};
}

std::vector<Item> items_of(const Recipe& recipe) {
  std::vector<Item> items;
  for (const std::string& option : recipe.preprocessor_options) {
    if (const std::optional<Item> item = item_of(option)) items.push_back(*item);
  }
  for (const std::string& variable : recipe.environment) append(items, folders_in(variable));
  return items;
}

Strings options_without(Strings options, const Strings& dropped) {
  std::erase_if(options, [&dropped](const std::string& option) { return has(dropped, option); });
  return options;
}

Environment variables_without(const Recipe& recipe, const Strings& dropped) {
  Environment variables;
  for (const std::string& variable : recipe.environment) {
    Strings kept;
    for (const Item& folder : folders_in(variable)) {
      if (!has(dropped, folder.option)) kept.push_back(folder.value);
    }
    variables[variable.substr(0, variable.find('='))] = join(kept, ":");
  }
  return variables;
}

// A value may be the name of another macro.
Strings macros_of(const std::vector<Item>& items) {
  constexpr size_t kLongestName = 64;
  Strings macros;
  for (const Item& item : items) {
    if (item.macro) macros.push_back(*item.macro);
    if (is_plain(item.value) && item.value.size() <= kLongestName) macros.push_back(item.value);
  }
  return macros;
}

enum class Use { None, InDoubt, Sure };

// What the preprocessor has read and written.
class Traces {
 public:
  Traces(const std::vector<Transcript>& compiles, const std::vector<Item>& items) : mentions_(macros_of(items)) {
    for (const Transcript& compile : compiles) {
      ToolkitHeaders toolkits(compile);
      for (const fs::path& text : compile.preprocessed_texts())
        read_files_of(texts_.emplace_back(text).bytes(), toolkits);
    }

    for (const Item& item : items) {
      if (item.value.size() <= 1 || mentions_.names(item.value)) harmless_values_.insert(item.value);
    }
    for (const Item& item : items) {
      if (item.macro) mentions_.read_directive(item.value);
    }
    for (const std::string& option : repeatable_options(compiles[0].device_passes()[0].preprocessor_words)) {
      for (const std::string_view prefix : {"-include", "-imacros"}) {
        if (option.starts_with(prefix)) mentions_.read_directive(fmt::format("<{}>", option.substr(prefix.size())));
      }
    }
  }

  [[nodiscard]] Use use_of(const Item& item) const {
    const Use use = item.macro ? use_of_macro(item) : use_of_folder(item.value);
    return use == Use::None && !is_complete_ ? Use::InDoubt : use;
  }

 private:
  void read_files_of(std::string_view text, ToolkitHeaders& toolkits) {
    for (const IncludedFile& file : included_files(text)) {
      if (!files_.insert(file.name).second) continue;
      if (file.name != source_of(text)) headers_.push_back(file.name);

      is_complete_ &= is_file(file.name);
      if (!is_file(file.name)) continue;

      const bool is_standard = file.is_system_header && toolkits.is_beside_implicit_header(file.name);
      mentions_.read_source(MappedFile(file.name).bytes(),
                            is_standard || toolkits.contains(file.name) ? Author::Implementation : Author::User);
    }
  }

  // gcc may name a system header by its real path. A sysroot is not followed here.
  [[nodiscard]] Use use_of_folder(const fs::path& folder) const {
    for (const fs::path& start : {folder / "", real_path(folder) / ""}) {
      const auto is_inside = [&start](const std::string& header) { return header.starts_with(start.native()); };
      if (std::ranges::any_of(headers_, is_inside)) return Use::Sure;
    }
    return starts_with_any(folder.native(), {"=", "$"}) || mentions_.names_file_in(folder) ? Use::InDoubt : Use::None;
  }

  // A name that is left in the text stands in a #pragma, which the host compiler may yet expand.
  [[nodiscard]] Use use_of_macro(const Item& item) const {
    if (!mentions_.names(*item.macro))
      return !is_plain(*item.macro) || mentions_.can_paste(*item.macro) ? Use::InDoubt : Use::None;

    const auto shows_it = [&item](const MappedFile& text) {
      return contains(text.bytes(), item.value) || count_word(text.bytes(), *item.macro) > 0;
    };
    return harmless_values_.contains(item.value) || std::ranges::any_of(texts_, shows_it) ? Use::Sure : Use::InDoubt;
  }

  Mentions mentions_;
  std::deque<MappedFile> texts_;
  std::set<std::string> files_;
  Strings headers_;
  std::set<std::string> harmless_values_;  // Too short to tell anything, or a word of the source.
  bool is_complete_ = true;
};

bool is_same_text(const Transcript& compile, const fs::path& one, const fs::path& other) {
  return MappedFile(one).bytes() == MappedFile(other).bytes() ||
         digest_sources(compile, {one}).timeless == digest_sources(compile, {other}).timeless;
}

bool gives_same_texts(const Context& context, const Transcript& compile, const Recipe& recipe, const Strings& dropped) {
  const Environment variables = variables_without(recipe, dropped);
  const std::vector<fs::path> texts = compile.preprocessed_texts();
  const fs::path folder = context.scratch().new_folder();
  std::atomic<bool> differs = false;
  for_each_in_parallel(texts.size(), [&](size_t index) {
    const Strings own_words = compile.preprocessor_words(texts[index]);
    const fs::path trial = folder / fmt::format("{}.ii", index);
    Strings words{recipe.host_compiler, "-w"};
    append(words, options_without(repeatable_options(own_words), dropped));
    append(words, {"-E", own_words[own_words.size() - 3], "-o", trial});

    const bool has_run = !differs && context.run({.words = words, .environment = variables}).succeeded();
    if (!has_run || !is_same_text(compile, trial, texts[index])) differs = true;
  });
  return !differs;
}

// Adds to `dropped` those of `doubts` that make no difference. Mostly none of them does, so all are tried at once.
void settle(const std::function<bool(const Strings&)>& can_drop, std::span<const std::string> doubts,
            Strings& dropped) {
  Strings more = dropped;
  more.insert(more.end(), doubts.begin(), doubts.end());
  if (doubts.empty() || can_drop(more)) {
    dropped = std::move(more);
  } else if (doubts.size() > 1) {
    settle(can_drop, doubts.first(doubts.size() / 2), dropped);
    settle(can_drop, doubts.subspan(doubts.size() / 2), dropped);
  }
}

}  // namespace

void drop_unused_options(const Context& context, const std::vector<Transcript>& compiles, Recipe& recipe) {
  const std::vector<Item> items = items_of(recipe);
  if (items.empty()) return;

  const Traces traces(compiles, items);
  Strings dropped;
  Strings doubts;
  for (const Item& item : items) {
    const Use use = traces.use_of(item);
    if (use == Use::None) dropped.push_back(item.option);
    if (use == Use::InDoubt) doubts.push_back(item.option);
  }

  const auto can_drop = [&](const Strings& options) {
    return std::ranges::all_of(
        compiles, [&](const Transcript& compile) { return gives_same_texts(context, compile, recipe, options); });
  };
  if (!doubts.empty()) log("the preprocessor runs again, to see whether it needs {}", join(doubts, " "));
  settle(can_drop, doubts, dropped);

  recipe.preprocessor_options = options_without(recipe.preprocessor_options, dropped);
  const Environment variables = variables_without(recipe, dropped);
  recipe.environment.clear();
  for (const auto& [name, folders] : variables) {
    if (!folders->empty()) recipe.environment.push_back(fmt::format("{}={}", name, *folders));
  }
}

}  // namespace autordc
