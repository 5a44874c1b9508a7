#include "state/journal/kafka/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <utility>

#include "base/log.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

// Only Rowtide trims a journal. A trim frees whole segments, so they are kept small.
constexpr std::array<std::pair<const char*, const char*>, 5> topic_settings{{
    {"cleanup.policy", "delete"},
    {"retention.ms", "-1"},
    {"retention.bytes", "-1"},
    {"segment.bytes", "67108864"},
    {"max.message.bytes", "2097152"},
}};

// With this many, a write needs two of them, so one broker can be lost and the rest go on.
constexpr int safe_replicas = 3;

Problem few_replicas(const std::string& topic, int has, int wanted) {
  return {.code = "cluster.few_replicas",
          .summary = fmt::format("The topic {} has a replication factor of {}, and not {}.", topic,
                                 has, wanted),
          .cause = "It was made by an earlier release, or while fewer brokers were up.",
          .fix =
              "Add replicas with kafka-reassign-partitions.sh. With three, also set the topic's "
              "min.insync.replicas to 2."};
}

kafka::Failure failure_in(const char* words, rd_kafka_resp_err_t code) {
  return {code, words == nullptr ? "" : words};
}

}  // namespace

// Neither unsent records nor a group's coordinator are waited for.
void KafkaClient::Destroy::operator()(rd_kafka_t* client) const noexcept {
  if (rd_kafka_type(client) == RD_KAFKA_PRODUCER) {
    rd_kafka_purge(client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(client, 0);
  }
  rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

KafkaClient::KafkaClient(rd_kafka_type_t type, const Endpoint& endpoint,
                         const kafka::Properties& properties, Delivered delivered)
    : settings_(endpoint.settings), delivered_(std::move(delivered)) {
  kafka::Properties all = properties;
  all.emplace("allow.auto.create.topics", "false");
  all.emplace("reconnect.backoff.max.ms", "500");
  const tls::PemFiles files(tls::files_in(endpoint.settings));
  kafka::ClientConfig config = kafka::make_client_config(endpoint, files, all);
  rd_kafka_conf_set_events(config.get(), RD_KAFKA_EVENT_NONE);
  rd_kafka_conf_set_log_cb(config.get(), nullptr);  // It would print that it has been fenced.
  rd_kafka_conf_set_opaque(config.get(), this);
  rd_kafka_conf_set_error_cb(config.get(), [](rd_kafka_t*, int code, const char* words, void* own) {
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
    auto& self = *static_cast<KafkaClient*>(own);
    const std::lock_guard lock(self.mutex_);
    self.connection_failure_ = failure_in(words, static_cast<rd_kafka_resp_err_t>(code));
  });
  if (delivered_) {
    rd_kafka_conf_set_dr_msg_cb(config.get(),
                                [](rd_kafka_t*, const rd_kafka_message_t* message, void* own) {
                                  static_cast<KafkaClient*>(own)->delivered_(*message);
                                });
  }
  std::array<char, 512> words{};
  client_.reset(rd_kafka_new(type, config.get(), words.data(), words.size()));
  if (!client_) {
    throw Error({.code = "config.bad_value",
                 .summary = "A Kafka client cannot start with the settings of --journal.",
                 .cause = words.data(),
                 .fix = "Correct `producer`, or the TLS files."});
  }
  std::ignore = config.release();  // The client has taken it.
}

TopicHandle KafkaClient::topic(const std::string& name) const {
  return TopicHandle(rd_kafka_topic_new(get(), name.c_str(), nullptr));
}

void KafkaClient::fail(const kafka::Failure& failure) {
  rd_kafka_poll(get(), 0);
  std::unique_lock lock(mutex_);
  const kafka::Failure behind = std::exchange(connection_failure_, {});
  lock.unlock();
  const bool is_silence =
      failure.code == RD_KAFKA_RESP_ERR__TIMED_OUT || failure.code == RD_KAFKA_RESP_ERR__TRANSPORT;
  const Problem cause =
      kafka::problem_of(is_silence && behind ? behind : failure, "of the journal");
  throw Error({.code = "cluster.journal_failed",
               .summary = "The cluster's Kafka cannot be used.",
               .cause = cause.cause,
               .fix = cause.code == "kafka.login" || cause.code == "kafka.tls"
                          ? cause.fix
                          : "Check that the brokers of --journal are up, and that its user has all "
                            "rights to the topics, groups and transactional ids `rowtide-*`.",
               .retry = Retry::with_backoff});
}

void KafkaClient::persist(const std::function<rd_kafka_error_t*()>& call, Stop stop) {
  for (const auto deadline = Clock::now() + patience;;) {
    throw_if_stopped(stop);
    const Handle<rd_kafka_error_t, rd_kafka_error_destroy> error(call());
    if (!error) return;
    if (rd_kafka_error_is_retriable(error.get()) != 0 && Clock::now() < deadline) continue;
    fail(failure_in(rd_kafka_error_string(error.get()), rd_kafka_error_code(error.get())));
  }
}

std::string KafkaClient::brokers_id() {
  const Handle<char, std::free> id(rd_kafka_clusterid(get(), slice_ms));
  if (!id) fail({RD_KAFKA_RESP_ERR__TIMED_OUT});
  return id.get();
}

std::optional<int> KafkaClient::count_partitions(const std::string& name, Stop stop) {
  return survey(name, stop).partitions;
}

KafkaClient::Survey KafkaClient::survey(const std::string& name, Stop stop) {
  const TopicHandle asked = topic(name);
  const auto deadline = Clock::now() + patience;
  const rd_kafka_metadata_t* answer = nullptr;
  for (int limit = slice_ms; answer == nullptr; limit = std::min(limit * 2, 2000)) {
    throw_if_stopped(stop);
    const kafka::Failure failure{rd_kafka_metadata(get(), 0, asked.get(), &answer, limit)};
    if (failure && Clock::now() >= deadline) fail(failure);
    if (failure) sleep_for(20ms, stop);
  }
  const Handle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  const rd_kafka_metadata_topic_t& found = *metadata->topics;
  if (found.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return {metadata->broker_cnt};
  if (found.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) fail({found.err});
  return {metadata->broker_cnt, found.partition_cnt,
          found.partition_cnt > 0 ? found.partitions->replica_cnt : 0};
}

int KafkaClient::replicas_for(const Survey& found) const {
  constexpr std::string_view chosen = "new_topics.replication_factor";
  if (settings_.has(chosen)) return static_cast<int>(settings_.integer(chosen));
  return std::clamp(found.brokers, 1, safe_replicas);
}

int KafkaClient::ensure_topic(const std::string& name, int partitions, Stop stop) {
  const Survey found = survey(name, stop);
  const int replicas = replicas_for(found);
  if (found.replicas > 0 && found.replicas < replicas) {
    log::warn("cluster", few_replicas(name, found.replicas, replicas));
  }
  std::optional<int> count = found.partitions;
  if (!count) {
    create_topic(name, partitions, replicas, stop);
  } else if (*count > 0 && *count < partitions) {
    add_partitions(name, partitions, stop);
  }
  for (const auto deadline = Clock::now() + patience; count.value_or(0) < partitions;) {
    if (Clock::now() >= deadline) fail({RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE});
    sleep_for(20ms, stop);
    count = count_partitions(name, stop);
  }
  return count.value_or(0);
}

KafkaClient::Answer KafkaClient::order(const Order& send, Stop stop) {
  const Handle<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(get()));
  const Handle<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(get(), RD_KAFKA_ADMIN_OP_ANY));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), patience / 1ms, nullptr, 0);
  rd_kafka_AdminOptions_set_operation_timeout(options.get(), patience / 1ms, nullptr, 0);
  send(options.get(), queue.get());
  Answer answer;
  while (!answer) {
    throw_if_stopped(stop);
    answer.reset(rd_kafka_queue_poll(queue.get(), slice_ms));
  }
  const kafka::Failure failure =
      failure_in(rd_kafka_event_error_string(answer.get()), rd_kafka_event_error(answer.get()));
  if (failure) fail(failure);
  return answer;
}

