#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "state/journal/kafka/client.h"
#include "state/journal/kafka/record_cipher.h"

namespace rowtide {

// Reads what has been committed to a journal's topic. It fetches only during a call, so its memory
// does not grow with the number of tables. Safe to call from several threads.
class TopicReader {
 public:
  // Its calls throw Cancelled after `stop`.
  TopicReader(const Endpoint& brokers, std::string topic, const Sealer& sealer,
              std::stop_token stop);

  // Replays the changes to the outline, up to the committed record at the offset `end`.
  Outline read_outline(std::int64_t end);
  // See JournalReader.
  void read(std::string_view name, const Outline::Stream& stream, Offset from,
            const JournalReader::Visitor& visit);
  // `entry` is one that the stream has, or the stream's end.
  EntryPosition find(std::string_view name, const Outline::Stream& stream, Offset entry);
  // Caches a position, so that a read from there needs no search.
  void remember(const Outline::Stream& stream, const EntryPosition& position);

 private:
  class Fetch;

  // The client can fetch a partition from only one offset at a time, so fetches take turns.
  Mutex& fetch_mutex(int partition);
  void require_known(int partition);
  std::optional<EntryPosition> known_position(const Outline::Stream& stream, Offset entry);
  std::int64_t search(const Outline::Stream& stream, Offset entry);

  JournalClient client_;
  const std::string name_;
  const RecordCipher cipher_;
  const kafka::TopicHandle topic_;
  const std::stop_token stop_;

  Mutex mutex_;
  std::map<int, Mutex> fetch_mutexes_ GUARDED_BY(mutex_);
  // By partition and tenant, the latest last.
  std::map<std::pair<int, std::uint64_t>, std::vector<EntryPosition>> positions_ GUARDED_BY(mutex_);
  std::atomic<int> known_partitions_ = 0;
};

}  // namespace rowtide
