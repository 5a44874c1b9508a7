#pragma once

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/handle.h"
#include "base/mutex.h"
#include "base/stop.h"
#include "clients/kafka/client_config.h"
#include "clients/kafka/errors.h"

namespace rowtide::kafka {

using TopicHandle = Handle<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using Message = Handle<rd_kafka_message_t, rd_kafka_message_destroy>;
using Headers = Handle<rd_kafka_headers_t, rd_kafka_headers_destroy>;
using Queue = Handle<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using ClusterMetadata = Handle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;
using PartitionList =
    Handle<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

// A librdkafka producer or consumer, with the requests that Rowtide makes of brokers. Safe to call
// from several threads. Failures are thrown as Error, unless a call returns a Failure.
class Client {
 public:
  using Clock = std::chrono::steady_clock;
  using Delivered = std::function<void(const rd_kafka_message_t&)>;
  using DeliveryReports = std::span<const rd_kafka_message_t* const>;

  // The library's calls cannot be cancelled, so long waits are made in slices of this length.
  static constexpr int slice_ms = 250;

  struct Options {
    rd_kafka_type_t type = RD_KAFKA_PRODUCER;
    Properties properties;                // They override the endpoint's settings.
    std::chrono::milliseconds timeout{};  // How long the brokers may take to answer a request.
    // The owner runs serve_events() on a thread. If not, events are served within the calls that
    // wait, and `delivered` is called there for each record that has been sent.
    bool has_event_thread = false;
    Delivered delivered;
    std::string_view cannot_start;  // The summary of the problem if the settings are refused.
    // Words the problem that fail() throws. `connection` is the latest failure of a connection, if
    // there has been one, which often says more than the time-out that it caused.
    Problem (*explain)(const Failure& failure, const Failure& connection) = nullptr;
  };

  // A count of -1 leaves the choice to the brokers.
  struct NewTopic {
    std::string name;
    int partitions = -1;
    int replicas = -1;
    Properties config;
  };

  // Throws Error "config.bad_value" or "kafka.clear_password".
  Client(const Endpoint& endpoint, Options options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  rd_kafka_t* get() const { return client_.get(); }
  TopicHandle topic(const std::string& name) const;

  // Throws the Error for a call that failed, and forgets the connection's failure.
  [[noreturn]] void fail(const Failure& failure);
  // Why connections have been failing, if they have.
  Failure connection_failure() const;
  // Passes on each batch of delivery reports, until `stop`.
  void serve_events(const std::function<void(DeliveryReports)>& take, Stop stop);

  // Queues a copy of a record. A key or value whose data is null is sent as null. `opaque` comes
  // back in the delivery report.
  Failure produce(rd_kafka_topic_t* to, int partition, std::string_view key, std::string_view value,
                  Headers headers = {}, void* opaque = nullptr) const;
  // Repeats a call of the transaction API for as long as its error is retriable.
  void retry(const std::function<rd_kafka_error_t*()>& call, Stop stop);

  // Describes the brokers and one topic, or all topics if `only` is null.
  ClusterMetadata metadata(rd_kafka_topic_t* only, Stop stop);
  // Call it after metadata(), which is what fetches the id.
  std::string cluster_id();
  // Asks that broker itself, at the address that it advertises. Nothing if this user may not know.
  std::optional<std::string> broker_setting(std::int32_t broker, std::string_view name, Stop stop);

  // Returns the brokers' refusal, if any. A topic that exists is left as it is. A count that is out
  // of range gives RD_KAFKA_RESP_ERR__INVALID_ARG.
  [[nodiscard]] Failure create_topic(const NewTopic& wanted, bool only_validates, Stop stop);
  // These three do nothing if it has been done already.
  void add_partitions(const std::string& name, int partitions, Stop stop);
  void delete_topic(const std::string& name, Stop stop);
  // Deletes the records before the offset, in each of these partitions.
  void delete_records(const std::string& name, const std::map<int, std::int64_t>& offsets,
                      Stop stop);

 private:
  using Event = Handle<rd_kafka_event_t, rd_kafka_event_destroy>;

  struct Destroy {
    void operator()(rd_kafka_t* client) const noexcept;
    bool polls;
  };

  void note_connection_failure(const Failure& failure);
  // Calls one function of the admin API for one item, and waits for the answer.
  template <typename Item>
  Event request(auto send, Item* item, Stop stop, bool only_validates = false);

  const Options options_;
  mutable Mutex mutex_;
  Failure connection_failure_ GUARDED_BY(mutex_);
  std::unique_ptr<rd_kafka_t, Destroy> client_;
};

}  // namespace rowtide::kafka
