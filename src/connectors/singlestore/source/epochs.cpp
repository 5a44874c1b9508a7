#include "connectors/singlestore/source/epochs.h"

#include <algorithm>
#include <utility>

namespace rowtide::singlestore {

Epochs::Epoch Epochs::current(const TableName& table) {
  const Lock lock(mutex_);
  const Table& known = tables_[table];
  return {known.number, known.over.get_token()};
}

void Epochs::begin_with(const TableName& table, std::string watermark) {
  const Lock lock(mutex_);
  Table& known = tables_[table];
  begin(known);
  known.watermarks[known.number] = std::move(watermark);
}

void Epochs::end_expired() {
  const Lock lock(mutex_);
  const Clock::time_point cutoff = Clock::now() - longest_;
  for (auto& [name, table] : tables_) {
    if (table.began <= cutoff) begin(table);
  }
}

void Epochs::begin(Table& table) {
  ++table.number;
  table.began = Clock::now();
  std::exchange(table.over, {}).request_stop();
  begun_.notify_all();
}

void Epochs::pause(std::span<const Epoch> epochs, std::chrono::milliseconds duration, Stop stop) {
  const auto is_over = [](const Epoch& epoch) { return epoch.over.stop_requested(); };
  Lock lock(mutex_);
  begun_.wait_for(lock, stop, duration, [&] { return std::ranges::any_of(epochs, is_over); });
  throw_if_stopped(stop);
}

std::vector<std::string> Epochs::watermarks(const TableName& table, std::uint64_t after,
                                            std::uint64_t last) {
  const Lock lock(mutex_);
  std::vector<std::string> tokens;
  for (const auto& [epoch, token] : tables_[table].watermarks) {
    if (epoch > after && epoch <= last) tokens.push_back(token);
  }
  return tokens;
}

void Epochs::forget_watermarks(const TableName& table, std::uint64_t last) {
  const Lock lock(mutex_);
  auto& watermarks = tables_[table].watermarks;
  watermarks.erase(watermarks.begin(), watermarks.upper_bound(last));
}

}  // namespace rowtide::singlestore
