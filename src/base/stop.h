#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <stop_token>
#include <thread>

namespace rowtide {

// Every call that can wait takes a Stop, and throws Cancelled soon after it is triggered.
using Stop = const std::stop_token&;

void throw_if_stopped(Stop stop);

// Returns false as soon as `stop` is triggered.
bool sleep_unless_stopped(std::chrono::microseconds duration, Stop stop);

// Throws Cancelled as soon as `stop` is triggered.
void sleep_for(std::chrono::microseconds duration, Stop stop);

// The function of a std::stop_callback that passes one stop on to another.
struct RequestStop {
  std::stop_source source;
  void operator()() const noexcept { source.request_stop(); }
};

// A stop that is triggered after a time, or with its parent.
class Deadline {
 public:
  explicit Deadline(std::chrono::milliseconds limit, Stop parent = {})
      : timer_([this, limit](Stop stop) {
          has_passed_ = sleep_unless_stopped(limit, stop);
          source_.request_stop();
        }),
        forward_stop_(parent, RequestStop{timer_.get_stop_source()}) {}

  std::stop_token token() const { return source_.get_token(); }
  bool has_passed() const { return has_passed_; }

 private:
  std::stop_source source_;
  std::atomic<bool> has_passed_ = false;
  std::jthread timer_;
  std::stop_callback<RequestStop> forward_stop_;
};

// A stop that comes a while after another, for work that is better finished than repeated.
class Grace {
 public:
  Grace(Stop stop, std::chrono::milliseconds period)
      : start_timer_(stop, [this, period] {
          timer_ = std::jthread([this, period](Stop done) {
            if (sleep_unless_stopped(period, done)) expiry_.request_stop();
          });
        }) {}

  std::stop_token token() const { return expiry_.get_token(); }

 private:
  std::stop_source expiry_;
  std::jthread timer_;
  std::stop_callback<std::function<void()>> start_timer_;
};

}  // namespace rowtide
