#include "state/journal/kafka/kafka_journal.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/log.h"
#include "base/random_id.h"

namespace rowtide {
namespace {

// The outline is written whole this often, so that its older changes can be deleted.
constexpr std::uint64_t changes_per_outline = 1000;

std::uint64_t bytes_of(const Outline::Stream& stream) {
  return stream.end.bytes - stream.first.bytes;
}

}  // namespace

KafkaJournal::KafkaJournal(Endpoint brokers, std::string topic, const Sealer& sealer,
                           std::function<void()> confirm_owner, std::stop_token stop)
    : brokers_(std::move(brokers)),
      topic_(std::move(topic)),
      sealer_(sealer),
      confirm_owner_(std::move(confirm_owner)),
      stop_(std::move(stop)),
      reader_(brokers_, topic_, sealer, stop_),
      deleter_(RD_KAFKA_CONSUMER, brokers_, {}) {
  const Lock writing(writer_mutex_);
  ensure_writer();
  has_moved_unseen_ = false;
}

std::string KafkaJournal::history() const {
  const Lock lock(mutex_);
  return outline_.history;
}

std::optional<Journal::Tail> KafkaJournal::tail() const {
  const Lock lock(mutex_);
  return outline_.tail;
}

std::vector<std::string> KafkaJournal::streams() const {
  const Lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(outline_.streams.size());
  for (const auto& [name, stream] : outline_.streams) names.push_back(name);
  return names;
}

Outline::Stream KafkaJournal::stream_named(std::string_view name) const {
  const Lock lock(mutex_);
  return outline_.stream(name);
}

Journal::Range KafkaJournal::range(std::string_view stream) const {
  const Outline::Stream held = stream_named(stream);
  return {held.first.entry, held.end.entry};
}

std::uint64_t KafkaJournal::size() const {
  const Lock lock(mutex_);
  return bytes_;
}

std::uint64_t KafkaJournal::size(std::string_view stream, Offset from) {
  const Outline::Stream held = stream_named(stream);
  const Offset first = std::clamp(from, held.first.entry, held.end.entry);
  return held.end.bytes - reader_.find(stream, held, first).bytes;
}

void KafkaJournal::read(std::string_view stream, Offset from, const Visitor& visit) {
  reader_.read(stream, stream_named(stream), from, visit);
}

Outline KafkaJournal::outline_since(std::uint64_t serial) const {
  const Lock lock(mutex_);
  Outline changes{outline_.serial, outline_.history, outline_.tail};
  for (const auto& [name, changed] : changed_at_) {
    if (changed > serial) changes.streams.emplace(name, outline_.stream(name));
  }
  return changes;
}

Outline KafkaJournal::outline() const {
  const Lock lock(mutex_);
  return outline_;
}

void KafkaJournal::ensure_writer() {
  try {
    if (!writer_) take_over();
  } catch (...) {
    writer_.reset();
    throw;
  }
}

void KafkaJournal::take_over() {
  confirm_owner_();
  writer_.emplace(brokers_, topic_, sealer_, stop_);
  // The claim may have moved on meanwhile. Its new owner will then fence this writer in turn.
  confirm_owner_();
  const Outline stored = reader_.read_outline(writer_->commit_blanks());
  Outline remembered = outline();
  if (stored.serial > remembered.serial) {
    has_moved_unseen_ = true;
    adopt(stored);
  } else if (stored.serial < remembered.serial && remembered.tail) {
    log::error("journal", {.code = "journal.damaged",
                           .summary = "Kafka has lost part of the journal.",
                           .fix = "Replicate its topics. Rowtide resyncs the tables."});
    for (auto& [name, stream] : remembered.streams) stream.end.at = 0;
    partition_ends_.clear();
    begin_history(remembered, *remembered.tail);
  }
}

Outline KafkaJournal::no_change() const {
  const Lock lock(mutex_);
  return {outline_.serial + 1, outline_.history, outline_.tail};
}

Outline::Stream& KafkaJournal::changed_stream(Outline& changes, std::string_view name) const {
  const Lock lock(mutex_);
  const auto [entry, is_added] = changes.streams.emplace(name, outline_.stream(name));
  if (!is_added || entry->second.partition != outline_partition) return entry->second;
  // A topic of an earlier format may have more streams than that, each the first of its partition.
  const auto is_new = [this](const auto& other)
                          REQUIRES(mutex_) { return !outline_.streams.contains(other.first); };
  const std::uint64_t index =
      outline_.streams.size() +
      static_cast<std::uint64_t>(std::ranges::count_if(changes.streams, is_new)) - 1;
  entry->second.partition = 1 + static_cast<int>(index % most_stream_partitions);
  entry->second.tenant = index / most_stream_partitions;
  return entry->second;
}

void KafkaJournal::restart(const Position& position) {
  const Lock writing(writer_mutex_);
  ensure_writer();
  begin_history(outline(), {.position = position, .horizon = horizon() + 1});
  has_moved_unseen_ = false;
}

void KafkaJournal::begin_history(Outline from, const Tail& tail) {
  for (auto& [name, stream] : from.streams) stream.first = stream.end;
  commit({from.serial + 1, random_id(), tail, std::move(from.streams)});
}

void KafkaJournal::append(std::span<const Append> entries, const Tail& tail) {
  const Lock writing(writer_mutex_);
  ensure_writer();
  if (std::exchange(has_moved_unseen_, false)) {
    throw Error({.code = "cluster.journal_failed",
                 .summary = "The journal is further on than capture knew.",
                 .cause = "Kafka committed an append, but its answer was lost.",
                 .retry = Retry::with_backoff});
  }
  Outline changes = no_change();
  changes.tail = tail;
  commit(std::move(changes), entries);
}

void KafkaJournal::trim(const Floors& floors) {
  std::map<std::string, EntryPosition> firsts;
  for (const auto& [name, floor] : floors) {
    const Outline::Stream held = stream_named(name);
    const Offset first = std::min(floor, held.end.entry);
    if (first > held.first.entry) firsts[name] = reader_.find(name, held, first);
  }
  if (!firsts.empty()) {
    const Lock writing(writer_mutex_);
    ensure_writer();
    Outline changes = no_change();
    for (const auto& [name, first] : firsts) {
      Outline::Stream& stream = changed_stream(changes, name);
      if (first.entry > stream.first.entry) stream.first = first;
    }
    commit(std::move(changes));
  }
  delete_trimmed();
}

// A partition is needed from the first entry that any of its streams still has.
void KafkaJournal::find_deletable() {
  if (trimmed_partitions_.empty()) return;
  std::map<int, std::int64_t> needed;
  std::map<int, std::int64_t> ends;
  for (const auto& [name, stream] : outline_.streams) {
    if (!trimmed_partitions_.contains(stream.partition)) continue;
    ends[stream.partition] = std::max(ends[stream.partition], stream.end.at);
    if (stream.first.entry == stream.end.entry) continue;
    std::int64_t& first = needed.try_emplace(stream.partition, stream.first.at).first->second;
    first = std::min(first, stream.first.at);
  }
  needed.merge(ends);
  for (const auto& [partition, first] : needed) to_delete_[partition] = first;
  trimmed_partitions_.clear();
}

// Deletes only records whose trim has been committed, so a writer that is fenced deletes nothing.
void KafkaJournal::delete_trimmed() {
  Lock lock(mutex_);
  find_deletable();
  const std::map<int, std::int64_t> offsets = to_delete_;
  lock.unlock();
  if (offsets.empty()) return;
  try {
    deleter_.delete_records(topic_, offsets, stop_);
  } catch (const Error& error) {
    // The trim itself is committed, so capture need not wait. The next trim tries again.
    Problem problem = error.problem();
    problem.summary = "Kafka has not deleted what was trimmed, so the journal's topic grows.";
    if (!is_deleting_stuck_.exchange(true)) log::warn("journal", problem);
    return;
  }
  is_deleting_stuck_ = false;
  lock.lock();
  std::erase_if(to_delete_, [&](const auto& wanted) {
    return offsets.contains(wanted.first) && offsets.at(wanted.first) == wanted.second;
  });
}

void KafkaJournal::commit(Outline changes, std::span<const Append> entries) {
  const bool is_whole = changes.serial >= whole_outline_at_ + changes_per_outline;
  if (is_whole) changes.streams.merge(outline().streams);
  for (const Append& one : entries) changed_stream(changes, one.stream);
  std::map<int, TopicWriter::Span> written;
  std::map<int, std::int64_t> sent;                    // Records, by partition.
  std::map<std::string_view, std::int64_t> last_sent;  // Those, as of each stream's last.
  try {
    TopicWriter& writer = writer_.value();
    for (const auto& [name, stream] : changes.streams) writer.make_room_for(stream.partition);
    writer.begin();
    for (const auto& [name, entry] : entries) {
      Outline::Stream& stream = changed_stream(changes, name);
      // A stream that was empty begins past all that the partition's others have had since.
      if (stream.first.entry == stream.end.entry)
        stream.first.at = stream.end.at =
            std::max(stream.end.at, partition_ends_[stream.partition]);
      last_sent[name] = sent[stream.partition] += writer.send_entry(stream, entry);
      ++stream.end.entry;
      stream.end.bytes += entry.size();
    }
    writer.send_outline(changes);
    written = writer.commit();
  } catch (...) {
    writer_.reset();
    throw;
  }
  for (auto& [name, stream] : changes.streams) {
    if (!last_sent.contains(name)) continue;
    // A search looks for one of the stream's own records from anywhere before its end.
    stream.end.at =
        std::max(stream.end.at, written.at(stream.partition).first + last_sent.at(name));
    partition_ends_[stream.partition] = written.at(stream.partition).end;
    reader_.remember(stream, stream.end);
  }
  adopt(changes);
  if (!is_whole) return;
  whole_outline_at_ = changes.serial;
  const Lock lock(mutex_);
  to_delete_[outline_partition] = std::max<std::int64_t>(0, written[outline_partition].first);
}

void KafkaJournal::adopt(const Outline& changes) {
  const Lock lock(mutex_);
  for (const auto& [name, stream] : changes.streams) {
    const Outline::Stream before = outline_.stream(name);
    bytes_ += bytes_of(stream) - bytes_of(before);
    if (stream != before) changed_at_[name] = changes.serial;
    if (stream.first.entry != before.first.entry || stream.first.at != before.first.at)
      trimmed_partitions_.insert(stream.partition);
  }
  outline_.merge(changes);
}

void KafkaJournal::copy(Journal& original) {
  constexpr std::size_t bytes_per_transaction = std::size_t{8} << 20;
  const Lock writing(writer_mutex_);
  ensure_writer();
  Outline start{1, original.history(), original.tail()};
  for (const std::string& name : original.streams()) {
    Outline::Stream& stream = changed_stream(start, name);
    stream.first.entry = stream.end.entry = original.range(name).first;
  }
  commit(std::move(start));
  for (const std::string& name : original.streams()) {
    while (range(name).end < original.range(name).end) {
      std::deque<std::string> kept;
      std::vector<Append> entries;
      std::size_t bytes = 0;
      original.read(name, range(name).end, [&](std::string_view entry) {
        entries.push_back({name, kept.emplace_back(entry)});
        return (bytes += entry.size()) < bytes_per_transaction;
      });
      commit(no_change(), entries);
    }
  }
}

}  // namespace rowtide
