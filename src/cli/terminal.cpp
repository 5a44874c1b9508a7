#include "cli/terminal.h"

#include <absl/time/clock.h>
#include <fmt/core.h>
#include <spdlog/sinks/base_sink-inl.h>  // The library holds the sink only for its own mutexes.
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/log.h"
#include "base/mutex.h"
#include "cli/output.h"
#include "hub/json.h"

namespace rowtide::cli::terminal {
namespace {

// The log's sink. It erases the live lines before each log line, and draws them again below it.
class Screen final : public spdlog::sinks::base_sink<Mutex> {
 public:
  void show(const std::vector<std::string>& lines) {
    const Lock lock(mutex_);
    const std::string erase = erase_live();
    live_.clear();
    // With wrapping off, a long line still takes one row.
    for (const std::string& line : lines) live_ += "\x1b[?7l" + printable(line) + "\x1b[?7h\n";
    live_rows_ = lines.size();
    write(erase + live_);
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    mutex_.assume_held();  // base_sink takes it.
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    write(erase_live() + printable({line.data(), line.size()}) + live_);
  }
  void flush_() override {}

  std::string erase_live() const REQUIRES(mutex_) {
    return live_rows_ == 0 ? "" : fmt::format("\x1b[{}F\x1b[J", live_rows_);
  }

  // A closed standard error is no reason to stop replicating.
  static void write(const std::string& text) {
    static_cast<void>(std::fputs(text.c_str(), stderr));
  }

  std::string live_ GUARDED_BY(mutex_);
  std::size_t live_rows_ GUARDED_BY(mutex_) = 0;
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

bool is_verbose() { return spdlog::should_log(spdlog::level::debug); }

std::size_t rows() {
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0) return 24;
  return window.ws_row;
}

void show(const std::vector<std::string>& lines) { screen()->show(lines); }

void log_as_json() {
  log::divert([](const log::Line& line) {
    Json entry{{"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())},
               {"level", line.level},
               {"subject", line.subject},
               {"message", line.message}};
    if (line.problem != nullptr) entry["problem"] = *line.problem;
    // One call, so that the lines of two threads do not mix.
    static_cast<void>(std::fputs((hub::to_line(entry) + "\n").c_str(), stderr));
  });
}

}  // namespace rowtide::cli::terminal
