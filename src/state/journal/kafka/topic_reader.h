#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <stop_token>

#include "state/journal/kafka/client.h"
#include "state/journal/kafka/record_cipher.h"

namespace rowtide::cluster {

// Reads what has been committed to a journal's topic. It fetches only during a call, so its memory
// does not grow with the number of tables. Safe to call from several threads.
class TopicReader {
 public:
  // Its calls throw Cancelled after `stop`.
  TopicReader(const Endpoint& brokers, std::string topic, const hub::Vault& vault,
              std::stop_token stop);

  // From all of its changes before the committed record at `end`.
  Outline read_outline(std::int64_t end);
  // See JournalReader.
  void read(std::string_view name, const Outline::Stream& stream, Offset from,
            const JournalReader::Visitor& visit);
  // Of an entry that the stream has, or of its end.
  Mark find(std::string_view name, const Outline::Stream& stream, Offset entry);
  // Spares a later search.
  void remember(int partition, const Mark& mark);

 private:
  class Fetch;

  struct Partition {
    std::mutex fetching;  // The client follows a partition from one place at a time.
    std::deque<Mark> marks;
  };

  Partition& partition(int number);
  void require_known(int partition);
  std::optional<Mark> known_mark(const Outline::Stream& stream, Offset entry);
  std::int64_t search(const Outline::Stream& stream, Offset entry);

  KafkaClient client_;
  const std::string name_;
  const RecordCipher cipher_;
  const TopicHandle topic_;
  const std::stop_token stop_;

  std::mutex mutex_;
  std::map<int, Partition> partitions_;
  std::atomic<int> known_partitions_ = 0;
};

}  // namespace rowtide::cluster
