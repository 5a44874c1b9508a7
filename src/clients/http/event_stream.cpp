#include "clients/http/event_stream.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <utility>

namespace rowtide::http {

bool EventStream::send(std::string_view event, std::string_view data) {
  const std::string lines = absl::StrReplaceAll(
      std::string(data), {{"\r\n", "\ndata: "}, {"\r", "\ndata: "}, {"\n", "\ndata: "}});
  const Lock lock(mutex_);
  if (!open_) return false;
  if (backlog_.size() > backlog_limit) {
    open_ = false;
    backlog_ = {};
  } else {
    backlog_ += fmt::format("event: {}\ndata: {}\n\n", event, lines);
  }
  if (wake_) wake_();
  return open_;
}

void EventStream::close() {
  const Lock lock(mutex_);
  open_ = false;
  if (wake_) wake_();
}

bool EventStream::is_open() const {
  const Lock lock(mutex_);
  return open_;
}

void EventStream::on_change(std::function<void()> wake) {
  const Lock lock(mutex_);
  wake_ = std::move(wake);
}

std::optional<std::string> EventStream::take() {
  const Lock lock(mutex_);
  if (!open_ && backlog_.empty()) return std::nullopt;
  return std::exchange(backlog_, {});
}

}  // namespace rowtide::http
