#include "cli/terminal.h"

#include <fmt/core.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "base/log.h"
#include "cli/text.h"

namespace rowtide::cli::terminal {
namespace {

class Screen final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void show(const std::vector<std::string>& lines) {
    const std::lock_guard lock(mutex_);
    const std::string erase = erase_live();
    live_.clear();
    // With wrapping off, a long line still takes one row.
    for (const std::string& line : lines) live_ += "\x1b[?7l" + printable(line) + "\x1b[?7h\n";
    live_rows_ = lines.size();
    write(erase + live_);
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    write(erase_live() + printable({line.data(), line.size()}) + live_);
  }
  void flush_() override {}

  std::string erase_live() const {
    return live_rows_ == 0 ? "" : fmt::format("\x1b[{}F\x1b[J", live_rows_);
  }

  // A closed standard error is no reason to stop replicating.
  static void write(const std::string& text) {
    static_cast<void>(std::fputs(text.c_str(), stderr));
  }

  std::string live_;
  std::size_t live_rows_ = 0;
};

const std::shared_ptr<Screen>& screen() {
  static const auto only = std::make_shared<Screen>();
  return only;
}

}  // namespace

void start_logging(bool verbose) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("rowtide", screen()));
  spdlog::set_pattern(is_interactive() ? "%T %-7l %v" : "%Y-%m-%dT%T.%e%z %-7l %v");
  spdlog::set_level(verbose ? spdlog::level::debug : spdlog::level::info);
}

bool is_interactive() {
  if (log::is_diverted()) return false;
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

Size size() {
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0) return {};
  return {window.ws_row, window.ws_col};
}

void show(const std::vector<std::string>& lines) { screen()->show(lines); }

}  // namespace rowtide::cli::terminal
