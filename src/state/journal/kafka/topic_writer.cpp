#include "state/journal/kafka/topic_writer.h"

#include <algorithm>
#include <utility>

namespace rowtide {
namespace {

constexpr int first_partitions = 4;
// Both keep a record well below Kafka's usual limit of a megabyte.
constexpr std::size_t largest_piece = std::size_t{512} << 10;
constexpr std::size_t streams_per_record = 500;

}  // namespace

TopicWriter::TopicWriter(const Endpoint& brokers, std::string topic, const Sealer& sealer,
                         std::stop_token stop)
    : name_(std::move(topic)),
      cipher_(sealer, name_),
      stop_(std::move(stop)),
      client_(RD_KAFKA_PRODUCER, brokers,
              {{"transactional.id", name_},
               {"transaction.timeout.ms", "60000"},
               {"message.timeout.ms", "30000"},
               {"retry.backoff.ms", "20"}},
              [this](const rd_kafka_message_t& sent) {
                Span& span = delivered_.try_emplace(sent.partition, sent.offset).first->second;
                span.end = std::max(span.end, sent.offset + 1);
              }),
      partitions_(client_.ensure_topic(name_, first_partitions, stop_)),
      topic_(client_.topic(name_)) {
  client_.retry([&] { return rd_kafka_init_transactions(client_.get(), JournalClient::slice_ms); },
                stop_);
}

std::int64_t TopicWriter::commit_blanks() {
  begin();
  for (int partition = 0; partition < partitions_; ++partition) send(partition, {}, {});
  return commit().at(outline_partition).first;
}

void TopicWriter::make_room_for(int partition) {
  if (partition < partitions_) return;
  const int wanted = std::min(2 * partition, std::max(partition, most_stream_partitions) + 1);
  partitions_ = client_.ensure_topic(name_, wanted, stop_);
}

void TopicWriter::begin() {
  client_.retry([&] { return rd_kafka_begin_transaction(client_.get()); }, stop_);
}

void TopicWriter::send(int partition, std::string_view key, std::string_view value) {
  const auto deadline = JournalClient::Clock::now() + JournalClient::timeout;
  while (const kafka::Failure failure = client_.produce(topic_.get(), partition, key, value)) {
    if (failure.code != RD_KAFKA_RESP_ERR__QUEUE_FULL || JournalClient::Clock::now() >= deadline) {
      client_.fail(failure);
    }
    throw_if_stopped(stop_);
    rd_kafka_flush(client_.get(), JournalClient::slice_ms);
  }
}

std::int64_t TopicWriter::send_entry(const Outline::Stream& stream, std::string_view entry) {
  const int partition = stream.partition;
  const EntryPosition& before = stream.end;
  std::size_t begin = 0;
  for (std::int64_t records = 1;; ++records) {
    const std::string key =
        pack_key({before.entry, before.bytes, entry.size(), begin, true, stream.tenant});
    send(partition, key, cipher_.seal_piece(partition, key, entry.substr(begin, largest_piece)));
    begin += largest_piece;
    if (begin >= entry.size()) return records;
  }
}

void TopicWriter::send_outline(const Outline& changes) {
  Outline part{changes.serial, changes.history, changes.tail};
  for (const auto& stream : changes.streams) {
    if (part.streams.size() == streams_per_record) {
      send(outline_partition, {}, cipher_.seal_outline(part));
      part.streams.clear();
    }
    part.streams.insert(stream);
  }
  send(outline_partition, {}, cipher_.seal_outline(part));
}

std::map<int, TopicWriter::Span> TopicWriter::commit() {
  client_.retry([&] { return rd_kafka_commit_transaction(client_.get(), JournalClient::slice_ms); },
                stop_);
  return std::exchange(delivered_, {});
}

}  // namespace rowtide
