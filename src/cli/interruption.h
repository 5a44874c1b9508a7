#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "base/mutex.h"
#include "base/problem.h"

namespace rowtide::cli {

// What SIGHUP means to a command. If it comes because the terminal has closed, it always stops.
enum class OnHangup : std::uint8_t { stop, reload, ignore };

// Turns signals and a time limit into a stop token. A second SIGINT or SIGTERM ends the process at
// once, which is as safe as a crash. Make it before any other thread.
class Interruption {
 public:
  explicit Interruption(std::optional<std::chrono::duration<double>> timeout,
                        OnHangup on_hangup = OnHangup::stop);

  std::stop_token token() const { return stop_.get_token(); }
  // Triggered with token(), and from a request to reload until take_reload().
  std::stop_token reload_token() const;
  void take_reload();
  // Why the token was triggered.
  Problem problem() const;
  // Runs `work`, and throws problem() in place of Cancelled.
  auto guard(const auto& work) const {
    try {
      return work();
    } catch (const Cancelled&) {
      throw Error(problem());
    }
  }

 private:
  // Shared with the thread that waits for signals.
  struct Reload {
    void request();

    Mutex mutex;
    std::stop_source source GUARDED_BY(mutex);
  };

  std::stop_source stop_;
  const std::shared_ptr<Reload> reload_ = std::make_shared<Reload>();
  const std::stop_callback<std::function<void()>> end_reload_{token(),
                                                              [this] { reload_->request(); }};
  std::atomic<bool> timed_out_ = false;
  std::jthread timer_;
};

}  // namespace rowtide::cli
