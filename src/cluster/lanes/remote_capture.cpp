#include "cluster/lanes/remote_capture.h"

#include <algorithm>
#include <utility>

#include "cluster/rpc/wire.h"

namespace rowtide::cluster {

RemoteCapture::RemoteCapture(ClusterSession& session, const Assignment& first, std::stop_token stop)
    : session_(session),
      lead_(first.lead),
      run_(first.run),
      reader_(session.brokers, first.topic, session.vault, std::move(stop)) {}

RemoteCapture::Changes RemoteCapture::take(const Assignment& assignment) {
  const Outline changes = unpack_outline(assignment.outline);
  const Capture::Progress& now = assignment.progress;
  const Lock lock(mutex_);
  Changes news{
      .has_passed_watermark = now.issued != progress_.issued || now.waiting != progress_.waiting,
      .has_changed = now.problem != progress_.problem || changes.history != outline_.history};
  for (const auto& [name, stream] : changes.streams) {
    if (stream.end.entry != outline_.stream(name).end.entry) news.appended.insert(name);
  }
  const Journal::Tail tail = changes.tail.value_or(Journal::Tail());
  const std::set<std::string> fresh = news.appended;
  if (tail.horizon != outline_.tail.value_or(Journal::Tail()).horizon)
    news.appended.merge(std::exchange(in_open_cut_, {}));
  in_open_cut_.insert(fresh.begin(), fresh.end());
  outline_.merge(changes);
  progress_ = now;
  updated_.notify_all();
  return news;
}

std::string RemoteCapture::ask_lead(const CaptureRequest& request, Stop stop) {
  return session_.rpc.call(lead_, capture_address(run_), to_wire(request), stop);
}

void RemoteCapture::publish(const std::optional<TableName>& reloaded, Stop stop) {
  ask_lead({.reloaded = reloaded}, stop);
}

void RemoteCapture::note_opened(const TableName& table, const std::string& digest, Stop stop) {
  ask_lead({table, digest}, stop);
}

CaptureClient::WatermarkId RemoteCapture::issue_watermark(const TableName& table, Stop stop) {
  return from_wire<WatermarkId>(ask_lead({table}, stop));
}

bool RemoteCapture::is_passed(WatermarkId watermark) const {
  return watermark <= progress_.issued && !std::ranges::binary_search(progress_.waiting, watermark);
}

bool RemoteCapture::has_passed(WatermarkId watermark) const {
  const Lock lock(mutex_);
  return is_passed(watermark);
}

void RemoteCapture::wait_until(const std::function<bool()>& is_done, Stop stop) {
  Lock lock(mutex_);
  if (!updated_.wait(lock, stop, [&]() REQUIRES(mutex_) { return is_done() || progress_.problem; }))
    throw Cancelled{};
  if (!is_done() && progress_.problem) throw Error(*progress_.problem);
}

void RemoteCapture::wait_for(WatermarkId watermark, Stop stop) {
  wait_until([&]() REQUIRES(mutex_) { return is_passed(watermark); }, stop);
}

void RemoteCapture::wait_until_sole_reader(Stop stop) {
  wait_until([&]() REQUIRES(mutex_) { return progress_.has_read; }, stop);
}

std::optional<Problem> RemoteCapture::problem() const {
  const Lock lock(mutex_);
  return progress_.problem;
}

std::string RemoteCapture::gap_reason() const {
  const Lock lock(mutex_);
  return progress_.gap_reason;
}

std::string RemoteCapture::history() const {
  const Lock lock(mutex_);
  return outline_.history;
}

Outline::Stream RemoteCapture::stream_named(std::string_view name) const {
  const Lock lock(mutex_);
  return outline_.stream(name);
}

JournalReader::Range RemoteCapture::range(std::string_view stream) const {
  const Outline::Stream held = stream_named(stream);
  return {held.first.entry, held.end.entry};
}

Cut RemoteCapture::horizon() const {
  const Lock lock(mutex_);
  return outline_.tail.value_or(Journal::Tail()).horizon;
}

void RemoteCapture::read(std::string_view stream, Offset from, const Visitor& visit) {
  reader_.read(stream, stream_named(stream), from, visit);
}

Offset RemoteCapture::pin(const std::string& entity, const std::string& stream) {
  const Lock lock(mutex_);
  return holds_[entity] = outline_.stream(stream).end.entry;
}

void RemoteCapture::hold(const std::string& entity, const std::string& /*stream*/,
                         Offset checkpoint) {
  const Lock lock(mutex_);
  holds_[entity] = checkpoint;
}

void RemoteCapture::release(const std::string& entity) {
  const Lock lock(mutex_);
  holds_.erase(entity);
}

std::optional<Offset> RemoteCapture::hold_of(const std::string& entity) const {
  const Lock lock(mutex_);
  return holds_.contains(entity) ? std::optional(holds_.at(entity)) : std::nullopt;
}

}  // namespace rowtide::cluster
