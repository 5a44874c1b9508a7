#include "base/log.h"

#include <spdlog/spdlog.h>

#include <utility>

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

void error(std::string_view subject, const Problem& problem) {
  emit(spdlog::level::err, subject, problem.summary, &problem);
}

}  // namespace rowtide::log
