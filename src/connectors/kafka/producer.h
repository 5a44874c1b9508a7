#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>

#include "base/mutex.h"
#include "base/stop.h"
#include "clients/kafka/client.h"
#include "formats/debezium/record.h"
#include "sdk/connector.h"

namespace rowtide::kafka {

// Shares one Client among all the writers of a target, and tells each how its own records fared.
// Safe to use from several threads.
//
// A partition's records leave in the order they were queued, so what a failed writer has left in
// the queue can never overtake what its successor sends.
class Producer {
 public:
  // Sends one session's records, and tracks them until the brokers have answered. One thread at a
  // time. After send(), broadcast() or flush() has thrown an Error, make another.
  class Sender {
   public:
    explicit Sender(std::shared_ptr<Producer> producer);
    ~Sender();
    Sender(const Sender&) = delete;
    Sender& operator=(const Sender&) = delete;

    // Throws Error with Retry::without_row if the record is too large.
    void require_fit(const debezium::Record& record) const;
    // Waits while too many bytes are unanswered.
    void send(const debezium::Record& record, Stop stop);
    // Sends the record to each partition of its topic, after all the records before it.
    void broadcast(debezium::Record record, Stop stop);
    // Returns once the brokers have stored every record.
    void flush(Stop stop) { wait_until_below(0, stop); }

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

  Client& client() { return client_; }
  // The client has lost track of what the brokers have, and takes no more records.
  bool is_broken() const;

  // Sends a record that nobody waits for. A failure is only logged.
  void send_untracked(const debezium::Record& record);

 private:
  // What the brokers have answered to one Sender.
  struct Progress {
    std::size_t answered = 0;  // Bytes.
    Failure failure;           // The first.
    std::string failed_topic;
  };

  static constexpr std::uintptr_t no_sender = 0;

  std::uintptr_t add_sender();
  rd_kafka_topic_t* topic_named(const std::string& name);
  int count_partitions(const std::string& topic);
  Failure enqueue(const debezium::Record& record, rd_kafka_topic_t* topic, std::uintptr_t sender);
  void take_reports(Client::DeliveryReports reports);

  Client client_;
  const std::size_t largest_record_;

  Mutex mutex_;
  ConditionVariable answered_;
  std::map<std::string, TopicHandle> topics_ GUARDED_BY(mutex_);
  std::unordered_map<std::uintptr_t, Progress> senders_ GUARDED_BY(mutex_);
  std::uintptr_t last_sender_ GUARDED_BY(mutex_) = no_sender;
  std::size_t untracked_ GUARDED_BY(mutex_) = 0;  // Records of send_untracked() still unanswered.
  std::jthread event_thread_;
};

}  // namespace rowtide::kafka
