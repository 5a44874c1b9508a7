#pragma once

#include <bitset>
#include <chrono>
#include <string>
#include <string_view>

namespace rowtide {

// The times that a cron expression names in a time zone.
//
// When daylight saving skips a local time, the job runs just after the jump. When it repeats one,
// the job runs only the first time. An expression for every hour follows elapsed time instead: it
// makes up nothing for a skipped hour, and runs in both passes of a repeated one.
class Cron {
 public:
  using Time = std::chrono::sys_seconds;

  // Takes five fields, six with the second first, or a word such as @daily. Throws Error
  // "config.bad_cron" or "config.bad_time_zone".
  Cron(std::string_view expression, std::string time_zone);

  Time next_after(Time time) const;

 private:
  using Set = std::bitset<64>;

  bool takes_day(int month, int day, int weekday) const;
  void require_some_day() const;

  std::string time_zone_;
  int second_ = 0;
  Set minutes_;
  Set hours_;
  Set days_;
  Set months_;
  Set weekdays_;                   // Monday is 1, and Sunday 7.
  bool takes_either_day_ = false;  // A match of either `days_` or `weekdays_` is enough.
};

// Throws Error "config.bad_time_zone" unless the system's zone database has that name.
void require_time_zone(const std::string& name);

}  // namespace rowtide
