#include "autordc/ptx/linker.hpp"

#include <array>
#include <unordered_set>
#include <utility>

#include "autordc/binary/target.hpp"
#include "autordc/support/edits.hpp"
#include "autordc/support/graph.hpp"

namespace autordc::ptx {
namespace {

struct Place {
  size_t part;
  size_t index;

  auto operator<=>(const Place&) const = default;
};

std::pair<size_t, size_t> version_number(std::string_view version) {
  return {leading_number(version), leading_number(version.substr(version.find('.') + 1))};
}

// A .loc names a file by its number, and so does the inlined_at in it.
std::string with_file_numbers(std::string_view body, const std::map<size_t, size_t>& numbers) {
  Edits edits(body);
  for (Lexer lexer(body); !lexer.at_end();) {
    if (!is_one_of(lexer.next(), {".loc", "inlined_at"})) continue;
    const std::string_view old_number = lexer.next();
    if (!is_digit(old_number[0])) continue;
    if (const size_t* number = find_in(numbers, leading_number(old_number)))
      edits.replace(old_number, std::to_string(*number));
  }
  return edits.result();
}

// The labels in the sections of line information. They are global to a PTX text, so two parts' labels can clash.
Strings labels_in(const Program& program) {
  Strings labels;
  for (const auto& [name, contents] : program.sections) {
    for (Lexer lexer(contents); !lexer.at_end();) {
      if (const std::string_view token = lexer.next(); is_name(token) && lexer.accept(':')) labels.emplace_back(token);
    }
  }
  return labels;
}

// Resolves each name, keeps what the roots lead to, gives each kept definition a name of its own, and then moves the
// parts into one program.
class Linker {
 public:
  explicit Linker(std::vector<Program> parts) : parts_(std::move(parts)), indices_(parts_.size()) {
    for (size_t part = 0; part < parts_.size(); ++part) {
      for (size_t index = 0; index < parts_[part].definitions.size(); ++index) add_candidate({part, index});
    }
  }

  Program run(const Strings& roots) {
    std::vector<Place> root_places;
    for (const std::string& name : roots) {
      if (const auto found = prevailing_.find(name); found != prevailing_.end()) root_places.push_back(found->second);
    }
    kept_ = reachable(root_places, [this](Place user) { return references(user); });
    const std::vector<Renames> renames = choose_names(root_places);

    Program linked;
    for (size_t part = 0; part < parts_.size(); ++part) add_part(part, renames[part], linked);
    return linked;
  }

 private:
  [[nodiscard]] const Definition& at(Place place) const { return parts_[place.part].definitions[place.index]; }

  // Finds the definition that prevails for each name. A private one can prevail too, but only so that a root may name
  // it: `resolve` never leads another part to it.
  void add_candidate(Place place) {
    const auto rank = [this](Place candidate) {
      constexpr std::array kOrder{Linkage::Visible, Linkage::Weak, Linkage::Private, Linkage::Extern};
      return std::ranges::find(kOrder, at(candidate).linkage) - kOrder.begin();
    };

    indices_[place.part][at(place).name] = place.index;
    Place& best = prevailing_.try_emplace(at(place).name, place).first->second;
    if (rank(place) < rank(best)) best = place;
    if (at(place).is_extern()) first_extern_.try_emplace(at(place).name, place);
  }

  // What a part means by one of its own definitions or declarations. The declarations of a name that nothing defines
  // become one. Those of dynamic shared memory do not, as each part's may have another alignment.
  [[nodiscard]] Place resolve(Place own) const {
    const Definition& definition = at(own);
    if (definition.linkage == Linkage::Private || definition.linkage == Linkage::Visible) return own;

    const Place best = prevailing_.at(definition.name);
    if (at(best).linkage == Linkage::Visible || at(best).linkage == Linkage::Weak) return best;
    return definition.is_dynamic_shared() ? own : first_extern_.at(definition.name);
  }

  // Each has the name by which `user` refers to it.
  [[nodiscard]] std::vector<Place> references(Place user) const {
    std::vector<Place> places;
    for (const std::string& name : at(user).uses())
      places.push_back(resolve({user.part, indices_[user.part].at(name)}));
    return places;
  }

