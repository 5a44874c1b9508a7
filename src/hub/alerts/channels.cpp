#include "hub/alerts/channels.h"

#include <fmt/core.h>

#include <cstdint>
#include <span>

#include "hub/alerts/sending.h"
#include "hub/errors.h"
#include "hub/storage/records.h"

namespace rowtide::hub {
namespace {

constexpr std::string_view saved_channels = "channels";

Channels::Status channel_status(const AlertSender& sender, std::span<const std::string> pipelines) {
  const std::optional<Problem> problem = sender.problem();
  return {sender.channel(), problem ? problem : sender.channel().unknown_pipelines(pipelines)};
}

}  // namespace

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
  const std::vector<std::string> pipelines = pipeline_names();
  for (const auto& [name, sender] : senders_) statuses.push_back(channel_status(sender, pipelines));
  return statuses;
}

AlertSender& Channels::sender_of(const std::string& name) {
  start_senders();
  if (!senders_.contains(name)) throw not_found("channel", name);
  return senders_.at(name);
}

void Channels::test(const std::string& name, Stop stop) {
  const Channel channel = [&] {
    const Lock lock(mutex_);
    return sender_of(name).channel();
  }();
  const Notification message{.problem = {.code = "channel.test", .summary = "This is a test."},
                             .time = now()};
  std::optional<Problem> problem;
  try {
    problem = refusal_problem(channel, send_notification(channel, channel.to, message, stop));
  } catch (const Error& error) {
    problem = error.problem();
  }
  const Lock lock(mutex_);
  const auto sender = senders_.find(name);
  if (sender != senders_.end() && sender->second.channel() == channel) {
    sender->second.note_test(problem);
  }
  if (problem) throw Error(*problem);
}

Channels::Status Channels::add(const Channel& channel) {
  const Lock lock(mutex_);
  start_senders();
  if (senders_.contains(channel.name)) throw already_exists("channel", channel.name);
  if (senders_.size() >= limit) {
    throw Conflict({.code = "channel.too_many",
                    .summary = fmt::format("A hub may have {} channels.", limit),
                    .fix = "Remove one. A mail can have many recipients."});
  }
  const std::vector<std::string> pipelines = pipeline_names();
  channel.require_exact_case(pipelines);
  hub_.store->transaction([&] {
    save(channel);
    Records<std::uint64_t>(*hub_.store, AlertSender::positions)
        .put(channel.name, hub_.notifications.last_id());
  });
  return channel_status(senders_.try_emplace(channel.name, hub_, channel).first->second, pipelines);
}

Channels::Status Channels::change(const std::string& name,
                                  const std::function<Channel(const Channel&)>& edit) {
  const Lock lock(mutex_);
  const Channel before = sender_of(name).channel();
  const Channel channel = edit(before);
  const std::vector<std::string> pipelines = pipeline_names();
  if (channel.pipelines != before.pipelines) channel.require_exact_case(pipelines);
  save(channel);
  senders_.erase(name);
  return channel_status(senders_.try_emplace(name, hub_, channel).first->second, pipelines);
}

void Channels::remove(const std::string& name) {
  const Lock lock(mutex_);
  start_senders();
  if (!hub_.store->remove(saved_channels, name)) throw not_found("channel", name);
  senders_.erase(name);
  hub_.store->remove(AlertSender::positions, name);
  hub_.store->remove(AlertSender::recipient_positions, name);
  hub_.store->remove(AlertSender::held, name);
}

void Channels::save(const Channel& channel) {
  channel.validate();
  Records<std::string>(*hub_.store, saved_channels)
      .put(channel.name, hub_.vault.seal(to_line(channel), "channels/" + channel.name));
  hub_.store->remove(AlertSender::held, channel.name);
}

std::vector<std::string> Channels::pipeline_names() const {
  std::vector<std::string> names;
  for (const SavedPipeline& pipeline : hub_.pipelines.all()) names.push_back(pipeline.name);
  return names;
}

}  // namespace rowtide::hub
