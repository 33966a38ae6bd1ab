#include "autordc/compile/steps/early_host.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "autordc/support/error.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/toolkit/cached_step.hpp"
#include "autordc/toolkit/embedded_fatbin.hpp"
#include "autordc/toolkit/stub.hpp"

namespace autordc {
namespace {

// Asked to pack nothing, fatbinary shows the text that this toolkit puts around the data.
std::string blank_frame(const Context& context, const StepGraph& graph, const fs::path& folder) {
  const Step& pack = graph.step_of(StepKind::Pack);
  const std::optional<fs::path> program = binary_of(graph, pack.words[0]);
  if (!program) throw FormatError("{} is a wrapper", pack.words[0]);

  Strings words{*program, "-64"};
  if (has(pack.words, "--device-c")) words.emplace_back("--device-c");
  return context.step_cache().remember(digest_of("frame", stamp_of(*program), words), [&] {
    const fs::path file = folder / "empty.c";
    words.push_back("--embedded-fatbin=" + file.native());
    if (!context.run({.words = words}).succeeded()) throw FormatError("{} cannot pack nothing", pack.words[0]);
    return EmbeddedFatbin(read_file(file)).frame;
  });
}

}  // namespace

EarlyHost::EarlyHost(const Context& context, const StepGraph& graph)
    : folder_(context.scratch().new_folder()),
      host_text_(graph.step_of(StepKind::HostFrontEnd).output),
      stub_(graph.stub()),
      pipe_(folder_ / "stub.pipe"),
      frame_(blank_frame(context, graph, folder_)) {
  if (mkfifo(pipe_.c_str(), S_IRUSR | S_IWUSR) != 0) throw FormatError("cannot make a named pipe: {}", errno_text());
  fs::create_symlink(pipe_, folder_ / stub_.filename());
  fs::create_symlink(host_text_, folder_ / host_text_.filename());
  write_file(folder_ / fs::path(graph.step_of(StepKind::Pack).output).filename(), frame_);
}

std::string EarlyHost::redirect(std::string_view shell) const {
  return replace_all(shell, host_text_.native(), (folder_ / host_text_.filename()).native());
}

void EarlyHost::offer_stub() {
  if (!stub_text_) {
    std::string text = is_file(stub_) ? read_file(stub_) : "";
    if (!is_whole_stub(text)) return;

    write_file(folder_ / "stub.plain", text);
    fs::rename(folder_ / "stub.plain", folder_ / stub_.filename());
    unsent_ = text;
    stub_text_ = std::move(text);
  }
  if (!unsent_.empty()) feed_pipe();
}

void EarlyHost::feed_pipe() {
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

bool EarlyHost::has_read(std::string_view fatbin_frame) const {
  return fatbin_frame == frame_ && stub_text_ == read_file(stub_);
}

}  // namespace autordc
