#include "cli/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "base/log.h"
#include "base/stop.h"
#include "cli/output.h"
#include "cli/terminal.h"

namespace rowtide::cli {
namespace {

using namespace std::chrono_literals;
using State = EntityStatus::State;

constexpr std::size_t bar_width = 20;

std::string label_of(const EntityStatus& status) {
  return fmt::format("{} -> {}", rowtide::to_string(status.table), status.target);
}

std::string bar(const EntityStatus& status) {
  // The estimate may be low, and a full bar must mean that the copy is done.
  const std::uint64_t percent =
      std::min<std::uint64_t>(99, status.rows_copied * 100 / std::max(status.rows_expected, 1UL));
  std::string cells;
  for (std::size_t cell = 0; cell < bar_width; ++cell) {
    cells += cell < percent * bar_width / 100 ? "█" : "░";
  }
  return fmt::format("{} {:2}%", cells, percent);
}

std::string progress_text(const EntityMetrics& entity) {
  const EntityStatus& status = entity.status;
  const auto rate = static_cast<std::uint64_t>(entity.per_second);
  if (status.problem) return status.problem->summary;
  if (status.wait) return status.wait->summary;
  if (status.state == State::hold) return std::string(to_string(status.reason));
  std::string text;
  if (status.state == State::copying) {
    text = fmt::format("{} rows, {} rows/s", grouped(status.rows_copied), grouped(rate));
    if (status.rows_expected > status.rows_copied && rate > 0) {
      const std::uint64_t left = (status.rows_expected - status.rows_copied) / rate;
      text += fmt::format(", {}:{:02} left", left / 60, left % 60);
    }
  } else {
    text = fmt::format("{} rows, {} changes, {}/s, lag {}", grouped(status.rows_copied),
                       grouped(status.changes_applied), grouped(rate),
                       status.lag ? fmt::format("{} ms", status.lag->count()) : "unknown");
  }
  if (status.quarantined > 0)
    text += fmt::format(", {} in quarantine", grouped(status.quarantined));
  if (status.state == State::active && status.is_in_step == false) text += ", out of step";
  return text;
}

void draw(std::vector<EntityMetrics> shown) {
  const std::size_t total = shown.size();
  const std::size_t room = std::max<std::size_t>(terminal::rows(), 4) - 3;
  // Where not all entities fit, the ones that need attention or are copying come first.
  if (total > room) {
    std::ranges::stable_partition(shown, [](const EntityMetrics& one) {
      return one.status.attention != Attention::none || one.status.state == State::copying;
    });
    shown.resize(room);
  }
  std::size_t width = 0;
  for (const EntityMetrics& one : shown) width = std::max(width, label_of(one.status).size());

  std::vector<std::string> lines;
  for (const EntityMetrics& one : shown) {
    const EntityStatus& status = one.status;
    std::string& line = lines.emplace_back(
        fmt::format("{:{}}  {:7}  {}{}", label_of(status), width, to_string(status.state),
                    status.state == State::copying ? bar(status) + "  " : "", progress_text(one)));
    std::ranges::replace(line, '\n', ' ');
  }
  if (shown.size() < total) lines.push_back(fmt::format("and {} more", total - shown.size()));
  terminal::show(lines);
}

}  // namespace

ProgressDisplay::ProgressDisplay(std::function<PipelineStatus()> read)
    : read_(std::move(read)), thread_([this](Stop stop) { show_until(stop); }) {}

Metrics ProgressDisplay::metrics() {
  const Lock lock(mutex_);
  PipelineStatus status = read_();
  std::vector<EntityKey> keys;
  std::vector<std::uint64_t> quarantined;
  for (const EntityStatus& one : status.entities) {
    keys.push_back({one.table, one.target});
    quarantined.push_back(one.quarantined);
  }
  tracker_.observe(std::move(status), true);
  // The tracker takes this count from its owner for an entity whose copy has ended.
  for (std::size_t place = 0; place < keys.size(); ++place)
    tracker_.set_quarantined(keys[place], quarantined[place]);
  return tracker_.metrics(keys);
}

void ProgressDisplay::show_until(Stop stop) {
  const bool is_interactive = terminal::is_interactive();
  std::map<std::string, std::uint64_t> logged_counts;
  for (int round = 1; sleep_unless_stopped(is_interactive ? 200ms : 1000ms, stop); ++round) {
    const std::vector<EntityMetrics> entities = metrics().entities;
    if (is_interactive) draw(entities);
    if (!is_interactive && round % 10 == 0) {
      for (const EntityMetrics& one : entities) {
        const std::string label = label_of(one.status);
        const std::uint64_t count = one.status.rows_copied + one.status.changes_applied;
        const bool has_moved = std::exchange(logged_counts[label], count) != count;
        if (has_moved || one.status.attention == Attention::behind)
          log::info(label, progress_text(one));
      }
    }
    const Lock lock(mutex_);
    tracker_.tick(MetricsTracker::Clock::now());
  }
  terminal::show({});
}

}  // namespace rowtide::cli