void KafkaClient::require_done(const rd_kafka_topic_result_t* const* results,
                               rd_kafka_resp_err_t harmless) {
  const kafka::Failure failure = failure_in(rd_kafka_topic_result_error_string(*results),
                                            rd_kafka_topic_result_error(*results));
  if (failure && failure.code != harmless) fail(failure);
}

void KafkaClient::create_topic(const std::string& name, int partitions, int replicas, Stop stop) {
  const Handle<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted(
      rd_kafka_NewTopic_new(name.c_str(), partitions, replicas, nullptr, 0));
  auto config = kafka::read_properties(settings_, "new_topics.config");
  std::map<std::string, std::string> merged(config.begin(), config.end());
  merged.try_emplace("min.insync.replicas", replicas >= safe_replicas ? "2" : "1");
  for (const auto& [key, value] : topic_settings) merged[key] = value;
  for (const auto& [key, value] : merged) {
    rd_kafka_NewTopic_set_config(wanted.get(), key.c_str(), value.c_str());
  }
  std::array all{wanted.get()};
  const Answer answer =
      order([&](auto* options,
                auto* queue) { rd_kafka_CreateTopics(get(), all.data(), 1, options, queue); },
            stop);
  std::size_t count = 0;
  require_done(
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer.get()), &count),
      RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS);
}

