#include "base/log.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <map>
#include <utility>

#include "base/mutex.h"

namespace rowtide::log {
namespace {

void (*diversion)(const Line&) = nullptr;
thread_local std::string own_pipeline;

void emit(spdlog::level::level_enum level, std::string_view about, std::string_view message,
          const Problem* problem = nullptr) {
  if (!spdlog::should_log(level)) return;
  const std::string subject = (own_pipeline.empty() ? "" : own_pipeline + '/').append(about);
  const auto name = spdlog::level::to_string_view(level);
  if (is_diverted()) return diversion({{name.data(), name.size()}, subject, message, problem});
  spdlog::log(level, "{}: {}", subject, problem != nullptr ? to_string(*problem) : message);
}

// Counts the warnings of each pipeline and code, and starts again after a quiet minute.
class WarningCounts {
 public:
  int add(const std::string& code) {
    const auto now = std::chrono::steady_clock::now();
    const Lock lock(mutex_);
    Burst& burst = bursts_[{own_pipeline, code}];
    if (now - std::exchange(burst.latest, now) > std::chrono::minutes(1)) burst.count = 0;
    return ++burst.count;
  }

 private:
  struct Burst {
    std::chrono::steady_clock::time_point latest;
    int count = 0;
  };

  Mutex mutex_;
  std::map<std::pair<std::string, std::string>, Burst> bursts_ GUARDED_BY(mutex_);
};

}  // namespace

void divert(void (*write)(const Line&)) { diversion = write; }

bool is_diverted() { return diversion != nullptr; }

void set_pipeline(std::string name) { own_pipeline = std::move(name); }

const std::string& pipeline() { return own_pipeline; }

void debug(std::string_view subject, std::string_view message) {
  emit(spdlog::level::debug, subject, message);
}

void info(std::string_view subject, std::string_view message) {
  emit(spdlog::level::info, subject, message);
}

void warn(std::string_view subject, const Problem& problem) {
  emit(spdlog::level::warn, subject, problem.summary, &problem);
}

void warn_sparingly(std::string_view subject, const Problem& problem) {
  constexpr int most_shown = 5;
  static WarningCounts counts;
  const int count = counts.add(problem.code);
  if (count == most_shown + 1) {
    warn("pipeline", {.code = problem.code,
                      .summary = "More warnings of this kind are left out of the log.",
                      .fix = "`rowtide check --verbose` lists each."});
  }
  emit(count <= most_shown ? spdlog::level::warn : spdlog::level::debug, subject, problem.summary,
       &problem);
}

void error(std::string_view subject, const Problem& problem) {
  emit(spdlog::level::err, subject, problem.summary, &problem);
}

}  // namespace rowtide::log
