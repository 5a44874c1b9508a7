#include "connectors/kafka/producer.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <functional>
#include <utility>

namespace rowtide::kafka {
namespace {

using namespace std::chrono_literals;

// A Sender's limit in bytes: enough to keep the brokers busy, and little enough that a stalled
// topic leaves room in the queue for others.
constexpr std::size_t most_unanswered = std::size_t{8} << 20;
// The bytes that librdkafka keeps for each record. The protocol adds no more than this to one.
constexpr std::size_t record_overhead = 256;
constexpr int brief_flush_ms = 5;

// An absent key or value becomes a view of null.
std::string_view bytes_of(const std::optional<std::string_view>& bytes) {
  return bytes.value_or(std::string_view());
}

std::size_t size_of(const std::optional<std::string_view>& bytes) { return bytes_of(bytes).size(); }

Problem explain(const Failure& failure, const Failure& connection) {
  return problem_of(connection ? connection : failure);
}

std::size_t number_setting(const Client& client, const char* name) {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  rd_kafka_conf_get(rd_kafka_conf(client.get()), name, text.data(), &size);
  return std::stoul(text.data());
}

}  // namespace

Producer::Sender::Sender(std::shared_ptr<Producer> producer)
    : producer_(std::move(producer)), id_(producer_->add_sender()) {}

Producer::Sender::~Sender() {
  const Lock lock(producer_->mutex_);
  producer_->senders_.erase(id_);
}

void Producer::Sender::require_fit(const debezium::Record& record) const {
  std::size_t size = size_of(record.key) + size_of(record.value) + record_overhead;
  for (const auto& [name, value] : record.headers) size += name.size() + size_of(value) + 10;
  if (size <= producer_->largest_record_) return;
  throw Error({.code = "row.refused",
               .summary = "Its record is larger than the producer may send.",
               .cause = fmt::format("It takes {} bytes, and the limit is {}.", size,
                                    producer_->largest_record_),
               .fix = "Raise message.max.bytes and queue.buffering.max.kbytes in `producer`, and "
                      "the topic's max.message.bytes. Or leave the large column out.",
               .retry = Retry::without_row});
}

void Producer::Sender::send(const debezium::Record& record, Stop stop) {
  if (topic_ == nullptr || record.topic != topic_name_) {
    topic_name_ = record.topic;
    topic_ = producer_->topic_named(topic_name_);
  }
  if (queued_ - answered_ > most_unanswered) wait_until_below(most_unanswered / 4 * 3, stop);
  while (const Failure failure = producer_->enqueue(record, topic_, id_)) {
    if (failure.code != RD_KAFKA_RESP_ERR__QUEUE_FULL) throw_failure(failure, topic_name_);
    throw_if_stopped(stop);
    rd_kafka_flush(producer_->client_.get(), brief_flush_ms);
  }
  queued_ += size_of(record.key) + size_of(record.value) + record_overhead;
}

void Producer::Sender::broadcast(debezium::Record record, Stop stop) {
  flush(stop);  // The earlier records may be what makes the brokers create the topic.
  const int count = producer_->count_partitions(std::string(record.topic));
  if (count == 0) send(record, stop);
  for (int partition = 0; partition < count; ++partition) {
    record.partition = partition;
    send(record, stop);
  }
}

// Full batches leave by themselves. A partial one lingers, so it is flushed when the caller waits
// for everything, or once no answer has come for a moment.
void Producer::Sender::wait_until_below(std::size_t bytes, Stop stop) {
  Producer& producer = *producer_;
  bool flushes = bytes == 0;
  const auto has_progressed = [&]() REQUIRES(producer.mutex_) {
    const Progress& progress = producer.senders_.at(id_);
    if (progress.failure) throw_failure(progress.failure, progress.failed_topic);
    return std::exchange(answered_, progress.answered) != progress.answered;
  };
  while (queued_ - answered_ > bytes) {
    throw_if_stopped(stop);
    if (flushes) rd_kafka_flush(producer.client_.get(), brief_flush_ms);
    Lock lock(producer.mutex_);
    flushes |= !producer.answered_.wait_for(lock, flushes ? 0ms : 10ms, has_progressed);
  }
}

Producer::Producer(const Endpoint& endpoint, const Properties& overrides)
    : client_(endpoint, {.properties = overrides,
                         .timeout = endpoint.settings.duration("connect_timeout"),
                         .has_event_thread = true,
                         .cannot_start = "The Kafka producer cannot start with these settings.",
                         .explain = explain}),
      largest_record_(std::min(number_setting(client_, "message.max.bytes"),
                               number_setting(client_, "queue.buffering.max.kbytes") * 1024)),
      event_thread_([this](Stop stop) {
        client_.serve_events(std::bind_front(&Producer::take_reports, this), stop);
      }) {}

Producer::~Producer() {
  Lock lock(mutex_);
  const bool has_untracked = untracked_ > 0;
  lock.unlock();
  if (has_untracked) rd_kafka_flush(client_.get(), 2000);
}

bool Producer::is_broken() const {
  return rd_kafka_fatal_error(client_.get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
}

void Producer::send_untracked(const debezium::Record& record) {
  const std::string name(record.topic);
  rd_kafka_topic_t* topic = topic_named(name);
  const Lock lock(mutex_);
  if (const Failure failure = enqueue(record, topic, no_sender)) {
    spdlog::warn("kafka: {}", to_string(problem_of(failure, name)));
  } else {
    ++untracked_;
  }
}

std::uintptr_t Producer::add_sender() {
  const Lock lock(mutex_);
  return senders_.try_emplace(++last_sender_).first->first;
}

rd_kafka_topic_t* Producer::topic_named(const std::string& name) {
  const Lock lock(mutex_);
  auto& topic = topics_[name];
  if (!topic) topic = client_.topic(name);
  if (!topic) throw_failure({rd_kafka_last_error()}, name);
  return topic.get();
}

// Returns 0 for a topic that does not exist yet.
int Producer::count_partitions(const std::string& topic) {
  const rd_kafka_metadata_t* read = nullptr;
  const Failure failure{rd_kafka_metadata(client_.get(), 0, topic_named(topic), &read, 2000)};
  if (failure) throw_failure(failure, topic);
  const ClusterMetadata metadata(read);
  if (metadata->topic_cnt == 0) return 0;
  const Failure of_topic{metadata->topics->err};
  if (of_topic && of_topic.code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    throw_failure(of_topic, topic);
  }
  return metadata->topics->partition_cnt;
}

Failure Producer::enqueue(const debezium::Record& record, rd_kafka_topic_t* topic,
                          std::uintptr_t sender) {
  Headers headers;
  if (!record.headers.empty()) headers.reset(rd_kafka_headers_new(record.headers.size()));
  for (const auto& [name, value] : record.headers) {
    rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), bytes_of(value).data(),
                        static_cast<ssize_t>(size_of(value)));
  }
  Failure failure =
      client_.produce(topic, record.partition.value_or(RD_KAFKA_PARTITION_UA), bytes_of(record.key),
                      bytes_of(record.value), std::move(headers), std::bit_cast<void*>(sender));
  if (failure.code == RD_KAFKA_RESP_ERR__FATAL)
    failure.code = rd_kafka_fatal_error(client_.get(), nullptr, 0);
  return failure;
}

void Producer::take_reports(Client::DeliveryReports reports) {
  const Lock lock(mutex_);
  for (const rd_kafka_message_t* record : reports) {
    const auto id = std::bit_cast<std::uintptr_t>(record->_private);
    const auto sender = senders_.find(id);
    if (id == no_sender) --untracked_;
    if (sender != senders_.end()) {
      sender->second.answered += record->key_len + record->len + record_overhead;
    }
    if (record->err == RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    if (id != no_sender && (sender == senders_.end() || sender->second.failure)) continue;
    const Failure connection = client_.connection_failure();
    const bool has_cause = record->err == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT && connection;
    const Failure failure = has_cause ? connection : Failure{record->err};
    const std::string topic = rd_kafka_topic_name(record->rkt);
    if (id == no_sender) {
      spdlog::warn("kafka: {}", to_string(problem_of(failure, topic)));
    } else {
      sender->second.failure = failure;
      sender->second.failed_topic = topic;
    }
  }
  answered_.notify_all();
}

}  // namespace rowtide::kafka
