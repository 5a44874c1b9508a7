#include "hub/alerts/channels.h"

#include <fmt/core.h>

#include "hub/records.h"
#include "hub/route.h"

namespace rowtide::hub {
namespace {

constexpr std::string_view saved_channels = "channels";

}  // namespace

void Channels::hold_all(HubStore& store) {
  for (const auto& saved : store.list(saved_channels)) {
    Records<bool>(store, Courier::held).put(saved.key, true);
  }
}

std::unique_lock<std::mutex> Channels::take_charge() {
  std::unique_lock lock(mutex_);
  if (is_in_charge_) return lock;
  for (const auto& [name, value] : hub_.store->list(saved_channels)) {
    const std::string sealed = Json::parse(value);
    const Json channel = Json::parse(hub_.vault.open(sealed, "channels/" + name));
    couriers_.try_emplace(name, hub_, channel.get<Channel>());
  }
  is_in_charge_ = true;
  return lock;
}

void Channels::halt() {
  const std::lock_guard lock(mutex_);
  couriers_.clear();
  is_in_charge_ = false;
}

std::vector<Channels::Status> Channels::all() {
  const auto lock = take_charge();
  std::vector<Status> statuses;
  for (const auto& [name, courier] : couriers_) {
    statuses.push_back({courier.channel(), courier.problem()});
  }
  return statuses;
}

Channel Channels::find(const std::string& name) {
  const auto lock = take_charge();
  if (!couriers_.contains(name)) throw not_found("channel", name);
  return couriers_.at(name).channel();
}

void Channels::add(const Channel& channel) {
  const auto lock = take_charge();
  if (couriers_.contains(channel.name)) throw already_exists("channel", channel.name);
  if (couriers_.size() >= limit) {
    throw http::Refusal(409, {.code = "channel.too_many",
                              .summary = fmt::format("A hub may have {} channels.", limit),
                              .fix = "Remove one. A mail can have many recipients."});
  }
  hub_.store->transaction([&] {
    save(channel);
    Records<std::uint64_t>(*hub_.store, Courier::places)
        .put(channel.name, hub_.notifications.last_id());
  });
  couriers_.try_emplace(channel.name, hub_, channel);
}

Channel Channels::change(const std::string& name,
                         const std::function<Channel(const Channel&)>& edit) {
  const auto lock = take_charge();
  if (!couriers_.contains(name)) throw not_found("channel", name);
  Channel channel = edit(couriers_.at(name).channel());
  save(channel);
  couriers_.erase(name);
  couriers_.try_emplace(name, hub_, channel);
  return channel;
}

void Channels::remove(const std::string& name) {
  const auto lock = take_charge();
  if (!hub_.store->remove(saved_channels, name)) throw not_found("channel", name);
  couriers_.erase(name);
  hub_.store->remove(Courier::places, name);
  hub_.store->remove(Courier::held, name);
}

void Channels::save(const Channel& channel) {
  channel.validate();
  Records<std::string>(*hub_.store, saved_channels)
      .put(channel.name, hub_.vault.seal(to_line(channel), "channels/" + channel.name));
  hub_.store->remove(Courier::held, channel.name);
}

}  // namespace rowtide::hub
