#include "hub/alerts/alert_sender.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "base/backoff.h"
#include "base/log.h"
#include "hub/alerts/sending.h"
#include "hub/storage/records.h"

namespace rowtide::hub {
namespace {

// How far a channel, and each of its mail's recipients, has come in the log of notifications.
class DeliveryProgress {
 public:
  // A channel with no stored position starts at `last`.
  DeliveryProgress(HubStore& store, const Channel& channel, std::uint64_t last)
      : store_(store),
        channel_(channel),
        position_(saved_position().find(channel.name).value_or(last)),
        behind_(saved_behind().find(channel.name).value_or(Behind())) {
    std::erase_if(behind_,
                  [&](const auto& one) { return std::ranges::count(channel.to, one.first) == 0; });
  }

  std::uint64_t earliest() const {
    std::uint64_t id = position_;
    for (const auto& [address, own] : behind_) id = std::min(id, own);
    return id;
  }

  // The recipients that have not had this notification, apart from those just refused.
  std::vector<std::string> lacking(std::uint64_t id, const RefusedRecipients& refused) const {
    std::vector<std::string> recipients = channel_.to;
    std::erase_if(recipients, [&](const std::string& address) {
      return refused.contains(address) || position_of(address) >= id;
    });
    return recipients;
  }

  // Stores that everyone but the refused has had all up to `id`.
  void advance(std::uint64_t id, const RefusedRecipients& refused) {
    const std::uint64_t position = std::max(position_, id);
    Behind behind;
    for (const std::string& address : channel_.to) {
      const std::uint64_t own = std::max(position_of(address), refused.contains(address) ? 0 : id);
      if (own < position) behind[address] = own;
    }
    if (position == position_ && behind == behind_) return;
    store_.transaction([&] {
      saved_position().put(channel_.name, position);
      if (behind != behind_) saved_behind().put(channel_.name, behind);
    });
    position_ = position;
    behind_ = std::move(behind);
  }

 private:
  using Behind = std::map<std::string, std::uint64_t>;

  Records<std::uint64_t> saved_position() const { return {store_, AlertSender::positions}; }
  Records<Behind> saved_behind() const { return {store_, AlertSender::recipient_positions}; }

  std::uint64_t position_of(const std::string& address) const {
    return behind_.contains(address) ? behind_.at(address) : position_;
  }

  HubStore& store_;
  const Channel& channel_;
  std::uint64_t position_;
  Behind behind_;
};

}  // namespace

AlertSender::AlertSender(Hub& hub, Channel channel)
    : hub_(hub),
      channel_(std::move(channel)),
      subscription_(hub.notifications.listen([this](const Notification&) { wake(); })) {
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
  const Lock lock(mutex_);
  return problem_;
}

void AlertSender::note_test(const std::optional<Problem>& problem) {
  if (!thread_.joinable()) return;  // A held channel stays so, whatever a test shows.
  note(problem);
  if (!problem) wake();
}

void AlertSender::wake() {
  const Lock lock(mutex_);
  has_unsent_ = true;
  posted_.notify_one();
}

void AlertSender::run(Stop stop) {
  constexpr std::chrono::minutes recipient_retry_delay{1};
  const auto is_woken = [this]() REQUIRES(mutex_) { return std::exchange(has_unsent_, false); };
  for (Backoff backoff; !stop.stop_requested();) {
    try {
      const bool tries_again = send_waiting(stop);
      backoff.reset();
      Lock lock(mutex_);
      if (tries_again) {
        posted_.wait_for(lock, stop, recipient_retry_delay, is_woken);
      } else {
        posted_.wait(lock, stop, is_woken);
      }
    } catch (const Cancelled&) {
      return;
    } catch (const std::exception& failure) {
      note(problem_of(failure));
      sleep_unless_stopped(backoff.next(), stop);
    }
  }
}

bool AlertSender::send_waiting(Stop stop) {
  const std::uint64_t last = hub_.notifications.last_id();
  DeliveryProgress progress(*hub_.store, channel_, last);
  std::vector<Notification> waiting = hub_.notifications.read(
      progress.earliest(), last + 1, SIZE_MAX, [&](const Notification& notification) {
        return channel_.wants(notification) && now() < notification.time + max_age;
      });
  std::ranges::reverse(waiting);
  RefusedRecipients refused;
  for (const Notification& notification : waiting) {
    const std::vector<std::string> recipients = progress.lacking(notification.id, refused);
    if (channel_.type == "mail" && recipients.empty()) continue;
    try {
      refused.merge(send_notification(channel_, recipients, notification, stop));
      note(refusal_problem(channel_, refused));
    } catch (const Error& error) {
      if (error.problem().retry != Retry::without_row) throw;
      note(error.problem());
    }
    progress.advance(notification.id, refused);
  }
  progress.advance(last, refused);
  const std::optional<Problem> refusal = refusal_problem(channel_, refused);
  return refusal && refusal->retry == Retry::with_backoff;
}

void AlertSender::note(const std::optional<Problem>& problem) {
  const Lock lock(mutex_);
  if (problem && !problem_) log::warn("channel " + channel_.name, *problem);
  if (!problem && problem_) log::info("channel " + channel_.name, "It takes notifications again.");
  problem_ = problem;
}

}  // namespace rowtide::hub
