#include "cli/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/log.h"
#include "base/stop.h"
#include "cli/terminal.h"
#include "cli/text.h"

namespace rowtide::cli {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;
using State = EntityStatus::State;

constexpr auto redraw_interval = 200ms;
constexpr auto log_interval = 10s;
constexpr std::size_t bar_width = 20;

// Rows and changes a second, smoothed over about two seconds.
class Rate {
 public:
  // Returns whether the count has moved.
  bool update(const EntityStatus& status, Seconds elapsed) {
    const std::uint64_t count = status.rows_copied + status.changes_applied;
    const double latest = static_cast<double>(count - count_) / elapsed.count();
    const double weight = count_ == 0 ? 1 : 1 - std::exp(-elapsed.count() / 2);
    per_second_ += weight * (latest - per_second_);
    return std::exchange(count_, count) != count;
  }

  std::uint64_t per_second() const { return static_cast<std::uint64_t>(per_second_); }

 private:
  std::uint64_t count_ = 0;
  double per_second_ = 0;
};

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

std::string metrics(const EntityStatus& status, const Rate& rate) {
  if (status.problem) return status.problem->summary;
  if (status.state == State::hold) return status.reason;
  std::string text;
  if (status.state == State::copying) {
    text =
        fmt::format("{} rows, {} rows/s", grouped(status.rows_copied), grouped(rate.per_second()));
    if (status.rows_expected > status.rows_copied && rate.per_second() > 0) {
      const std::uint64_t left = (status.rows_expected - status.rows_copied) / rate.per_second();
      text += fmt::format(", {}:{:02} left", left / 60, left % 60);
    }
  } else {
    text = fmt::format("{} rows, {} changes, {}/s, lag {} ms", grouped(status.rows_copied),
                       grouped(status.changes_applied), grouped(rate.per_second()),
                       std::max(status.lag, 0ms).count());
  }
  if (status.quarantined > 0)
    text += fmt::format(", {} in quarantine", grouped(status.quarantined));
  return text;
}

void draw(const std::vector<EntityStatus>& statuses, const std::vector<Rate>& rates) {
  // Where not all fit, those that need attention or are copying come first.
  std::vector<std::size_t> shown(statuses.size());
  std::iota(shown.begin(), shown.end(), 0);
  const std::size_t room = std::max<std::size_t>(terminal::size().rows, 4) - 3;
  if (shown.size() > room) {
    std::ranges::stable_partition(shown, [&](std::size_t index) {
      return statuses[index].problem || statuses[index].state == State::copying;
    });
    shown.resize(room);
  }
  std::size_t width = 0;
  for (const std::size_t index : shown) width = std::max(width, label_of(statuses[index]).size());

  std::vector<std::string> lines;
  for (const std::size_t index : shown) {
    const EntityStatus& status = statuses[index];
    std::string& line = lines.emplace_back(fmt::format(
        "{:{}}  {:7}  {}{}", label_of(status), width, to_string(status.state),
        status.state == State::copying ? bar(status) + "  " : "", metrics(status, rates[index])));
    std::ranges::replace(line, '\n', ' ');
  }
  if (shown.size() < statuses.size()) {
    lines.push_back(fmt::format("and {} more", statuses.size() - shown.size()));
  }
  terminal::show(lines);
}

}  // namespace

std::jthread show_progress(std::function<std::vector<EntityStatus>()> statuses) {
  return std::jthread([read = std::move(statuses)](Stop stop) {
    const bool is_interactive = terminal::is_interactive();
    const std::chrono::milliseconds interval = is_interactive ? redraw_interval : log_interval;
    std::vector<Rate> rates;
    while (sleep_unless_stopped(interval, stop)) {
      const std::vector<EntityStatus> now = read();
      rates.resize(now.size());
      for (std::size_t index = 0; index < now.size(); ++index) {
        if (rates[index].update(now[index], interval) && !is_interactive) {
          log::info(label_of(now[index]), metrics(now[index], rates[index]));
        }
      }
      if (is_interactive) draw(now, rates);
    }
    terminal::show({});
  });
}

}  // namespace rowtide::cli
