#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "base/stop.h"
#include "model/table_name.h"

namespace rowtide::singlestore {

// SingleStore's log cannot carry a watermark, and says nothing of a quiet table. So each table is
// read in epochs, each of which begins by reading the table up to the log's tail. A watermark
// starts a new epoch, and is delivered after that read. Safe to call from several threads.
class Epochs {
 public:
  struct Epoch {
    std::uint64_t number = 0;
    std::stop_token over;  // Triggered when the table's next epoch begins.
  };

  // end_expired() ends those that have lasted for `longest`.
  explicit Epochs(std::chrono::milliseconds longest) : longest_(longest) {}

  Epoch current(const TableName& table);
  void begin_with(const TableName& table, std::string watermark);
  void end_expired();
  // Returns early if one of `epochs` is over.
  void pause(std::span<const Epoch> epochs, std::chrono::milliseconds duration, Stop stop);

  // The watermarks that began the table's epochs after `after`, up to and including `last`.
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

  void begin(Table& table) REQUIRES(mutex_);

  const std::chrono::milliseconds longest_;
  Mutex mutex_;
  ConditionVariable begun_;
  std::map<TableName, Table> tables_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::singlestore
