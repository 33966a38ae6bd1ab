#include "autordc/ptx/program.hpp"

#include <unordered_set>

#include "autordc/support/edits.hpp"

namespace autordc::ptx {
namespace {

Definition definition_of(const Symbol& symbol, const std::vector<Symbol>& symbols) {
  Definition definition{.name = std::string(symbol.name),
                        .kind = symbol.kind,
                        .linkage = symbol.linkage,
                        .signature = std::string(symbol.signature),
                        .directives = std::string(symbol.directives),
                        .body = std::string(symbol.body),
                        .prototype = symbol.prototype,
                        .bytes = symbol.bytes,
                        .callees = {},
                        .mentions = {}};
  if (definition.is_code() && definition.body.empty()) definition.linkage = Linkage::Extern;

  for (const uint32_t mentioned : symbol.mentions) definition.mentions.emplace_back(symbols[mentioned].name);
  for (const Call& call : symbol.calls) {
    if (call.callee) definition.callees.emplace_back(symbols[*call.callee].name);
    definition.calls_through_pointers |= !call.callee;
  }
  sort_unique(definition.callees);
  return definition;
}

void read_other(std::string_view statement, Program& program) {
  Lexer lexer(statement);
  const std::string_view directive = lexer.next();
  const auto rest = [&] { return trim(statement.substr(lexer.offset())); };

  if (directive == ".version") {
    program.version = lexer.next();
  } else if (directive == ".target") {
    program.target = rest();
  } else if (directive == ".file") {
    const size_t number = leading_number(lexer.next());
    program.files[number] = rest();
  } else if (directive == ".section") {
    std::string& contents = program.sections[std::string(lexer.next())];
    if (!lexer.accept('{')) throw FormatError("a section of the PTX is in an unknown form");
    contents += rest().substr(0, rest().size() - 1);
  } else if (directive == ".alias") {
    throw FormatError("the PTX gives a function a second name");
  } else if (directive != ".address_size") {
    program.directives.emplace_back(trim(statement));
  }
}

// The keyword, with a space after it if there is one.
std::string prefix_for(Linkage linkage) {
  return linkage == Linkage::Private ? "" : fmt::format("{} ", keyword_of(linkage));
}

// A declaration must repeat what a caller depends on, such as .noreturn, and may have no launch bounds or pragmas. The
// semicolon of a function's goes on a new line, in case the directives end with a comment.
std::string declaration_of(const Definition& definition, Linkage linkage) {
  const bool keeps_directives = definition.kind == Kind::Function && !contains(definition.directives, ".pragma");
  return fmt::format("{}{}{}{}", prefix_for(linkage), definition.signature,
                     keeps_directives ? definition.directives : "", definition.is_code() ? "\n;\n" : ";\n");
}

// PTX wants a name declared before its use. With these at the top, any function may name any other, whatever their
// order.
void write_prototypes(const Program& program, std::string& text) {
  std::unordered_set<std::string> named;
  for (const Definition& definition : program.definitions) {
    for (std::string& name : definition.uses()) named.insert(std::move(name));
  }

  for (const Definition& definition : program.definitions) {
    if (definition.is_code() && (definition.is_extern() || named.contains(definition.name)))
      text += declaration_of(definition, definition.linkage);
  }
}

// An initialiser may hold the address of another variable, which must then stand before it. After linking it may not,
// so the variables are written depth first, each after those that it mentions. Only a cycle needs a declaration ahead,
// of which ptxas warns.
void write_variables(const Program& program, std::string& text) {
  std::map<std::string_view, const Definition*> unwritten;
  for (const Definition& definition : program.definitions) {
    if (!definition.is_code()) unwritten[definition.name] = &definition;
  }

  std::map<std::string_view, const Definition*> waiting;   // On the path, and not declared yet.
  std::vector<std::pair<const Definition*, size_t>> path;  // Each with how many of its mentions have been followed.
  const auto enter = [&](std::string_view name) {
    if (const auto ahead = waiting.extract(name)) text += declaration_of(*ahead.mapped(), Linkage::Extern);
    if (const auto next = unwritten.extract(name)) path.emplace_back(waiting[next.key()] = next.mapped(), 0);
  };

  for (const Definition& first : program.definitions) {
    for (enter(first.name); !path.empty();) {
      const Definition& variable = *path.back().first;
      if (const size_t followed = path.back().second++; followed < variable.mentions.size()) {
        enter(variable.mentions[followed]);
        continue;
      }
      text += fmt::format("{}{}{}{};\n", prefix_for(variable.linkage), variable.signature,
                          variable.body.empty() ? "" : " ", variable.body);
      waiting.erase(variable.name);
      path.pop_back();
    }
  }
}

std::optional<std::string_view> token_after(std::string_view text, std::string_view directive) {
  for (Lexer lexer(text); !lexer.at_end();) {
    if (lexer.next() == directive) return lexer.next();
  }
  return std::nullopt;
}

void set_number(std::string& text, std::string_view old_number, size_t number) {
  text.replace(static_cast<size_t>(old_number.data() - text.data()), old_number.size(), std::to_string(number));
}

bool rename_all(Strings& names, const Renames& renames) {
  bool changed = false;
  for (std::string& name : names) {
    const auto renamed = renames.find(name);
    if (renamed == renames.end()) continue;
    name = renamed->second;
    changed = true;
  }
  return changed;
}

}  // namespace

void Definition::make_extern() {
  linkage = Linkage::Extern;
  body.clear();
  callees.clear();
  mentions.clear();
  calls_through_pointers = false;
}

void Definition::raise_alignment(size_t alignment) {
  const std::optional<std::string_view> declared = token_after(signature, ".align");
  if (declared && leading_number(*declared) < alignment) set_number(signature, *declared, alignment);
}

// The parser knows the sizes of types, so it is asked for that of the variable without its dimensions.
uint64_t Definition::element_bytes() const {
  const std::string_view scalar = std::string_view(signature).substr(0, signature.find('['));
  return std::max<uint64_t>(parse(fmt::format(".version 1.0\n{};", scalar)).at(0).bytes, 1);
}

void Definition::give_size(uint64_t size) {
  if (is_code() || !signature.ends_with("[]")) return;
  signature.insert(signature.size() - 1, std::to_string(size / element_bytes()));
  bytes = size;
}

void Definition::cap_registers(size_t count) {
  const auto has_directive = [this](std::string_view directive) { return contains(directives, directive); };
  if (!has_directive(".maxnreg") && !has_directive(".maxntid") && !has_directive(".reqntid"))
    directives += fmt::format("\n.maxnreg {}", count);
}

void Definition::lower_register_cap(size_t count) {
  cap_registers(count);
  const std::optional<std::string_view> cap = token_after(directives, ".maxnreg");
  if (cap && leading_number(*cap) > count) set_number(directives, *cap, count);
}

void Program::rename(const Renames& renames) {
  if (renames.empty()) return;
  for (Definition& definition : definitions) {
    const bool renames_callee = rename_all(definition.callees, renames);
    if (rename_all(definition.mentions, renames) || renames_callee)
      definition.body = with_names(definition.body, renames);

    if (const auto renamed = renames.find(definition.name); renamed != renames.end()) {
      definition.signature = with_names(definition.signature, {*renamed});
      definition.name = renamed->second;
    }
  }
}

Program read(std::string_view text) {
  const Statements statements = parse_statements(text);
  Program program;
  for (const std::string_view statement : statements.others) read_other(statement, program);
  if (program.target.empty()) throw FormatError("the PTX has no .target");

  // A variable must stay behind those that its initialiser names, so the order is that of the definitions.
  std::vector<const Symbol*> in_order;
  for (const Symbol& symbol : statements.symbols) in_order.push_back(&symbol);
  std::ranges::sort(in_order, {}, &Symbol::offset);
  for (const Symbol* symbol : in_order) program.definitions.push_back(definition_of(*symbol, statements.symbols));
  return program;
}

std::string write(const Program& program) {
  std::string text = fmt::format(".version {}\n.target {}\n.address_size 64\n", program.version, program.target);
  for (const std::string& directive : program.directives) text += fmt::format("{}\n", directive);
  write_prototypes(program, text);
  write_variables(program, text);

  // A large module's text is most of a link's memory, and must not grow by doubling.
  constexpr size_t kRoomAroundText = 32;
  size_t size = text.size();
  for (const Definition& definition : program.definitions)
    size += definition.signature.size() + definition.directives.size() + definition.body.size() + kRoomAroundText;
  for (const auto& [number, file] : program.files) size += file.size() + kRoomAroundText;
  for (const auto& [name, contents] : program.sections) size += name.size() + contents.size() + kRoomAroundText;
  text.reserve(size);

  for (const Definition& definition : program.definitions) {
    if (!definition.is_code() || definition.is_extern()) continue;
    text += prefix_for(definition.linkage) + definition.signature + definition.directives + '\n';
    text.append(definition.body).append("\n");
  }

  for (const auto& [number, file] : program.files) text += fmt::format(".file {} {}\n", number, file);
  for (const auto& [name, contents] : program.sections)
    text += fmt::format(".section {}\n{{\n{}\n}}\n", name, contents);
  return text;
}

std::string with_names(std::string_view text, const Renames& renames) {
  Edits edits(text);
  for (Lexer lexer(text); !lexer.at_end();) {
    const std::string_view token = lexer.next();
    const bool is_operator = token == "generic" && lexer.is_before('(');  // As in an initialiser's generic(name).
    if (!is_name(token) || lexer.is_at_keyword() || is_operator) continue;
    if (const std::string* name = find_in(renames, token)) edits.replace(token, *name);
  }
  return edits.result();
}

void Definition::rename_addresses(const Renames& renames) {
  if (!is_code()) {
    body = with_names(body, renames);
    return;
  }

  std::string changed;
  for (const Statement& statement : split_body(body)) {
    changed += statement.callee() ? statement.text : with_names(statement.text, renames);
    changed += '\n';
  }
  body = trim(changed);
}

}  // namespace autordc::ptx