void KafkaClient::add_partitions(const std::string& name, int partitions, Stop stop) {
  const Handle<rd_kafka_NewPartitions_t, rd_kafka_NewPartitions_destroy> wanted(
      rd_kafka_NewPartitions_new(name.c_str(), static_cast<std::size_t>(partitions), nullptr, 0));
  std::array all{wanted.get()};
  const Answer answer =
      order([&](auto* options,
                auto* queue) { rd_kafka_CreatePartitions(get(), all.data(), 1, options, queue); },
            stop);
  std::size_t count = 0;
  require_done(rd_kafka_CreatePartitions_result_topics(
                   rd_kafka_event_CreatePartitions_result(answer.get()), &count),
               RD_KAFKA_RESP_ERR_INVALID_PARTITIONS);  // It has them already.
}

void KafkaClient::delete_topic(const std::string& name, Stop stop) {
  const Handle<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> unwanted(
      rd_kafka_DeleteTopic_new(name.c_str()));
  std::array all{unwanted.get()};
  const Answer answer =
      order([&](auto* options,
                auto* queue) { rd_kafka_DeleteTopics(get(), all.data(), 1, options, queue); },
            stop);
  std::size_t count = 0;
  require_done(
      rd_kafka_DeleteTopics_result_topics(rd_kafka_event_DeleteTopics_result(answer.get()), &count),
      RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
}

void KafkaClient::delete_records(const std::string& name,
                                 const std::map<int, std::int64_t>& offsets, Stop stop) {
  count_partitions(name, stop);  // Or it would look for new partitions in what it knew before.
  const PartitionList list(rd_kafka_topic_partition_list_new(0));
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), name.c_str(), partition)->offset = offset;
  }
  const Handle<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> unwanted(
      rd_kafka_DeleteRecords_new(list.get()));
  std::array all{unwanted.get()};
  const Answer answer =
      order([&](auto* options,
                auto* queue) { rd_kafka_DeleteRecords(get(), all.data(), 1, options, queue); },
            stop);
  const rd_kafka_topic_partition_list_t& done =
      *rd_kafka_DeleteRecords_result_offsets(rd_kafka_event_DeleteRecords_result(answer.get()));
  for (const auto& partition : std::span(done.elems, static_cast<std::size_t>(done.cnt))) {
    const bool is_gone = partition.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE;
    if (partition.err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_gone) fail({partition.err});
  }
}

}  // namespace rowtide::cluster
