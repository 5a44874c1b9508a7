#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>

#include "state/journal/kafka/client.h"
#include "state/journal/kafka/record_cipher.h"

namespace rowtide {

// Writes to a journal's topic in transactions. Making one raises the topic's producer epoch: the
// brokers then abort what an earlier writer had open, and take nothing more from it. One thread at
// a time. After it throws, make another.
class TopicWriter {
 public:
  // The offsets that a transaction's records took in one partition.
  struct Span {
    std::int64_t first = 0;
    std::int64_t end = 0;
  };

  // Makes the topic if it is missing. Its calls throw Cancelled after `stop`.
  TopicWriter(const Endpoint& brokers, std::string topic, const Sealer& sealer,
              std::stop_token stop);

  // Commits a blank record to each partition, and returns the offset of the outline's. A broker
  // that restarts in the middle of a commit can finish it without marking the partitions, and its
  // records then stay hidden until the next commit in each.
  std::int64_t commit_blanks();

  // Adds partitions if the topic lacks this one. Call it before begin().
  void make_room_for(int partition);

  void begin();
  // Splits the entry into as many records as its size needs.
  // Returns the number of its records.
  std::int64_t send_entry(const Outline::Stream& stream, std::string_view entry);
  void send_outline(const Outline& changes);
  std::map<int, Span> commit();

 private:
  void send(int partition, std::string_view key, std::string_view value);

  const std::string name_;
  const RecordCipher cipher_;
  const std::stop_token stop_;
  std::map<int, Span> delivered_;
  JournalClient client_;
  int partitions_;
  const kafka::TopicHandle topic_;
};

}  // namespace rowtide
