#include "hub/alerts/channels.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "base/log.h"
#include "hub/alerts/sending.h"
#include "hub/errors.h"
#include "hub/storage/records.h"

namespace rowtide::hub {
namespace {

constexpr std::string_view saved_channels = "channels";

}  // namespace

AlertSender::AlertSender(Hub& hub, Channel channel)
    : hub_(hub),
      channel_(std::move(channel)),
      subscription_(hub.notifications.listen([this](const Notification&) {
        const Lock lock(mutex_);
        has_unsent_ = true;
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
  const Lock lock(mutex_);
  return problem_;
}

void AlertSender::run(Stop stop) {
  for (Backoff backoff; !stop.stop_requested();) {
    try {
      send_waiting(stop);
      backoff.reset();
      Lock lock(mutex_);
      posted_.wait(lock, stop,
                   [this]() REQUIRES(mutex_) { return std::exchange(has_unsent_, false); });
    } catch (const Cancelled&) {
      return;
    } catch (const std::exception& failure) {
      note(problem_of(failure));
      sleep_unless_stopped(backoff.next(), stop);
    }
  }
}

void AlertSender::send_waiting(Stop stop) {
  const Records<std::uint64_t> saved(*hub_.store, positions);
  const std::uint64_t last = hub_.notifications.last_id();
  const std::uint64_t position = saved.find(channel_.name).value_or(last);
  std::vector<Notification> waiting =
      hub_.notifications.read(position, last + 1, SIZE_MAX, [&](const Notification& notification) {
        return channel_.wants(notification) && now() < notification.time + max_age;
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
  if (waiting.empty() && position != last) saved.put(channel_.name, last);
}

void AlertSender::note(const std::optional<Problem>& problem) {
  const Lock lock(mutex_);
  if (problem && !problem_) log::warn("channel " + channel_.name, *problem);
  if (!problem && problem_) log::info("channel " + channel_.name, "It takes notifications again.");
  problem_ = problem;
}

void Channels::hold_all(HubStore& store) {
  for (const auto& saved : store.list(saved_channels)) {
    Records<bool>(store, AlertSender::held).put(saved.key, true);
  }
}

void Channels::start_senders() {
  if (is_sending_) return;
  for (const auto& [name, value] : hub_.store->list(saved_channels)) {
    const std::string sealed = Json::parse(value);
    const Json channel = Json::parse(hub_.vault.open(sealed, "channels/" + name));
    senders_.try_emplace(name, hub_, channel.get<Channel>());
  }
  is_sending_ = true;
}

void Channels::resume() {
  const Lock lock(mutex_);
  start_senders();
}

void Channels::halt() {
  const Lock lock(mutex_);
  senders_.clear();
  is_sending_ = false;
}

std::vector<Channels::Status> Channels::all() {
  const Lock lock(mutex_);
  start_senders();
  std::vector<Status> statuses;
  for (const auto& [name, sender] : senders_) {
    statuses.push_back({sender.channel(), sender.problem()});
  }
  return statuses;
}

Channel Channels::find(const std::string& name) {
  const Lock lock(mutex_);
  start_senders();
  if (!senders_.contains(name)) throw not_found("channel", name);
  return senders_.at(name).channel();
}

void Channels::add(const Channel& channel) {
  const Lock lock(mutex_);
  start_senders();
  if (senders_.contains(channel.name)) throw already_exists("channel", channel.name);
  if (senders_.size() >= limit) {
    throw Conflict({.code = "channel.too_many",
                    .summary = fmt::format("A hub may have {} channels.", limit),
                    .fix = "Remove one. A mail can have many recipients."});
  }
  hub_.store->transaction([&] {
    save(channel);
    Records<std::uint64_t>(*hub_.store, AlertSender::positions)
        .put(channel.name, hub_.notifications.last_id());
  });
  senders_.try_emplace(channel.name, hub_, channel);
}

Channel Channels::change(const std::string& name,
                         const std::function<Channel(const Channel&)>& edit) {
  const Lock lock(mutex_);
  start_senders();
  if (!senders_.contains(name)) throw not_found("channel", name);
  Channel channel = edit(senders_.at(name).channel());
  save(channel);
  senders_.erase(name);
  senders_.try_emplace(name, hub_, channel);
  return channel;
}

void Channels::remove(const std::string& name) {
  const Lock lock(mutex_);
  start_senders();
  if (!hub_.store->remove(saved_channels, name)) throw not_found("channel", name);
  senders_.erase(name);
  hub_.store->remove(AlertSender::positions, name);
  hub_.store->remove(AlertSender::held, name);
}

void Channels::save(const Channel& channel) {
  channel.validate();
  Records<std::string>(*hub_.store, saved_channels)
      .put(channel.name, hub_.vault.seal(to_line(channel), "channels/" + channel.name));
  hub_.store->remove(AlertSender::held, channel.name);
}

}  // namespace rowtide::hub
