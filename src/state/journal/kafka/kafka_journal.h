#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "base/mutex.h"
#include "state/journal/kafka/topic_reader.h"
#include "state/journal/kafka/topic_writer.h"

namespace rowtide {

// A journal as one Kafka topic, whose streams are spread over a bounded number of partitions. Every
// change is a transaction that also holds the change to the outline, so opening the journal fences
// whoever had it open.
class KafkaJournal final : public Journal {
 public:
  // `confirm_owner` throws unless this process is the one that may write, and is called before any
  // other writer would be fenced. Calls throw Cancelled after `stop`. `sealer`
  // encrypts every record.
  KafkaJournal(Endpoint brokers, std::string topic, const Sealer& sealer,
               std::function<void()> confirm_owner, std::stop_token stop);

  std::string history() const override;
  std::optional<Tail> tail() const override;
  std::vector<std::string> streams() const override;
  Range range(std::string_view stream) const override;
  std::uint64_t size() const override;
  std::uint64_t size(std::string_view stream, Offset from) override;
  void read(std::string_view stream, Offset from, const Visitor& visit) override;

  void restart(const Position& position) override;
  void append(std::span<const Append> entries, const Tail& tail) override;
  void trim(const Floors& floors) override;

  // Fills an empty journal with another's history, offsets and entries.
  void copy(Journal& original);

  const std::string& topic() const { return topic_; }
  // The outline with only the streams that have changed after `serial`, for readers in other
  // processes.
  Outline outline_since(std::uint64_t serial) const;

 private:
  Outline::Stream stream_named(std::string_view name) const;
  Outline outline() const;
  // Opens a writer if there is none, as after a failure. That fences any other.
  void ensure_writer() REQUIRES(writer_mutex_);
  void take_over() REQUIRES(writer_mutex_);
  // The next change to the outline, with nothing in it yet.
  Outline no_change() const REQUIRES(writer_mutex_);
  // Adds the stream to `changes` if need be. A new stream gets the next partition.
  Outline::Stream& changed_stream(Outline& changes, std::string_view name) const
      REQUIRES(writer_mutex_);
  void begin_history(Outline from, const Tail& tail) REQUIRES(writer_mutex_);
  void commit(Outline changes, std::span<const Append> entries = {}) REQUIRES(writer_mutex_);
  void adopt(const Outline& changes) REQUIRES(writer_mutex_);
  void find_deletable() REQUIRES(mutex_);
  void delete_trimmed();

  const Endpoint brokers_;
  const std::string topic_;
  const Sealer sealer_;
  const std::function<void()> confirm_owner_;
  const std::stop_token stop_;
  TopicReader reader_;
  JournalClient deleter_;
  std::atomic<bool> is_deleting_stuck_ = false;

  Mutex writer_mutex_;  // Held through each change, and taken before mutex_.
  std::optional<TopicWriter> writer_ GUARDED_BY(writer_mutex_);
  // As far as this writer has written.
  std::map<int, std::int64_t> partition_ends_ GUARDED_BY(writer_mutex_);
  // An append that threw has turned out to have been committed.
  bool has_moved_unseen_ GUARDED_BY(writer_mutex_) = false;
  // The serial of the last change that named every stream.
  std::uint64_t whole_outline_at_ GUARDED_BY(writer_mutex_) = 0;

  mutable Mutex mutex_;
  Outline outline_ GUARDED_BY(mutex_);  // Changed only with writer_mutex_ held too.
  std::map<std::string, std::uint64_t> changed_at_ GUARDED_BY(mutex_);  // Each stream's serial.
  std::uint64_t bytes_ GUARDED_BY(mutex_) = 0;
  // For each partition, the offset before which its records are trimmed but not yet deleted.
  std::map<int, std::int64_t> to_delete_ GUARDED_BY(mutex_);
  std::set<int> trimmed_partitions_
      GUARDED_BY(mutex_);  // Those that `to_delete_` has yet to cover.
};

}  // namespace rowtide
