#pragma once

#include <absl/container/flat_hash_map.h>
#include <librdkafka/rdkafka.h>

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/handle.h"
#include "base/stop.h"
#include "clients/kafka/client_config.h"
#include "clients/kafka/errors.h"
#include "formats/debezium/record.h"
#include "sdk/connector.h"

namespace rowtide::kafka {

// One client for a whole target. Safe to use from several threads.
//
// A partition's records leave in the order they were queued, so what a failed writer has left in
// the queue can never overtake what its successor sends.
class Producer {
 public:
  // The records of one writer, from when they are queued until the brokers have answered for them.
  // One thread at a time. After it throws, make another.
  class Flight {
   public:
    explicit Flight(std::shared_ptr<Producer> producer);
    ~Flight();
    Flight(const Flight&) = delete;
    Flight& operator=(const Flight&) = delete;

    // Throws Error with Retry::without_row if the record is too large.
    void require_fit(const debezium::Record& record) const;
    // Waits while too much is unanswered.
    void send(const debezium::Record& record, Stop stop);
    // Sends it to each partition of its topic, after all that came before.
    void broadcast(debezium::Record record, Stop stop);
    void land(Stop stop) { wait_until_below(0, stop); }

   private:
    void wait_until_below(std::size_t bytes, Stop stop);

    const std::shared_ptr<Producer> producer_;
    const std::uintptr_t id_;
    std::size_t queued_ = 0;  // Bytes, in all.
    std::size_t answered_ = 0;
    std::string topic_name_;
    rd_kafka_topic_t* topic_ = nullptr;
  };

  // Throws Error "config.bad_value".
  explicit Producer(const Endpoint& endpoint, const Properties& overrides = {});
  ~Producer();

  rd_kafka_t* client() const { return client_.get(); }
  // It has lost track of what the brokers have, and takes no more records.
  bool is_broken() const;
  // A connection has failed in a way that waiting will not mend.
  bool is_rejected();
  // Why connections have been failing since the last call, if they have. The client does not report
  // a failure each time that it recurs, so take it only to show it.
  Failure take_connection_failure();

  // Nobody waits for it, and a failure is only logged.
  void send_aside(const debezium::Record& record);

 private:
  struct Progress {
    std::size_t answered = 0;  // Bytes.
    std::optional<Problem> problem;
  };

  void flush_briefly() const;
  std::uintptr_t add_flight();
  rd_kafka_topic_t* topic_named(const std::string& name);
  int count_partitions(const std::string& topic);
  Failure enqueue(const debezium::Record& record, rd_kafka_topic_t* topic, std::uintptr_t flight);
  void serve_events(Stop stop);
  void take_reports(rd_kafka_event_t& event);

  Handle<rd_kafka_t, rd_kafka_destroy> client_;
  Handle<rd_kafka_queue_t, rd_kafka_queue_destroy> events_;
  std::size_t largest_record_ = 0;

  std::mutex mutex_;
  std::condition_variable answered_;
  std::map<std::string, Handle<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
  absl::flat_hash_map<std::uintptr_t, Progress> flights_;
  std::uintptr_t last_flight_ = 0;  // 0 is that of records sent aside.
  std::size_t aside_ = 0;           // Those still unanswered.
  Failure connection_failure_;
  std::jthread server_;
};

}  // namespace rowtide::kafka
