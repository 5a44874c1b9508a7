#pragma once

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/stop.h"
#include "clients/kafka/client_config.h"
#include "clients/kafka/errors.h"

namespace rowtide::cluster {

using TopicHandle = Handle<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using KafkaMessage = Handle<rd_kafka_message_t, rd_kafka_message_destroy>;
using PartitionList =
    Handle<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

// A librdkafka client of the cluster's own brokers. Its calls throw Error "cluster.journal_failed"
// once they have failed for `patience`. Safe to call from several threads.
class KafkaClient {
 public:
  using Clock = std::chrono::steady_clock;
  using Delivered = std::function<void(const rd_kafka_message_t&)>;

  static constexpr std::chrono::seconds patience{10};
  // The library's calls cannot be cancelled, so they are made in slices.
  static constexpr int slice_ms = 250;

  // `delivered` is called for each record that a producer has sent, within the calls that wait.
  KafkaClient(rd_kafka_type_t type, const Endpoint& endpoint, const kafka::Properties& properties,
              Delivered delivered = {});
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;

  rd_kafka_t* get() const { return client_.get(); }
  TopicHandle topic(const std::string& name) const;

  // Repeats a call that gives an error object, or null, while that may yet pass.
  void persist(const std::function<rd_kafka_error_t*()>& call, Stop stop);
  // Names the failure of a connection, if that is what lies behind it.
  [[noreturn]] void fail(const kafka::Failure& failure);

  // Names the brokers as a whole, once they have answered another call.
  std::string brokers_id();
  // Makes the topic if it is missing, and returns once this client knows of that many partitions.
  // Returns how many there are. Warns of a topic that has fewer replicas than a new one would.
  int ensure_topic(const std::string& name, int partitions, Stop stop);
  // Absent if the topic does not exist.
  std::optional<int> count_partitions(const std::string& name, Stop stop);
  void delete_topic(const std::string& name, Stop stop);
  // Of each partition, those before its offset.
  void delete_records(const std::string& name, const std::map<int, std::int64_t>& offsets,
                      Stop stop);

 private:
  using Order = std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
  using Answer = Handle<rd_kafka_event_t, rd_kafka_event_destroy>;

  struct Destroy {
    void operator()(rd_kafka_t* client) const noexcept;
  };

  // What the brokers say of themselves and of one topic.
  struct Survey {
    int brokers = 0;
    std::optional<int> partitions;  // Absent if the topic does not exist.
    int replicas = 0;               // Of its first partition.
  };

  Survey survey(const std::string& name, Stop stop);
  int replicas_for(const Survey& found) const;
  Answer order(const Order& send, Stop stop);
  void require_done(const rd_kafka_topic_result_t* const* results, rd_kafka_resp_err_t harmless);
  void create_topic(const std::string& name, int partitions, int replicas, Stop stop);
  void add_partitions(const std::string& name, int partitions, Stop stop);

  const Settings settings_;
  const Delivered delivered_;
  std::mutex mutex_;
  kafka::Failure connection_failure_;
  std::unique_ptr<rd_kafka_t, Destroy> client_;
};

}  // namespace rowtide::cluster
