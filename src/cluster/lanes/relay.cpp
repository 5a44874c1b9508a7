#include "cluster/lanes/relay.h"

#include <algorithm>
#include <utility>

#include "cluster/wire.h"

namespace rowtide::cluster {

Relay::Relay(Term& term, const Briefing& first, std::stop_token stop)
    : term_(term),
      lead_(first.lead),
      run_(first.run),
      reader_(term.brokers, first.topic, term.vault, std::move(stop)) {}

Relay::News Relay::take(const Briefing& briefing) {
  const Outline changes = unpack_outline(briefing.outline);
  const Capture::Progress& now = briefing.progress;
  const std::lock_guard lock(mutex_);
  News news{.has_passed_ticket = now.issued != progress_.issued || now.waiting != progress_.waiting,
            .has_changed = now.problem != progress_.problem || changes.history != outline_.history};
  for (const auto& [name, stream] : changes.streams) {
    if (stream.end.entry != outline_.stream(name).end.entry) news.appended.insert(name);
  }
  outline_.merge(changes);
  progress_ = now;
  briefed_.notify_all();
  return news;
}

std::string Relay::ask_lead(const FeedRequest& request, Stop stop) {
  return term_.switchboard.call(lead_, feed_address(run_), to_wire(request), stop);
}

void Relay::publish(Stop stop) { ask_lead({}, stop); }

void Relay::note_opened(const TableName& table, const std::string& digest, Stop stop) {
  ask_lead({table, digest}, stop);
}

Feed::Ticket Relay::issue_ticket(const TableName& table, Stop stop) {
  return from_wire<Ticket>(ask_lead({table}, stop));
}

bool Relay::is_passed(Ticket ticket) const {
  return ticket <= progress_.issued && !std::ranges::binary_search(progress_.waiting, ticket);
}

bool Relay::has_passed(Ticket ticket) const {
  const std::lock_guard lock(mutex_);
  return is_passed(ticket);
}

void Relay::wait_until(const std::function<bool()>& is_done, Stop stop) {
  std::unique_lock lock(mutex_);
  if (!briefed_.wait(lock, stop, [&] { return is_done() || progress_.problem; })) throw Cancelled{};
  if (!is_done() && progress_.problem) throw Error(*progress_.problem);
}

void Relay::wait_for(Ticket ticket, Stop stop) {
  wait_until([&] { return is_passed(ticket); }, stop);
}

void Relay::wait_until_sole_reader(Stop stop) {
  wait_until([&] { return progress_.has_read; }, stop);
}

std::optional<Problem> Relay::problem() const {
  const std::lock_guard lock(mutex_);
  return progress_.problem;
}

std::string Relay::gap_reason() const {
  const std::lock_guard lock(mutex_);
  return progress_.gap_reason;
}

std::string Relay::history() const {
  const std::lock_guard lock(mutex_);
  return outline_.history;
}

Outline::Stream Relay::stream_named(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  return outline_.stream(name);
}

JournalReader::Range Relay::range(std::string_view stream) const {
  const Outline::Stream held = stream_named(stream);
  return {held.first.entry, held.end.entry};
}

void Relay::read(std::string_view stream, Offset from, const Visitor& visit) {
  reader_.read(stream, stream_named(stream), from, visit);
}

Offset Relay::pin(const std::string& entity, const std::string& stream) {
  const std::lock_guard lock(mutex_);
  return holds_[entity] = outline_.stream(stream).end.entry;
}

void Relay::hold(const std::string& entity, const std::string& /*stream*/, Offset checkpoint) {
  const std::lock_guard lock(mutex_);
  holds_[entity] = checkpoint;
}

void Relay::release(const std::string& entity) {
  const std::lock_guard lock(mutex_);
  holds_.erase(entity);
}

std::optional<Offset> Relay::hold_of(const std::string& entity) const {
  const std::lock_guard lock(mutex_);
  return holds_.contains(entity) ? std::optional(holds_.at(entity)) : std::nullopt;
}

}  // namespace rowtide::cluster
