#include "state/journal/kafka/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/log.h"

namespace rowtide {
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

// With three replicas a write needs two, so the journal goes on when one broker is lost.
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

Problem journal_failed(const kafka::Failure& failure, const kafka::Failure& connection) {
  const bool is_unanswered =
      failure.code == RD_KAFKA_RESP_ERR__TIMED_OUT || failure.code == RD_KAFKA_RESP_ERR__TRANSPORT;
  const kafka::Failure& reason = is_unanswered && connection ? connection : failure;
  const Problem cause = kafka::problem_of(reason);
  return {.code = "cluster.journal_failed",
          .summary = "The cluster's Kafka cannot be used.",
          .cause = cause.cause,
          .fix = reason.is_login_or_tls()
                     ? cause.fix
                     : "Check that the brokers of --journal are up, and that its user has all "
                       "rights to the topics, groups and transactional ids `rowtide-*`.",
          .retry = Retry::with_backoff};
}

kafka::Properties with_journal_defaults(kafka::Properties properties) {
  properties.emplace("allow.auto.create.topics", "false");
  properties.emplace("reconnect.backoff.max.ms", "500");
  return properties;
}

}  // namespace

JournalClient::JournalClient(rd_kafka_type_t type, const Endpoint& endpoint,
                             kafka::Properties properties, Delivered delivered)
    : Client(endpoint,
             {.type = type,
              .properties = with_journal_defaults(std::move(properties)),
              .timeout = timeout,
              .delivered = std::move(delivered),
              .cannot_start = "A Kafka client cannot start with the settings of --journal.",
              .explain = journal_failed}),
      settings_(endpoint.settings) {}

JournalClient::Description JournalClient::describe(const std::string& name, Stop stop) {
  const kafka::ClusterMetadata answer = metadata(topic(name).get(), stop);
  const rd_kafka_metadata_topic_t& found = *answer->topics;
  if (found.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return {answer->broker_cnt};
  if (found.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) fail({found.err});
  return {answer->broker_cnt, found.partition_cnt,
          found.partition_cnt > 0 ? found.partitions->replica_cnt : 0};
}

kafka::Properties JournalClient::topic_config(int replicas) const {
  const auto chosen = kafka::read_properties(settings_, "new_topics.config");
  kafka::Properties config(chosen.begin(), chosen.end());
  config.try_emplace("min.insync.replicas", replicas >= safe_replicas ? "2" : "1");
  for (const auto& [key, value] : topic_settings) config[key] = value;
  return config;
}

int JournalClient::ensure_topic(const std::string& name, int partitions, Stop stop) {
  constexpr std::string_view chosen = "new_topics.replication_factor";
  const Description found = describe(name, stop);
  const int replicas = settings_.has(chosen) ? static_cast<int>(settings_.integer(chosen))
                                             : std::clamp(found.brokers, 1, safe_replicas);
  if (found.replicas > 0 && found.replicas < replicas) {
    log::warn("cluster", few_replicas(name, found.replicas, replicas));
  }
  std::optional<int> count = found.partitions;
  if (!count) {
    const NewTopic wanted{name, partitions, replicas, topic_config(replicas)};
    if (const kafka::Failure failure = create_topic(wanted, false, stop)) fail(failure);
  } else if (*count > 0 && *count < partitions) {
    add_partitions(name, partitions, stop);
  }
  for (const auto deadline = Clock::now() + timeout; count.value_or(0) < partitions;) {
    if (Clock::now() >= deadline) fail({RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE});
    sleep_for(20ms, stop);
    count = count_partitions(name, stop);
  }
  return count.value_or(0);
}

}  // namespace rowtide
