#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "connectors/kafka/producer.h"

namespace rowtide::kafka {

// A target's brokers: their shared Producer, and what they say about themselves and their topics.
// Safe to use from several threads. Failures are thrown as Error.
class Cluster {
 public:
  struct Overview {
    std::string id;
    std::vector<std::int32_t> brokers;
    std::set<std::string> topics;  // Those that this user may see.
  };

  // Does no I/O.
  explicit Cluster(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  // Makes one when first asked, and another once that is broken.
  std::shared_ptr<Producer> producer();

  // At most a second old, so that a thousand entities need not each ask.
  std::shared_ptr<const Overview> overview(Stop stop);
  // Asks the broker itself, at its advertised address. Nothing if this user may not know.
  std::optional<bool> creates_topics_itself(std::int32_t broker, Stop stop);

  // Both follow the settings `new_topics.*`. A topic that exists is left as it is.
  void create_topic(const std::string& name, Stop stop) { request_topic(name, false, stop); }
  void require_creatable(const std::string& name, Stop stop) { request_topic(name, true, stop); }

 private:
  using Clock = std::chrono::steady_clock;

  void request_topic(const std::string& name, bool only_validates, Stop stop);

  const Endpoint endpoint_;
  Mutex mutex_;
  std::shared_ptr<Producer> producer_ GUARDED_BY(mutex_);
  std::shared_ptr<const Overview> overview_ GUARDED_BY(mutex_);
  Clock::time_point overview_expires_ GUARDED_BY(mutex_);
};

// Finds out whether a topic may be written, without writing to it: it sends a record with acks=2.
// Kafka looks at the ACLs first, and then refuses that number. Safe to use from several threads.
class WriteProbe {
 public:
  // Does no I/O.
  explicit WriteProbe(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  // Throws Denied if the brokers say so. It asks only with a login or a certificate,
  // and only a cluster whose id has Apache Kafka's form: an imitation might store the record.
  void require_right(const std::string& topic, const std::string& cluster_id, Stop stop);

 private:
  // Null if the topic has passed before.
  std::shared_ptr<Producer> producer_for(const std::string& topic);

  const Endpoint endpoint_;
  Mutex mutex_;
  std::shared_ptr<Producer> producer_ GUARDED_BY(mutex_);
  std::set<std::string> passed_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::kafka
