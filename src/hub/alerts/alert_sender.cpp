#include "hub/alerts/alert_sender.h"

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "base/log.h"
#include "hub/alerts/sending.h"
#include "hub/storage/records.h"

namespace rowtide::hub {

AlertSender::AlertSender(Hub& hub, Channel channel)
    : hub_(hub),
      channel_(std::move(channel)),
      subscription_(hub.notifications.listen([this](const Notification&) {
        const std::lock_guard lock(mutex_);
        has_news_ = true;
        posted_.notify_one();
      })) {
  if (!hub.store->get(held, channel_.name)) {
    thread_ = std::jthread([this](Stop stop) { run(stop); });
    return;
  }
  note(Problem{.code = "channel.held",
               .summary = "This channel gets nothing until an admin saves it again.",
               .cause = "It is from a backup, and may have been removed since.",
               .fix = "Save it, in the console or with PATCH, or else remove it."});
}

std::optional<Problem> AlertSender::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

void AlertSender::run(Stop stop) {
  for (Backoff backoff; !stop.stop_requested();) {
    try {
      send_waiting(stop);
      backoff.reset();
      std::unique_lock lock(mutex_);
      posted_.wait(lock, stop, [this] { return std::exchange(has_news_, false); });
    } catch (const Cancelled&) {
      return;
    } catch (const std::exception& failure) {
      note(problem_of(failure));
      sleep_unless_stopped(backoff.next(), stop);
    }
  }
}

void AlertSender::send_waiting(Stop stop) {
  const Records<std::uint64_t> saved(*hub_.store, places);
  const std::uint64_t last = hub_.notifications.last_id();
  const std::uint64_t place = saved.find(channel_.name).value_or(last);
  std::vector<Notification> waiting =
      hub_.notifications.read(place, last + 1, SIZE_MAX, [&](const Notification& notification) {
        return channel_.wants(notification) && now() < notification.time + patience;
      });
  std::ranges::reverse(waiting);
  for (const Notification& notification : waiting) {
    try {
      send_notification(channel_, notification, stop);
      note(std::nullopt);
    } catch (const Error& error) {
      if (error.problem().retry != Retry::without_row) throw;
      note(error.problem());
    }
    saved.put(channel_.name, notification.id);
  }
  if (waiting.empty() && place != last) saved.put(channel_.name, last);
}

void AlertSender::note(const std::optional<Problem>& problem) {
  const std::lock_guard lock(mutex_);
  if (problem && !problem_) log::warn("channel " + channel_.name, *problem);
  if (!problem && problem_) log::info("channel " + channel_.name, "It takes notifications again.");
  problem_ = problem;
}

}  // namespace rowtide::hub
