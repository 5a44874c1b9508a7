#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "state/journal/kafka/topic_reader.h"
#include "state/journal/kafka/topic_writer.h"

namespace rowtide::cluster {

// A journal as one Kafka topic, with a partition for each stream. Every change is a transaction
// that also holds the change to the outline, so opening the journal fences whoever had it open.
class KafkaJournal final : public Journal {
 public:
  // `confirm_owner` throws unless this process is the one that may write, and is called before any
  // other writer would be fenced. Calls throw Cancelled after `stop`. It borrows the vault, whose
  // key encrypts every record.
  KafkaJournal(Endpoint brokers, std::string topic, const hub::Vault& vault,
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
  // With only the streams that have changed after `serial`, for readers in other processes.
  Outline outline_since(std::uint64_t serial) const;

 private:
  using Writing = std::unique_lock<std::mutex>;

  Outline::Stream stream_named(std::string_view name) const;
  Writing take_writer();
  void take_over();
  Outline no_change() const;
  Outline::Stream& changed_stream(Outline& changes, std::string_view name) const;
  void begin_history(Outline from, const Tail& tail);
  void commit(Outline changes, std::span<const Append> entries = {});
  void adopt(const Outline& changes);
  void delete_trimmed();

  const Endpoint brokers_;
  const std::string topic_;
  const hub::Vault& vault_;
  const std::function<void()> confirm_owner_;
  const std::stop_token stop_;
  TopicReader reader_;
  KafkaClient deleter_;
  std::atomic<bool> is_deleting_stuck_ = false;

  std::mutex writer_mutex_;
  std::optional<TopicWriter> writer_;
  bool has_moved_unseen_ = false;  // An append that threw has turned out to have been committed.
  std::uint64_t whole_outline_at_ = 0;  // The serial of the last change that named every stream.

  mutable std::mutex mutex_;
  Outline outline_;  // Changed only with writer_mutex_ held too.
  std::map<std::string, std::uint64_t> changed_at_;
  std::uint64_t bytes_ = 0;
  std::map<int, std::int64_t> to_delete_;
};

}  // namespace rowtide::cluster