  std::string new_name(const std::string& name, size_t part) {
    std::string changed = fmt::format("{}$part{}", name, part);
    while (prevailing_.contains(changed) || !used_names_.insert(changed).second) changed += '$';
    return changed;
  }

  // For each part, what the names in its text must become. The first to ask for a name keeps it: the roots, which are
  // in `in_order` on entry, then what other code can name, and private definitions last.
  std::vector<Renames> choose_names(std::vector<Place> in_order) {
    const auto is_local = [this](Place place) {
      return at(place).linkage == Linkage::Private || at(place).is_dynamic_shared();
    };
    std::ranges::remove_copy_if(kept_, std::back_inserter(in_order), is_local);
    std::ranges::copy_if(kept_, std::back_inserter(in_order), is_local);

    std::map<Place, std::string> names;
    for (const Place place : in_order) {
      const auto [name, is_new] = names.try_emplace(place, at(place).name);
      if (is_new && !used_names_.insert(name->second).second) name->second = new_name(name->second, place.part);
    }

    std::vector<Renames> renames(parts_.size());
    for (const Place user : kept_) {
      std::vector<Place> named = references(user);
      named.insert(named.begin(), user);
      for (const Place meant : named) {
        if (names.at(meant) != at(meant).name) renames[user.part][at(meant).name] = names.at(meant);
      }
    }
    return renames;
  }

  // Each part numbers its source files, and names its labels, without regard to the others.
  void add_line_information(size_t part, Program& linked) {
    Program& own = parts_[part];
    std::map<size_t, size_t> numbers;
    for (const auto& [number, file] : own.files) {
      const size_t chosen = file_numbers_.try_emplace(file, file_numbers_.size() + 1).first->second;
      linked.files[chosen] = file;
      if (chosen != number) numbers[number] = chosen;
    }

    Renames labels;
    for (const std::string& label : labels_in(own)) {
      if (!used_names_.insert(label).second) labels[label] = new_name(label, part);
    }
    for (const auto& [name, contents] : own.sections) linked.sections[name] += with_names(contents, labels) + '\n';

    for (Definition& definition : own.definitions) {
      if (!definition.is_code()) continue;
      if (!numbers.empty()) definition.body = with_file_numbers(definition.body, numbers);
      if (!labels.empty()) definition.body = with_names(definition.body, labels);
    }
  }

  // The linked program needs the newest version and target of any part.
  void add_part(size_t part, const Renames& renames, Program& linked) {
    Program& own = parts_[part];
    if (part == 0 || version_number(own.version) > version_number(linked.version)) linked.version = own.version;
    if (part == 0 || is_older(Architecture::named(linked.target), Architecture::named(own.target)))
      linked.target = own.target;
    for (const std::string& directive : own.directives) {
      if (!has(linked.directives, directive)) linked.directives.push_back(directive);
    }

    std::vector<Definition> all = std::exchange(own.definitions, {});
    for (size_t index = 0; index < all.size(); ++index) {
      all[index].origin = part;
      if (kept_.contains({part, index})) own.definitions.push_back(std::move(all[index]));
    }

    own.rename(renames);
    add_line_information(part, linked);
    std::ranges::move(own.definitions, std::back_inserter(linked.definitions));
  }

  std::vector<Program> parts_;
  std::vector<std::unordered_map<std::string, size_t>> indices_;  // By part and name.
  std::unordered_map<std::string, Place> prevailing_;             // By name.
  std::unordered_map<std::string, Place> first_extern_;
  std::set<Place> kept_;
  std::unordered_set<std::string> used_names_;
  std::map<std::string, size_t> file_numbers_;
};

}  // namespace

Program link(std::vector<Program> parts, const Strings& roots) { return Linker(std::move(parts)).run(roots); }

Strings visible_names(const std::vector<Program>& parts) {
  Strings names;
  for (const Program& part : parts) {
    for (const Definition& definition : part.definitions) {
      if (!definition.is_extern() && (definition.kind == Kind::Kernel || definition.linkage != Linkage::Private))
        names.push_back(definition.name);
    }
  }
  return names;
}

}  // namespace autordc::ptx
