#include "autordc/compile/early_host.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "autordc/support/error.hpp"
#include "autordc/toolkit/embedded_fatbin.hpp"
#include "autordc/toolkit/stub.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

const Step& step_of_kind(const StepGraph& graph, StepKind kind) {
  return *std::ranges::find(graph.steps, kind, &Step::kind);
}

// Asked to pack nothing, fatbinary shows the text that this toolkit puts around the data.
std::optional<std::string> empty_fatbin(const Context& context, const StepGraph& graph, const fs::path& folder) {
  const Step& pack = step_of_kind(graph, StepKind::Pack);
  const bool keeps_assembly_as_text = std::ranges::any_of(graph.steps.back().words, [](const std::string& word) {
    return starts_with_any(word, {"-flto", "-fembed-bitcode", "-emit-llvm"}) || word == "-S";
  });
  if (keeps_assembly_as_text || has(pack.words, "--device-c")) return std::nullopt;

  const fs::path file = folder / "empty.c";
  const Outcome outcome =
      context.run({.words = {"/bin/sh", "-c", cat(pack.words[0], " -64 --embedded-fatbin=", file.native())},
                   .environment = graph.environment});
  return outcome.succeeded() ? std::optional(read_file(file)) : std::nullopt;
}

}  // namespace

Gate::Gate(fs::path path) : path_(std::move(path)), pipe_(path_.native() + ".pipe") {
  if (mkfifo(pipe_.c_str(), S_IRUSR | S_IWUSR) != 0) throw FormatError("cannot make a named pipe: ", errno_text());
  fs::create_symlink(pipe_, path_);
}

void Gate::open(std::string text) {
  const fs::path plain = path_.native() + ".plain";
  write_file(plain, text);
  fs::rename(plain, path_);
  unsent_ = std::move(text);
}

void Gate::feed() {
  if (unsent_.empty()) return;

  // Opening the pipe fails until a reader has come.
  if (!writer_) {
    writer_ = Descriptor(::open(pipe_.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (!writer_) return;
    own_reader_ = Descriptor(::open(pipe_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  }

  const ssize_t count = write(writer_.get(), unsent_.data(), unsent_.size());
  if (count > 0) unsent_.erase(0, static_cast<size_t>(count));
  if (unsent_.empty()) writer_ = Descriptor();
}

bool EarlyHost::is_possible(const StepGraph& graph) {
  if (!graph.host_compile || std::ranges::count(graph.steps, StepKind::Pack, &Step::kind) != 1) return false;

  const std::optional<fs::path> compiler =
      find_program(graph.steps.back().words[0], split(graph.environment.at("PATH").value_or(""), ':'));
  return compiler && is_compiler_name(real_path(*compiler).filename().native()) &&
         !MappedFile(*compiler).bytes().starts_with("#!");
}

EarlyHost::EarlyHost(const Context& context, const StepGraph& graph)
    : folder_(context.scratch().new_folder()),
      host_text_(step_of_kind(graph, StepKind::HostFrontEnd).output),
      stub_(graph.steps[*graph.stub_writer].value_of("--stub_file_name")),
      fatbin_(step_of_kind(graph, StepKind::Pack).output),
      empty_fatbin_(empty_fatbin(context, graph, folder_)),
      stub_gate_(folder_ / stub_.filename()) {
  fs::create_symlink(host_text_, folder_ / host_text_.filename());

  if (!empty_fatbin_) {
    fatbin_gate_.emplace(folder_ / fatbin_.filename());
  } else {
    fatbin_gate_.emplace(folder_ / "gate.s");
    write_file(folder_ / fatbin_.filename(), with_data_from(*empty_fatbin_, folder_ / "gate.s"));
  }
}

std::string EarlyHost::redirect(std::string_view shell) const {
  return replace_all(shell, host_text_.native(), (folder_ / host_text_.filename()).native());
}

// The front end writes the stub before it starts to optimise, which is most of its time.
void EarlyHost::offer_stub() {
  if (!stub_text_) {
    std::string text = is_file(stub_) ? read_file(stub_) : "";
    if (!is_whole_stub(text)) return;
    stub_gate_.open(text);
    stub_text_ = std::move(text);
  }

  stub_gate_.feed();
}

bool EarlyHost::offer_fatbin() {
  if (!std::exchange(has_fatbin_, true)) {
    const std::string text = read_file(fatbin_);
    if (stub_text_ != read_file(stub_)) return false;
    if (empty_fatbin_ && with_data_from(*empty_fatbin_, "") != with_data_from(text, "")) return false;

    // A fatbin can be far too large for a pipe, so only its name goes through.
    const bool is_read_as_c = !empty_fatbin_;
    const fs::path data = folder_ / (is_read_as_c ? "fatbin.h" : "fatbin.s");
    write_file(data, is_read_as_c ? text : data_as_assembly(text));
    fatbin_gate_->open(cat(is_read_as_c ? '#' : '.', "include \"", data.native(), "\"\n"));
  }

  fatbin_gate_->feed();
  return true;
}

}  // namespace autordc
