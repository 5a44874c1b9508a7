#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/stop.h"
#include "clients/kafka/client.h"

namespace rowtide {

// A kafka::Client of the brokers that hold a cluster's journals. It throws Error
// "cluster.journal_failed", and makes topics with the settings that a journal needs.
class JournalClient final : public kafka::Client {
 public:
  static constexpr std::chrono::seconds timeout{10};

  JournalClient(rd_kafka_type_t type, const Endpoint& endpoint, kafka::Properties properties,
                Delivered delivered = {});

  // Makes the topic if it is missing, and returns once this client knows of that many partitions.
  // Returns how many there are. Warns of a topic that has fewer replicas than a new one would.
  int ensure_topic(const std::string& name, int partitions, Stop stop);
  // Absent if the topic does not exist.
  std::optional<int> count_partitions(const std::string& name, Stop stop) {
    return describe(name, stop).partitions;
  }

 private:
  // What the brokers say of themselves and of one topic.
  struct Description {
    int brokers = 0;
    std::optional<int> partitions;  // Absent if the topic does not exist.
    int replicas = 0;               // Of its first partition.
  };

  Description describe(const std::string& name, Stop stop);
  kafka::Properties topic_config(int replicas) const;

  const Settings settings_;
};

}  // namespace rowtide
