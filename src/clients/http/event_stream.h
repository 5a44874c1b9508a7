#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/mutex.h"

namespace rowtide::http {

// Server-sent events on their way to one client. Safe to call from any thread, and never waits.
class EventStream {
 public:
  // A client that falls this far behind is cut off. It reconnects, and starts afresh.
  static constexpr std::size_t backlog_limit = std::size_t{8} << 20;

  // Returns false once the stream has ended, whichever side ended it.
  bool send(std::string_view event, std::string_view data);
  void close();
  bool is_open() const;

  // For the server: `wake` is called, under a lock, whenever take() has something new.
  void on_change(std::function<void()> wake);
  // The bytes that are waiting, or nothing once the stream has ended and all are taken.
  std::optional<std::string> take();

 private:
  mutable Mutex mutex_;
  std::string backlog_ GUARDED_BY(mutex_);
  bool open_ GUARDED_BY(mutex_) = true;
  std::function<void()> wake_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::http
