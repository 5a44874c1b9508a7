#include "connectors/kafka/producer.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <array>
#include <bit>
#include <chrono>
#include <utility>

namespace rowtide::kafka {
namespace {

using namespace std::chrono_literals;

// Enough to keep the brokers busy, and little enough that a stalled topic leaves room for others.
constexpr std::size_t most_unanswered = std::size_t{8} << 20;
// What the client keeps for each record, and at least what the protocol adds to it.
constexpr std::size_t record_overhead = 256;

std::size_t size_of(const std::optional<std::string_view>& bytes) {
  return bytes ? bytes->size() : 0;
}

const char* data_of(const std::optional<std::string_view>& bytes) {
  return bytes ? bytes->data() : nullptr;
}

Handle<rd_kafka_t, rd_kafka_destroy> start_client(const Endpoint& endpoint,
                                                  const Properties& overrides) {
  const tls::PemFiles files(tls::files_in(endpoint.settings));
  ClientConfig config = make_client_config(endpoint, files, overrides);
  std::array<char, 512> words{};
  Handle<rd_kafka_t, rd_kafka_destroy> client(
      rd_kafka_new(RD_KAFKA_PRODUCER, config.get(), words.data(), words.size()));
  if (!client) {
    throw Error({.code = "config.bad_value",
                 .summary = "The Kafka producer cannot start with these settings.",
                 .cause = words.data(),
                 .fix = "Correct `producer`, or the TLS files."});
  }
  std::ignore = config.release();  // The client has taken it.
  return client;
}

std::size_t number_setting(rd_kafka_t& client, const char* name) {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  rd_kafka_conf_get(rd_kafka_conf(&client), name, text.data(), &size);
  return std::stoul(text.data());
}

}  // namespace

Producer::Flight::Flight(std::shared_ptr<Producer> producer)
    : producer_(std::move(producer)), id_(producer_->add_flight()) {}

Producer::Flight::~Flight() {
  const std::lock_guard lock(producer_->mutex_);
  producer_->flights_.erase(id_);
}

void Producer::Flight::require_fit(const debezium::Record& record) const {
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

void Producer::Flight::send(const debezium::Record& record, Stop stop) {
  if (topic_ == nullptr || record.topic != topic_name_) {
    topic_name_ = record.topic;
    topic_ = producer_->topic_named(topic_name_);
  }
  if (queued_ - answered_ > most_unanswered) wait_until_below(most_unanswered / 4 * 3, stop);
  while (const Failure failure = producer_->enqueue(record, topic_, id_)) {
    if (failure.code != RD_KAFKA_RESP_ERR__QUEUE_FULL)
      throw Error(problem_of(failure, topic_name_));
    throw_if_stopped(stop);
    producer_->flush_briefly();
  }
  queued_ += size_of(record.key) + size_of(record.value) + record_overhead;
}

void Producer::Flight::broadcast(debezium::Record record, Stop stop) {
  land(stop);  // Those records may be what makes the topic.
  const int count = producer_->count_partitions(std::string(record.topic));
  if (count == 0) send(record, stop);
  for (int partition = 0; partition < count; ++partition) {
    record.partition = partition;
    send(record, stop);
  }
}

// Full batches leave by themselves. The others must be flushed, at the end or once answers cease.
void Producer::Flight::wait_until_below(std::size_t bytes, Stop stop) {
  bool flushes = bytes == 0;
  const auto has_news = [&] {
    const Progress& progress = producer_->flights_.at(id_);
    if (progress.problem) throw Error(*progress.problem);
    return std::exchange(answered_, progress.answered) != progress.answered;
  };
  while (queued_ - answered_ > bytes) {
    throw_if_stopped(stop);
    if (flushes) producer_->flush_briefly();
    std::unique_lock lock(producer_->mutex_);
    flushes |= !producer_->answered_.wait_for(lock, flushes ? 0ms : 10ms, has_news);
  }
}

Producer::Producer(const Endpoint& endpoint, const Properties& overrides)
    : client_(start_client(endpoint, overrides)),
      events_(rd_kafka_queue_get_main(client_.get())),
      largest_record_(std::min(number_setting(*client_, "message.max.bytes"),
                               number_setting(*client_, "queue.buffering.max.kbytes") * 1024)),
      server_([this](Stop stop) { serve_events(stop); }) {}

Producer::~Producer() {
  const bool has_aside = [this] {
    const std::lock_guard lock(mutex_);
    return aside_ > 0;
  }();
  if (has_aside) rd_kafka_flush(client_.get(), 2000);
  server_ = {};
  rd_kafka_purge(client_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
}

bool Producer::is_broken() const {
  return rd_kafka_fatal_error(client_.get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
}

bool Producer::is_rejected() {
  const std::lock_guard lock(mutex_);
  return connection_failure_ && connection_failure_.is_rejection();
}

Failure Producer::take_connection_failure() {
  const std::lock_guard lock(mutex_);
  return std::exchange(connection_failure_, {});
}

void Producer::send_aside(const debezium::Record& record) {
  const std::string name(record.topic);
  rd_kafka_topic_t* topic = topic_named(name);
  const std::lock_guard lock(mutex_);
  if (const Failure failure = enqueue(record, topic, 0)) {
    spdlog::warn("kafka: {}", to_string(problem_of(failure, name)));
  } else {
    ++aside_;
  }
}

void Producer::flush_briefly() const { rd_kafka_flush(client_.get(), 5); }

std::uintptr_t Producer::add_flight() {
  const std::lock_guard lock(mutex_);
  return flights_.try_emplace(++last_flight_).first->first;
}

rd_kafka_topic_t* Producer::topic_named(const std::string& name) {
  const std::lock_guard lock(mutex_);
  auto& topic = topics_[name];
  if (!topic) topic.reset(rd_kafka_topic_new(client_.get(), name.c_str(), nullptr));
  if (!topic) throw Error(problem_of({rd_kafka_last_error()}, name));
  return topic.get();
}

// 0 for a topic that does not exist yet.
int Producer::count_partitions(const std::string& topic) {
  const rd_kafka_metadata_t* read = nullptr;
  const Failure failure{rd_kafka_metadata(client_.get(), 0, topic_named(topic), &read, 2000)};
  if (failure) throw Error(problem_of(failure, topic));
  const Handle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(read);
  if (metadata->topic_cnt == 0) return 0;
  const Failure of_topic{metadata->topics->err};
  if (of_topic && of_topic.code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    throw Error(problem_of(of_topic, topic));
  }
  return metadata->topics->partition_cnt;
}

Failure Producer::enqueue(const debezium::Record& record, rd_kafka_topic_t* topic,
                          std::uintptr_t flight) {
  Handle<rd_kafka_headers_t, rd_kafka_headers_destroy> headers;
  if (!record.headers.empty()) headers.reset(rd_kafka_headers_new(record.headers.size()));
  for (const auto& [name, value] : record.headers) {
    rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), data_of(value),
                        static_cast<ssize_t>(size_of(value)));
  }
  const rd_kafka_resp_err_t code = rd_kafka_producev(
      client_.get(), RD_KAFKA_VTYPE_RKT, topic, RD_KAFKA_VTYPE_PARTITION,
      record.partition.value_or(RD_KAFKA_PARTITION_UA), RD_KAFKA_VTYPE_MSGFLAGS,
      RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, data_of(record.key), size_of(record.key),
      RD_KAFKA_VTYPE_VALUE, data_of(record.value), size_of(record.value), RD_KAFKA_VTYPE_OPAQUE,
      std::bit_cast<void*>(flight), RD_KAFKA_VTYPE_HEADERS, headers.get(), RD_KAFKA_VTYPE_END);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) std::ignore = headers.release();  // The record has them.
  return {code == RD_KAFKA_RESP_ERR__FATAL ? rd_kafka_fatal_error(client_.get(), nullptr, 0)
                                           : code};
}

void Producer::serve_events(Stop stop) {
  const std::stop_callback wake(stop, [this] { rd_kafka_queue_yield(events_.get()); });
  while (!stop.stop_requested()) {
    const Handle<rd_kafka_event_t, rd_kafka_event_destroy> event(
        rd_kafka_queue_poll(events_.get(), 1000));
    if (!event) continue;
    const std::lock_guard lock(mutex_);
    const rd_kafka_resp_err_t code = rd_kafka_event_error(event.get());
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_DR) {
      take_reports(*event);
      answered_.notify_all();
    } else if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
      connection_failure_ = {code, rd_kafka_event_error_string(event.get())};
    }
  }
}

void Producer::take_reports(rd_kafka_event_t& event) {
  while (const rd_kafka_message_t* record = rd_kafka_event_message_next(&event)) {
    const auto id = std::bit_cast<std::uintptr_t>(record->_private);
    const auto flight = flights_.find(id);
    if (id == 0) --aside_;
    if (flight != flights_.end()) {
      flight->second.answered += record->key_len + record->len + record_overhead;
    }
    if (record->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      connection_failure_.code = RD_KAFKA_RESP_ERR_NO_ERROR;
      continue;
    }
    const bool is_news = id == 0 || (flight != flights_.end() && !flight->second.problem);
    if (!is_news) continue;
    const bool has_cause = record->err == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT && connection_failure_;
    Problem problem = problem_of(has_cause ? connection_failure_ : Failure{record->err},
                                 rd_kafka_topic_name(record->rkt));
    if (id == 0) {
      spdlog::warn("kafka: {}", to_string(problem));
    } else {
      flight->second.problem = std::move(problem);
    }
  }
}

}  // namespace rowtide::kafka
