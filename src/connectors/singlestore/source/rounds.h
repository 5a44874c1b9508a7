#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/stop.h"
#include "model/table_name.h"

namespace rowtide::singlestore {

// SingleStore's log takes no watermarks, and says nothing of a quiet table. So each table's time is
// cut into rounds, which begin with reading it to the log's tail. A watermark starts a new round,
// and is delivered after that reading. Safe to call from several threads.
class Rounds {
 public:
  struct Round {
    std::uint64_t number = 0;
    std::stop_token over;  // Triggered when the next begins.
  };

  // end_old_ones() ends those that have lasted for `longest`.
  explicit Rounds(std::chrono::milliseconds longest) : longest_(longest) {}

  Round current(const TableName& table);
  void begin_with(const TableName& table, std::string watermark);
  void end_old_ones();
  // Returns early if one of `rounds` is over.
  void pause(std::span<const Round> rounds, std::chrono::milliseconds duration, Stop stop);

  // Those that began the table's rounds after `after`, up to and including `last`.
  std::vector<std::string> watermarks(const TableName& table, std::uint64_t after,
                                      std::uint64_t last);
  void forget_watermarks(const TableName& table, std::uint64_t last);

 private:
  using Clock = std::chrono::steady_clock;

  struct Table {
    std::uint64_t number = 1;
    std::stop_source over;
    Clock::time_point began = Clock::now();
    std::map<std::uint64_t, std::string> watermarks;
  };

  void begin(Table& table);

  const std::chrono::milliseconds longest_;
  std::mutex mutex_;
  std::condition_variable_any begun_;
  std::map<TableName, Table> tables_;
};

}  // namespace rowtide::singlestore
