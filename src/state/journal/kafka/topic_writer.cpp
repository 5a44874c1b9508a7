#include "state/journal/kafka/topic_writer.h"

#include <algorithm>
#include <utility>

namespace rowtide::cluster {
namespace {

constexpr int first_partitions = 4;
constexpr int most_added_partitions = 128;
// Both keep a record well below Kafka's usual limit of a megabyte.
constexpr std::size_t largest_piece = std::size_t{512} << 10;
constexpr std::size_t streams_per_record = 500;

}  // namespace

TopicWriter::TopicWriter(const Endpoint& brokers, std::string topic, const hub::Vault& vault,
                         std::stop_token stop)
    : name_(std::move(topic)),
      cipher_(vault, name_),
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
  client_.persist([&] { return rd_kafka_init_transactions(client_.get(), KafkaClient::slice_ms); },
                  stop_);
}

std::int64_t TopicWriter::commit_blanks() {
  begin();
  for (int partition = 0; partition < partitions_; ++partition) send(partition, {}, {});
  return commit().at(outline_partition).first;
}

void TopicWriter::make_room_for(int partition) {
  if (partition < partitions_) return;
  const int wanted = partition + std::min(partition, most_added_partitions);
  partitions_ = client_.ensure_topic(name_, wanted, stop_);
}

void TopicWriter::begin() {
  client_.persist([&] { return rd_kafka_begin_transaction(client_.get()); }, stop_);
}

void TopicWriter::send(int partition, std::string_view key, std::string_view value) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it only copies from it.
  char* const payload = const_cast<char*>(value.data());
  const auto deadline = KafkaClient::Clock::now() + KafkaClient::patience;
  while (rd_kafka_produce(topic_.get(), partition, RD_KAFKA_MSG_F_COPY, payload, value.size(),
                          key.data(), key.size(), nullptr) != 0) {
    const kafka::Failure failure{rd_kafka_last_error()};
    if (failure.code != RD_KAFKA_RESP_ERR__QUEUE_FULL || KafkaClient::Clock::now() >= deadline) {
      client_.fail(failure);
    }
    throw_if_stopped(stop_);
    rd_kafka_flush(client_.get(), KafkaClient::slice_ms);
  }
}

void TopicWriter::send_entry(int partition, const Mark& before, std::string_view entry) {
  std::size_t begin = 0;
  while (true) {
    const std::string key = pack_key({before.entry, before.bytes, entry.size(), begin, true});
    send(partition, key, cipher_.seal_piece(partition, key, entry.substr(begin, largest_piece)));
    begin += largest_piece;
    if (begin >= entry.size()) return;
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
  client_.persist([&] { return rd_kafka_commit_transaction(client_.get(), KafkaClient::slice_ms); },
                  stop_);
  return std::exchange(delivered_, {});
}

}  // namespace rowtide::cluster
