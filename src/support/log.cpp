#include "autordc/support/log.hpp"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <mutex>

#include "autordc/support/files.hpp"
#include "autordc/support/message.hpp"

namespace autordc {
namespace {

// spdlog's file sinks buffer through stdio, which splits long lines. One appending write keeps each line whole
// among the processes of a parallel build.
class AppendingSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit AppendingSink(Descriptor file) : file_(std::move(file)) {}

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    write_all(file_.get(), {line.data(), line.size()});
  }
  void flush_() override {}

 private:
  Descriptor file_;
};

std::optional<std::string> log_path;

std::unique_ptr<spdlog::logger> open_log(const std::string& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file) {
    print_error_output(
        format_message(Severity::Warning, fmt::format("cannot open AUTORDC_LOG {}: {}", path, errno_text()), false));
    return nullptr;
  }

  auto logger = std::make_unique<spdlog::logger>("autordc", std::make_shared<AppendingSink>(std::move(file)));
  logger->set_pattern("%Y-%m-%dT%H:%M:%S.%e [%P] %v");
  return logger;
}

spdlog::logger* logger() {
  static const std::unique_ptr<spdlog::logger> instance = log_path ? open_log(*log_path) : nullptr;
  return instance.get();
}

}  // namespace

// fmt::format ends in this function, which takes seconds to compile, and distributions have no static library of it.
// So only this file has its definition, and keeps it for the others.
[[gnu::used]] std::string (*const kFormatOnce)(fmt::string_view, fmt::format_args) = &fmt::vformat;

void log_to(std::optional<std::string> path) { log_path = std::move(path); }

bool logging() { return logger() != nullptr; }

void log_line(std::string_view text) {
  if (logging()) logger()->log(spdlog::level::info, spdlog::string_view_t(replace_all(text, "\n", " | ")));
}

}  // namespace autordc
