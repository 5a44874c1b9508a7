#include "hub/alerts/channels.h"

#include <fmt/core.h>

#include "api/server/route.h"
#include "hub/storage/records.h"

namespace rowtide::hub {
namespace {

constexpr std::string_view saved_channels = "channels";

}  // namespace

void Channels::hold_all(HubStore& store) {
  for (const auto& saved : store.list(saved_channels)) {
    Records<bool>(store, AlertSender::held).put(saved.key, true);
  }
}

std::unique_lock<std::mutex> Channels::take_charge() {
  std::unique_lock lock(mutex_);
  if (is_in_charge_) return lock;
  for (const auto& [name, value] : hub_.store->list(saved_channels)) {
    const std::string sealed = Json::parse(value);
    const Json channel = Json::parse(hub_.vault.open(sealed, "channels/" + name));
    senders_.try_emplace(name, hub_, channel.get<Channel>());
  }
  is_in_charge_ = true;
  return lock;
}

void Channels::halt() {
  const std::lock_guard lock(mutex_);
  senders_.clear();
  is_in_charge_ = false;
}

std::vector<Channels::Status> Channels::all() {
  const auto lock = take_charge();
  std::vector<Status> statuses;
  for (const auto& [name, sender] : senders_) {
    statuses.push_back({sender.channel(), sender.problem()});
  }
  return statuses;
}

Channel Channels::find(const std::string& name) {
  const auto lock = take_charge();
  if (!senders_.contains(name)) throw not_found("channel", name);
  return senders_.at(name).channel();
}

void Channels::add(const Channel& channel) {
  const auto lock = take_charge();
  if (senders_.contains(channel.name)) throw already_exists("channel", channel.name);
  if (senders_.size() >= limit) {
    throw http::Refusal(409, {.code = "channel.too_many",
                              .summary = fmt::format("A hub may have {} channels.", limit),
                              .fix = "Remove one. A mail can have many recipients."});
  }
  hub_.store->transaction([&] {
    save(channel);
    Records<std::uint64_t>(*hub_.store, AlertSender::places)
        .put(channel.name, hub_.notifications.last_id());
  });
  senders_.try_emplace(channel.name, hub_, channel);
}

Channel Channels::change(const std::string& name,
                         const std::function<Channel(const Channel&)>& edit) {
  const auto lock = take_charge();
  if (!senders_.contains(name)) throw not_found("channel", name);
  Channel channel = edit(senders_.at(name).channel());
  save(channel);
  senders_.erase(name);
  senders_.try_emplace(name, hub_, channel);
  return channel;
}

void Channels::remove(const std::string& name) {
  const auto lock = take_charge();
  if (!hub_.store->remove(saved_channels, name)) throw not_found("channel", name);
  senders_.erase(name);
  hub_.store->remove(AlertSender::places, name);
  hub_.store->remove(AlertSender::held, name);
}

void Channels::save(const Channel& channel) {
  channel.validate();
  Records<std::string>(*hub_.store, saved_channels)
      .put(channel.name, hub_.vault.seal(to_line(channel), "channels/" + channel.name));
  hub_.store->remove(AlertSender::held, channel.name);
}

}  // namespace rowtide::hub
