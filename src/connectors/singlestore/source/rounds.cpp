#include "connectors/singlestore/source/rounds.h"

#include <algorithm>
#include <utility>

namespace rowtide::singlestore {

Rounds::Round Rounds::current(const TableName& table) {
  const std::lock_guard lock(mutex_);
  const Table& known = tables_[table];
  return {known.number, known.over.get_token()};
}

void Rounds::begin_with(const TableName& table, std::string watermark) {
  const std::lock_guard lock(mutex_);
  Table& known = tables_[table];
  begin(known);
  known.watermarks[known.number] = std::move(watermark);
}

void Rounds::end_old_ones() {
  const std::lock_guard lock(mutex_);
  const Clock::time_point cutoff = Clock::now() - longest_;
  for (auto& [name, table] : tables_) {
    if (table.began <= cutoff) begin(table);
  }
}

void Rounds::begin(Table& table) {
  ++table.number;
  table.began = Clock::now();
  std::exchange(table.over, {}).request_stop();
  begun_.notify_all();
}

void Rounds::pause(std::span<const Round> rounds, std::chrono::milliseconds duration, Stop stop) {
  const auto is_over = [](const Round& round) { return round.over.stop_requested(); };
  std::unique_lock lock(mutex_);
  begun_.wait_for(lock, stop, duration, [&] { return std::ranges::any_of(rounds, is_over); });
  throw_if_stopped(stop);
}

std::vector<std::string> Rounds::watermarks(const TableName& table, std::uint64_t after,
                                            std::uint64_t last) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> tokens;
  for (const auto& [round, token] : tables_[table].watermarks) {
    if (round > after && round <= last) tokens.push_back(token);
  }
  return tokens;
}

void Rounds::forget_watermarks(const TableName& table, std::uint64_t last) {
  const std::lock_guard lock(mutex_);
  auto& watermarks = tables_[table].watermarks;
  watermarks.erase(watermarks.begin(), watermarks.upper_bound(last));
}

}  // namespace rowtide::singlestore
